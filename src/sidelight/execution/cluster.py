"""`parallel_map` on a Dask cluster."""

import math
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice, takewhile
from typing import Any

import sidelight
from sidelight.exceptions import InputError
from sidelight.execution.devices import import_extra
from sidelight.execution.runtime import Runtime
from sidelight.execution.threads import worker_thread

CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 2
_LOST = "the cluster's scheduler was lost; run again, and what is cached is not repeated"


@dataclass(frozen=True)
class _Opaque:
    """Hides a value from Dask, which would search lists, tuples and strings for tasks and keys."""

    value: Any


def cluster_map(
    function: Callable[..., Any], inputs: Iterable[Any], runtime: Runtime, shared: Any
) -> Iterator[Any]:
    """Yield results in order. The scheduler runs the tasks of a lost worker again."""
    distributed = import_extra("distributed", "dask", "a cluster")
    with _connect(distributed, runtime.cluster) as client:
        # As a task's result, `shared` can be made again from the scheduler's copy. Scattered data
        # would be lost for good with the last worker that holds it.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            held = client.submit(_hold, _Opaque(shared), pure=False)
        submit = partial(client.submit, _run, sidelight.__version__, _Opaque(function), held)
        remaining = iter(inputs)
        pending: deque[Any] = deque()
        try:
            if not _threads(client):
                runtime.progress("Waiting for the cluster's first worker", 0, 1)
                distributed.wait(held)
                runtime.progress("Waiting for the cluster's first worker", 1, 1)
            counted = -math.inf
            while True:
                if time.monotonic() > counted + _RECOUNT_SECONDS:  # workers come and go
                    window, counted = 4 * max(2, _threads(client)), time.monotonic()
                room = max(0, window - len(pending))
                pending.extend(submit(_Opaque(x), pure=False) for x in islice(remaining, room))
                if not pending:
                    return
                ready = [pending.popleft()]
                ready += list(takewhile(lambda future: future.status == "finished", pending))
                for _ in ready[1:]:
                    pending.popleft()
                yield from (result.value for result in client.gather(ready))
        except distributed.KilledWorker as error:
            raise InputError(
                "one task killed several workers in turn, most likely by using too much memory;"
                " give the workers more, or fewer threads"
            ) from error
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise InputError(_LOST) from error
        finally:
            for future in (*pending, held):
                future.release()


@contextmanager
def _connect(distributed: Any, cluster: Any) -> Iterator[Any]:
    """The caller's own client, which stays open, or a client of ours."""
    if isinstance(cluster, distributed.Client):
        yield cluster
        return
    try:
        client = distributed.Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {cluster} ({error}); start one with"
            " `dask scheduler` and give the address that it prints"
        ) from error
    with client:
        yield client


def _threads(client: Any) -> int:
    try:
        return sum(client.nthreads().values())
    except OSError as error:
        raise InputError(_LOST) from error


def _hold(shared: _Opaque) -> _Opaque:
    return shared


def _run(version: str, function: _Opaque, shared: _Opaque, value: _Opaque) -> _Opaque:
    if version != sidelight.__version__:
        raise InputError(
            f"a worker has Sidelight {sidelight.__version__} and this machine has {version};"
            " install the same version on all"
        )
    arguments = (value.value,) if shared.value is None else (shared.value, value.value)
    with worker_thread():
        return _Opaque(function.value(*arguments))
