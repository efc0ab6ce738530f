"""What scikit-learn asks of both estimators: checked parameters, seeds, threads and tags."""

from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from sidelight.exceptions import InputError

T = TypeVar("T")


def encode_groups(values: Any, bags: int, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values of one label a bag, and each bag's code."""
    if values is None:
        raise InputError(f"{name} is required: give each bag's group.")
    values = np.asarray(values)
    if values.shape != (bags,):
        raise InputError(f"{name} must have one value for each of {bags} bags; got {values.shape}.")
    try:
        kind = type_of_target(values, input_name=name)
        names, codes = np.unique(values, return_inverse=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be of one type, with no value missing: {error}") from error
    if kind not in ("binary", "multiclass"):
        raise InputError(f"{name} must be whole numbers or strings; got {kind} values.")
    if len(names) < 2:
        raise InputError(f"{name} has one value only; at least two groups are needed.")
    return names, codes


def check_count(name: str, value: Any, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more; got {value!r}.")


def check_real(name: str, value: Any, limit: float) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < limit:
        raise InputError(f"{name} must be at least 0 and below {limit}; got {value!r}.")


def generator(random_state: Any) -> np.random.Generator:
    """A generator from a scikit-learn ``random_state``."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))


def run_tasks(function: Callable[..., T], tasks: Iterable[tuple], n_jobs: int | None) -> list[T]:
    """Call in threads with BLAS held to one, so that the results do not depend on ``n_jobs``."""
    with threadpool_limits(1, user_api="blas"):
        return Parallel(n_jobs, prefer="threads")(delayed(function)(*task) for task in tasks)


def bag_tags(tags: Tags) -> Tags:
    """Declare that a transformer takes bags and labels, and gives single precision."""
    tags.input_tags.two_d_array = False
    tags.input_tags.three_d_array = True
    tags.target_tags.required = True
    tags.transformer_tags.preserves_dtype = ["float32"]
    return tags
