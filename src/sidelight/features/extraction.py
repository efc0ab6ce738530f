"""From items to features: each distinct image is decoded and described once, then cached."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from sidelight.collection import (
    Collection,
    Item,
    Reading,
    content_key,
    read_collection,
    read_picture,
)
from sidelight.collection.annotations.objects import objects_of
from sidelight.collection.decode.items import DECODER
from sidelight.exceptions import InputError, UnreadableError
from sidelight.execution.devices import check_device
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.features.cached import Features
from sidelight.features.display import settle_display
from sidelight.picture import Picture
from sidelight.store.cache import Cache, RecordStore
from sidelight.store.records import Record

__all__ = ["Extractor", "Features", "extract", "open_collection", "store_of"]

T = TypeVar("T")

_LOOK_UPS_A_TASK = 64
_IMAGES_A_CLUSTER_TASK = 16
_FEEDERS_A_CORE = 4  # threads that wait on a device use no core, and fill its batches


class Extractor(Protocol):
    """Computes named arrays from one picture. Picklable and thread-safe."""

    @property
    def key(self) -> str:
        """Changes whenever the output would."""

    @property
    def size(self) -> int:
        """The longer side, in pixels, at which to decode."""

    def __call__(self, picture: Picture, /) -> Record: ...


class _Status(NamedTuple):
    """Where an item stands: unreadable for a reason, cached with its conversions, or neither."""

    digest: str = ""
    conversions: tuple[str, ...] | None = None
    reason: str | None = None


def open_collection(source: Any, runtime: Runtime, reading: Reading | None = None) -> Collection:
    """`read_collection`, with the range and bands settled, and what it learns kept in the cache."""
    if runtime.cluster is None:
        check_device(runtime.device)
    reading, memo = reading or Reading(), Cache(runtime.cache)
    collection = read_collection(
        source,
        runtime.progress,
        memo=memo,
        threads=runtime.threads,
        exclude=reading.exclude,
        path=reading.path,
    )
    if reading.objects:
        collection = objects_of(collection, reading.objects, memo, runtime)
    return settle_display(collection, reading, runtime)


def store_of(extractor: Extractor, runtime: Runtime) -> RecordStore:
    return Cache(runtime.cache).store(f"{extractor.key} {extractor.size} {DECODER}")


def extract(items: Sequence[Item], extractor: Extractor, runtime: Runtime) -> Features:
    """Put every item's features in the cache, and return a view of them.

    An item is skipped only for an `UnreadableError`. Any other error ends the run, since skipping
    on a fault of the program or the machine could bias one group.
    """
    worker = _Worker(extractor, store_of(extractor, runtime), runtime.device)
    cache = worker.store.cache
    if runtime.cluster is not None:
        worker = replace(worker, token=secrets.token_hex(16))
        cache.put(worker.token, b"shared")
    statuses = _look_up(items, worker, runtime)

    # One item stands for all that have its content. If it fails, the fault may be its own, such
    # as having been deleted, so the others each get a turn.
    waiting = [i for i, s in enumerate(statuses) if s.conversions is None and s.reason is None]
    turn = sorted({statuses[i].digest: i for i in reversed(waiting)}.values())
    done: dict[str, _Status] = {}
    while turn:
        tasks = [(items[i], statuses[i].digest) for i in turn]
        for i, status in zip(turn, _fill(tasks, worker, runtime), strict=True):
            statuses[i] = status
            if status.reason is None:
                done[status.digest] = status
        turn = [i for i in waiting if statuses[i].reason is None and statuses[i].digest not in done]
    statuses = [s if s.reason is not None else done.get(s.digest, s) for s in statuses]

    kept = [i for i, status in enumerate(statuses) if status.reason is None]
    reasons = {i: status.reason for i, status in enumerate(statuses) if status.reason is not None}
    return Features(
        kept=np.array(kept, np.intp),
        items=[replace(items[i], digest=statuses[i].digest) for i in kept],
        digests=[statuses[i].digest for i in kept],
        conversions=[statuses[i].conversions or () for i in kept],
        skipped=[{"path": items[i].path, "reason": reason} for i, reason in reasons.items()],
        skipped_at=np.array(list(reasons), np.intp),
        computed=len(done),
        _load=worker.load,
        _cache=cache,
    )


@dataclass(frozen=True)
class _Worker:
    """What is done for one item, here or on another machine."""

    extractor: Extractor
    store: RecordStore
    device: str
    token: str = ""  # a note by which another machine can tell that it has the same cache

    def check_machine(self) -> None:
        check_device(self.device)
        if self.token and self.store.cache.get(self.token) is None:
            raise InputError(
                f"the cluster's workers do not share the cache at {self.store.cache.location};"
                " give --cache a writable shared path or an fsspec URL"
            )

    def look_up(self, item: Item) -> _Status:
        try:
            digest = content_key(item, self.store.cache)
        except UnreadableError as error:
            return _Status(reason=str(error))
        return _Status(digest, self.store.conversions(digest))

    def fill(self, task: tuple[Item, str]) -> _Status:
        item, digest = task
        conversions = self.store.conversions(digest)  # another run may have got here first
        if conversions is None:
            try:
                conversions = self._compute(item, digest)[1]
            except UnreadableError as error:
                return _Status(reason=str(error))
        return _Status(digest, conversions)

    def load(self, item: Item, digest: str) -> Record:
        record = self.store.read(digest)
        if record is not None:
            return record
        try:
            return self._compute(item, digest)[0]
        except UnreadableError as error:
            raise InputError(
                f"the cache has lost {item.path}, which cannot be read now ({error}); run again"
            ) from error

    def _compute(self, item: Item, digest: str) -> tuple[Record, tuple[str, ...]]:
        picture = read_picture(replace(item, digest=digest), self.extractor.size)
        record = self.extractor(picture)
        self.store.write(digest, record, picture.conversions)
        return record, picture.conversions


def _look_up(items: Sequence[Item], worker: _Worker, runtime: Runtime) -> list[_Status]:
    stage = "Checking the cache"
    statuses = list(_map(_Worker.look_up, items, runtime, worker, stage, _LOOK_UPS_A_TASK))
    if runtime.cluster is not None:
        for item, status in zip(items, statuses, strict=True):
            if status.reason is not None and worker.look_up(item).reason is None:
                raise InputError(
                    f"a worker cannot read {item.path} ({status.reason}); on a cluster, sources"
                    " must be at the same path on every machine, or at an fsspec URL"
                )
    return statuses


def _fill(tasks: list[tuple[Item, str]], worker: _Worker, runtime: Runtime) -> Iterator[_Status]:
    stage = "Describing images"
    if runtime.cluster is not None:
        return _map(_Worker.fill, tasks, runtime, worker, stage, _IMAGES_A_CLUSTER_TASK)
    if runtime.device != "cpu" and runtime.jobs is None:
        runtime = replace(runtime, jobs=_FEEDERS_A_CORE * runtime.threads)
    # The first image may download a model. On this thread, that is tried once and heeds Ctrl-C.
    return _map(_Worker.fill, tasks, runtime, worker, stage, batch=1, alone=1)


def _map(
    method: Callable[[_Worker, T], _Status],
    inputs: Sequence[T],
    runtime: Runtime,
    worker: _Worker,
    stage: str,
    batch: int,
    alone: int = 0,
) -> Iterator[_Status]:
    """Apply a method of the worker to each input, `batch` to a task, and report progress.

    The first `alone` tasks run before the rest, on the calling thread.
    """
    batches = (inputs[start : start + batch] for start in range(0, len(inputs), batch))
    done = 0
    runtime.progress(stage, done, len(inputs))
    run = partial(parallel_map, partial(_each, method), shared=worker)
    for statuses in chain(run(islice(batches, alone), Runtime(jobs=1)), run(batches, runtime)):
        done += len(statuses)
        runtime.progress(stage, done, len(inputs))
        yield from statuses


def _each(
    method: Callable[[_Worker, T], _Status], worker: _Worker, batch: Sequence[T]
) -> list[_Status]:
    worker.check_machine()
    return [method(worker, value) for value in batch]
