"""Mapping a function over inputs, on threads or on a Dask cluster, with the same results."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from threading import Event
from typing import Any, TypeVar

from sidelight.execution.cluster import cluster_map
from sidelight.execution.runtime import Runtime
from sidelight.execution.threads import (
    become_worker_thread,
    in_worker_thread,
    single_threaded_libraries,
)

T = TypeVar("T")


def parallel_map(
    function: Callable[..., T],
    inputs: Iterable[Any],
    runtime: Runtime,
    shared: Any = None,
    stop: Event | None = None,
) -> Iterator[T]:
    """Yield ``function(input)``, or ``function(shared, input)``, for each input in order.

    Inputs are drawn only a little ahead of the results, so both may be larger than memory. While
    it runs, BLAS, OpenMP and OpenCV are held to one thread, which keeps their rounding the same
    for any number of jobs. The first error ends the map. `stop` is set as a map on threads ends,
    before it waits for the tasks still running, so that long ones can give up.

    On a cluster, `shared` is sent to each worker once, and `function` and the inputs with every
    task: keep them small. A task may run twice if its worker is lost.
    """
    if runtime.cluster is not None and not in_worker_thread():
        yield from cluster_map(function, inputs, runtime, shared)
        return

    call = function if shared is None else partial(function, shared)
    if runtime.threads == 1 or in_worker_thread():
        with single_threaded_libraries():
            yield from map(call, inputs)
        return

    with single_threaded_libraries() as limit:
        pool = ThreadPoolExecutor(runtime.threads, "sidelight", become_worker_thread, (limit,))
        pending: deque[Future[T]] = deque()
        try:
            for value in inputs:
                pending.append(pool.submit(call, value))
                if len(pending) >= 4 * runtime.threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            if stop is not None:
                stop.set()
            pool.shutdown(cancel_futures=True)


def on_threads(runtime: Runtime) -> Callable[..., Iterator[Any]]:
    """`parallel_map` on this machine even if there is a cluster, for tasks that share memory."""
    return partial(parallel_map, runtime=replace(runtime, cluster=None))
