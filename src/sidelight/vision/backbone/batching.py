"""Gathering the single images of many threads into batches for one device."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple


class _Request(NamedTuple):
    kind: Hashable
    value: Any
    answer: Future[Any]


class Batcher:
    """Calls ``run(values) -> results`` on batches of the values that threads pass one at a time.

    There is no thread of its own and no timer. Whichever caller finds the device free runs every
    waiting value of its kind, and the next batch gathers meanwhile. So a lone caller never waits,
    and the slower the device is beside its feeders, the larger the batches grow.
    """

    def __init__(self, run: Callable[[list[Any]], Sequence[Any]]) -> None:
        self._run = run
        self._waiting: list[_Request] = []
        self._busy = False
        self._changed = threading.Condition()

    def __call__(self, value: Any, kind: Hashable, limit: int) -> Any:
        """The result for `value`, from a batch of at most `limit` values of the same kind."""
        mine = _Request(kind, value, Future())
        with self._changed:
            self._waiting.append(mine)
            self._changed.wait_for(lambda: mine.answer.done() or not self._busy)
            if mine.answer.done():
                return mine.answer.result()
            self._busy = True
            mates = [other for other in self._waiting if other.kind == kind and other is not mine]
            batch = [mine, *mates[: limit - 1]]
            taken = {id(request) for request in batch}
            self._waiting = [other for other in self._waiting if id(other) not in taken]
        try:
            results = list(zip(batch, self._run([r.value for r in batch]), strict=True))
        except BaseException as error:
            for request in batch:
                request.answer.set_exception(error)
        else:
            for request, result in results:
                request.answer.set_result(result)
        finally:
            with self._changed:
                self._busy = False
                self._changed.notify_all()
        return mine.answer.result()
