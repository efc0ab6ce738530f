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
_this_thread = threading.local()


@contextmanager
def worker_thread() -> Iterator[None]:
    """Run one task: the libraries use this thread alone, and so does any map inside it."""
    outer, _this_thread.working = in_worker_thread(), True
    try:
        with single_threaded_libraries():
            yield
    finally:
        _this_thread.working = outer


def become_worker_thread(limit_openmp: Callable[[], object]) -> None:
    """`worker_thread`, for the life of a thread started inside `single_threaded_libraries`."""
    _this_thread.working = True
    limit_openmp()


def in_worker_thread() -> bool:
    return getattr(_this_thread, "working", False)


@contextmanager
def single_threaded_libraries() -> Iterator[Callable[[], object]]:
    """Hold BLAS, OpenCV and PyTorch to one thread until the last of any overlapping blocks ends.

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
            if torch := sys.modules.get("torch"):
                _restore.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(1)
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
