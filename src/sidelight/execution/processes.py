"""Calling a function in other processes, from threads that would otherwise queue for the GIL.

Work that is many short NumPy calls gains nothing from a second thread: the threads hand the GIL to
one another at each call, and spend their time in the kernel. Here a thread sends its argument down
a pipe and sleeps until the result is back, so threads remain the one way to schedule work.

`multiprocessing` is not used, since it runs the user's script again, and a pool's own threads cost
as much as a small image does. A process here ends with its pipe, so none outlives a killed run.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, TypeVar

from sidelight.execution.threads import worker_thread

T = TypeVar("T")
R = TypeVar("R")

_PIPE_BYTES = 2**20
# Or else glibc returns each image's arrays to the system, which must clear them for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}


@contextmanager
def in_processes(function: Callable[[T], R], count: int) -> Iterator[Callable[[T], R]]:
    """Give a function that does what `function` does, in one of `count` processes if one is free.

    `function` must be picklable, have no side effects, and not return None. Whatever a process
    cannot do is done on the calling thread, so an error is raised from there.
    """
    idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()

    def call(value: T) -> R:
        result = None
        with suppress(Empty, EOFError, OSError, ValueError, pickle.UnpicklingError):
            process = idle.get_nowait()
            _send(value, process.stdin)
            result = _receive(process.stdout)
            idle.put(process)
        return function(value) if result is None else result

    with ExitStack() as stack:
        for _ in range(0 if getattr(sys, "frozen", False) else count):
            with suppress(OSError):
                process = stack.enter_context(_started())
                _send(function, process.stdin)
                idle.put(process)
        yield call


@contextmanager
def _started() -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**_KEEP_MEMORY, **os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        pipesize=_PIPE_BYTES,
    )
    try:
        yield process
    finally:
        with suppress(OSError), process:
            process.kill()


def _send(value: Any, pipe: IO[bytes] | None) -> None:
    assert pipe is not None
    pipe.write(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def _receive(pipe: IO[bytes] | None) -> Any:
    assert pipe is not None
    return pickle.load(pipe)


def _serve() -> None:
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not land among the results
    function = _receive(sys.stdin.buffer)
    with worker_thread():
        while True:
            value, result = _receive(sys.stdin.buffer), None
            with suppress(Exception):
                result = function(value)
            _send(result, results)


if __name__ == "__main__":
    _serve()
