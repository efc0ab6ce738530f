"""Tell when a user's cue has been edited, so that the cache never serves its old values."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np


def function_digest(function: Callable[..., Any]) -> str:
    """A hash of a function's code and of the plain values and helper functions that it uses.

    It is the same in every process. Helpers from other modules, and objects such as models,
    count by name alone.
    """
    home = getattr(function.func if isinstance(function, partial) else function, "__module__", None)
    digest = hashlib.sha256()
    for piece in _pieces(function, home, {}):
        digest.update(piece if isinstance(piece, bytes) else piece.encode())
        digest.update(b"\0")
    return digest.hexdigest()[:16]


def _pieces(value: Any, home: str | None, seen: dict[int, Any]) -> Iterator[str | bytes]:
    if value is None or isinstance(value, str | bytes | int | float | np.generic | slice):
        yield repr(value)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield from (f"{value.dtype}{value.shape}", value.tobytes())
    elif isinstance(value, set | frozenset):
        yield from sorted(map(repr, value))
    elif id(value) not in seen:
        seen[id(value)] = value
        yield getattr(value, "__qualname__", type(value).__qualname__)
        for part in _parts(value, home):
            yield from _pieces(part, home, seen)


def _parts(value: Any, home: str | None) -> list[Any]:
    """What a container or a callable is made of."""
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, CodeType):
        return [value.co_code, *value.co_names, *value.co_consts]
    if isinstance(value, FunctionType) and value.__module__ == home:
        used = [value.__globals__.get(name) for name in _names(value.__code__)]
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, *used, *enclosed]
    if "__wrapped__" in getattr(value, "__dict__", ()):
        return [value.__wrapped__]
    if type(value).__module__ == home:
        return [vars(type(value)).get("__call__"), getattr(value, "__dict__", None)]
    return []


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
