"""Holding the numerical libraries to one thread each, while Sidelight's own threads run."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial

import cv2
from threadpoolctl import ThreadpoolController

_lock = threading.RLock()
_holders = 0
_restore = ExitStack()


@contextmanager
def single_threaded_libraries() -> Iterator[Callable[[], object]]:
    """Hold BLAS and OpenCV to one thread until the last of any overlapping blocks ends.

    OpenMP's limit belongs to a thread. It is set for this one, and the function given sets it
    for another.
    """
    global _holders
    with _lock:
        libraries = _libraries(len(sys.modules))
        blas = libraries.select(user_api="blas")
        if any(library["num_threads"] != 1 for library in blas.info()):
            _restore.enter_context(blas.limit(limits=1))
        if _holders == 0:
            _restore.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
        _holders += 1
    try:
        limit_openmp = partial(libraries.select(user_api="openmp").limit, limits=1)
        with limit_openmp():
            yield limit_openmp
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _restore.close()


@lru_cache(maxsize=1)
def _libraries(modules_imported: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()
