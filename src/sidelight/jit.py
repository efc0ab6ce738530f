"""The one way in which Sidelight's loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` with these options, releasing the GIL and keeping the machine code on disk.

    Numba keeps it in ``NUMBA_CACHE_DIR``, beside the source, or in the user's cache folder. Where
    none of these can be written, each process compiles afresh.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        with suppress(RuntimeError):  # Numba found no folder that it can write
            return numba.njit(cache=True, nogil=True, **options)(function)
        return numba.njit(nogil=True, **options)(function)

    return decorate
