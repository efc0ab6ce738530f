"""From items to features: each distinct image is decoded and described once, then cached."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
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
)
from sidelight.collection.annotations.objects import objects_of
from sidelight.collection.decode.items import DECODER, is_download, noted_key, still_reads
from sidelight.collection.files import Stamp, downloading_once, stamp_of
from sidelight.collection.stamping import with_stamps
from sidelight.exceptions import InputError, UnreadableError
from sidelight.execution.devices import check_device
from sidelight.execution.parallel import parallel_map
from sidelight.execution.processes import in_processes
from sidelight.execution.runtime import DESCRIBING, Runtime
from sidelight.features.cached import Features, RecordSource
from sidelight.features.display import settle_display
from sidelight.picture import Picture
from sidelight.store.cache import Cache, FileNotes
from sidelight.store.record_store import RecordStore
from sidelight.store.records import Record

__all__ = [
    "Extractor",
    "Features",
    "extract",
    "list_collection",
    "open_collection",
    "store_of",
    "unchanged",
]

T = TypeVar("T")

_LOOK_UPS_A_TASK = 64
_LIGHT_IMAGES_A_TASK = 32
_TASKS_A_THREAD = 16  # at the least, so that threads end at about the same time
_PIXELS_AT_ONCE = 500_000  # in the pictures that are described together
_IMAGES_A_CLUSTER_TASK = 16, 256  # fewest and most; each task writes a shard
_CLUSTER_TASKS = 512  # enough to keep every worker busy
_IMAGES_A_PROCESS = 2000  # enough to repay the second that it takes to start one
_MOST_PROCESSES = 16  # as many as this one can decode and save for
_FEEDERS_A_CORE = 4  # threads that wait on a device use no core, and fill its batches


class Extractor(Protocol):
    """Computes named arrays from one picture. Picklable and thread-safe.

    One with a true attribute `is_light` also has a method `many`, from a list of pictures to their
    records. In a long run, that is called in other processes too.
    """

    @property
    def key(self) -> str:
        """Changes whenever the output would."""

    @property
    def size(self) -> int:
        """The longer side, in pixels, at which to decode."""

    def __call__(self, picture: Picture, /) -> Record: ...


class _Status(NamedTuple):
    """Where an item stands: unreadable for a reason, cached with its conversions, or neither.

    A remote file that is new to the cache has a stamp but no digest, until it is downloaded.
    """

    digest: str = ""
    conversions: tuple[str, ...] | None = None
    reason: str | None = None
    stamp: Stamp | None = None
    computed: bool = False


def open_collection(source: Any, runtime: Runtime, reading: Reading | None = None) -> Collection:
    """`list_collection`, with the range and bands settled."""
    return settle_display(list_collection(source, runtime, reading), runtime)


def list_collection(source: Any, runtime: Runtime, reading: Reading | None = None) -> Collection:
    """`read_collection` by these settings, with what it learns kept in the cache."""
    if runtime.cluster is None:
        check_device(runtime.device)
    reading, cache = reading or Reading(), Cache(runtime.cache)
    with cache.file_notes() as notes:
        collection = read_collection(
            source,
            runtime.progress,
            memo=notes,
            threads=runtime.threads,
            exclude=reading.exclude,
            path=reading.path,
        )
    collection = replace(collection, items=with_stamps(collection.items, runtime))
    if reading.objects:
        collection = objects_of(collection, reading.objects, cache, runtime)
    return replace(collection, reading=reading)


def store_of(extractor: Extractor, runtime: Runtime) -> RecordStore:
    return Cache(runtime.cache).store(f"{extractor.key} {extractor.size} {DECODER}")


def extract(items: Sequence[Item], extractor: Extractor, runtime: Runtime) -> Features:
    """Put every item's features in the cache, and return a view of them.

    An item is skipped only for an `UnreadableError`. Any other error ends the run, since skipping
    on a fault of the program or the machine could bias one group.
    """
    cache, store, token = Cache(runtime.cache), store_of(extractor, runtime), ""
    if runtime.cluster is not None:
        cache.put(token := secrets.token_hex(16), b"shared")
    source = RecordSource(extractor, extractor.size, store)
    with cache.file_notes() as notes, store.saving():
        worker = _Worker(source, cache, notes, runtime.device, token)
        statuses = _fill_all(items, _look_up(items, worker, runtime), worker, runtime)
    computed = {status.digest for status in statuses if status.computed}
    if computed:
        store.refresh()
        store.merge_small()

    kept = [i for i, status in enumerate(statuses) if status.reason is None]
    reasons = {i: status.reason for i, status in enumerate(statuses) if status.reason is not None}
    return Features(
        kept=np.array(kept, np.intp),
        items=[replace(items[i], digest=statuses[i].digest, stamp=None) for i in kept],
        digests=[statuses[i].digest for i in kept],
        conversions=[statuses[i].conversions or () for i in kept],
        skipped=[{"path": items[i].path, "reason": reason} for i, reason in reasons.items()],
        skipped_at=np.array(list(reasons), np.intp),
        computed=len(computed),
        _source=source,
    )


def unchanged(items: Iterable[Item], cache: Cache) -> bool:
    """Whether all these described items can still be read as they were."""
    with cache.file_notes() as notes:
        return all(still_reads(item, notes) for item in items)


@dataclass(frozen=True)
class _Worker:
    """What is done for some items, here or on another machine."""

    source: RecordSource
    cache: Cache
    notes: FileNotes
    device: str
    token: str  # a note by which another machine can tell that it has the same cache
    many: Callable[[list[Picture]], list[Record]] | None = None

    def identify(self, items: Sequence[Item]) -> list[_Status]:
        return [self._identify(item) for item in items]

    def fill(self, tasks: Sequence[tuple[Item, _Status]]) -> list[_Status]:
        statuses: list[_Status] = []
        waiting: dict[int, Picture] = {}
        pixels = 0
        for place, task in enumerate(tasks):
            status, picture = self._decode(*task)
            statuses.append(status)
            if picture is not None:
                waiting[place], pixels = picture, pixels + picture.pixels.size // 3
            if not self.many or pixels >= _PIXELS_AT_ONCE or place == len(tasks) - 1:
                self._describe(waiting, statuses)
                waiting, pixels = {}, 0
        return statuses

    def _identify(self, item: Item) -> _Status:
        try:
            if not is_download(item):
                return _Status(content_key(item, self.notes))
            stamp = item.stamp or stamp_of(item.location)
            digest = noted_key(replace(item, stamp=stamp), self.notes)
        except UnreadableError as error:
            return _Status(reason=str(error))
        return _Status(digest) if digest else _Status(stamp=stamp)

    def _decode(self, item: Item, status: _Status) -> tuple[_Status, Picture | None]:
        """The item's status once it is described, and its picture if that is still to do."""
        try:
            with downloading_once():
                digest = status.digest or content_key(replace(item, stamp=status.stamp), self.notes)
                (conversions,) = self.source.store.conversions([digest])
                if conversions is not None:  # another run, or a copy of this file, got here first
                    return _Status(digest, conversions), None
                picture = self.source.picture(item, digest)
        except UnreadableError as error:
            return _Status(reason=str(error)), None
        return _Status(digest, picture.conversions, computed=True), picture

    def _describe(self, pictures: dict[int, Picture], statuses: list[_Status]) -> None:
        """Write the record of the picture at each place, or change its status to say why not."""
        records: dict[int, Record] = {}
        if self.many and pictures:
            with suppress(UnreadableError):  # one at a time, the fault finds its picture
                records = dict(zip(pictures, self.many(list(pictures.values())), strict=True))
        for place, picture in pictures.items():
            try:
                record = records[place] if records else self.source.describe(picture)
                self.source.store.write(statuses[place].digest, record, picture.conversions)
            except UnreadableError as error:
                statuses[place] = _Status(reason=str(error))


def _look_up(items: Sequence[Item], worker: _Worker, runtime: Runtime) -> list[_Status]:
    stage = "Checking the cache"
    statuses = list(_map(_Worker.identify, items, runtime, worker, stage, _LOOK_UPS_A_TASK))
    if runtime.cluster is not None:
        for item, status in zip(items, statuses, strict=True):
            if status.reason is not None and worker.identify([item])[0].reason is None:
                raise InputError(
                    f"a worker cannot read {item.path} ({status.reason}); on a cluster, sources"
                    " must be at the same path on every machine, or at an fsspec URL"
                )
    known = [i for i, status in enumerate(statuses) if status.digest]
    cached = worker.source.store.conversions([statuses[i].digest for i in known])
    for i, conversions in zip(known, cached, strict=True):
        statuses[i] = _Status(statuses[i].digest, conversions)
    return statuses


def _fill_all(
    items: Sequence[Item], statuses: list[_Status], worker: _Worker, runtime: Runtime
) -> list[_Status]:
    """One item stands for all that have its content.

    If it fails, the fault may be its own, such as having been deleted, so the others each get a
    turn.
    """
    waiting = [i for i, s in enumerate(statuses) if s.conversions is None and s.reason is None]
    turn = sorted({statuses[i].digest or i: i for i in reversed(waiting)}.values())
    done: dict[str, _Status] = {}
    while turn:
        tasks = [(items[i], statuses[i]) for i in turn]
        for i, status in zip(turn, _fill(tasks, worker, runtime), strict=True):
            statuses[i] = status
            if status.reason is None and (status.computed or status.digest not in done):
                done[status.digest] = status
        turn = [i for i in waiting if statuses[i].reason is None and statuses[i].digest not in done]
    return [s if s.reason is not None else done.get(s.digest, s) for s in statuses]


def _fill(tasks: list[tuple[Item, _Status]], worker: _Worker, runtime: Runtime) -> list[_Status]:
    extractor: Any = worker.source.describe
    many = extractor.many if getattr(extractor, "is_light", False) else None
    if runtime.cluster is not None:
        batch = int(np.clip(len(tasks) // _CLUSTER_TASKS, *_IMAGES_A_CLUSTER_TASK))
        worker = replace(worker, many=many)
        return list(_map(_Worker.fill, tasks, runtime, worker, DESCRIBING, batch))
    if runtime.device != "cpu" and runtime.jobs is None:
        runtime = replace(runtime, jobs=_FEEDERS_A_CORE * runtime.threads)
    if many is None:
        # The first image may download a model. On this thread, that is tried once and heeds Ctrl-C.
        return list(_map(_Worker.fill, tasks, runtime, worker, DESCRIBING, 1, alone=1))
    processes = min(runtime.threads, len(tasks) // _IMAGES_A_PROCESS, _MOST_PROCESSES)
    batch = min(1 + len(tasks) // (_TASKS_A_THREAD * runtime.threads), _LIGHT_IMAGES_A_TASK)
    with in_processes(many, processes if runtime.threads > 1 else 0) as elsewhere:
        worker = replace(worker, many=elsewhere)
        return list(_map(_Worker.fill, tasks, runtime, worker, DESCRIBING, batch))


def _map(
    method: Callable[[_Worker, Sequence[T]], list[_Status]],
    inputs: Sequence[T],
    runtime: Runtime,
    worker: _Worker,
    stage: str,
    batch: int,
    alone: int = 0,
) -> Iterator[_Status]:
    """Apply a method of the worker to the inputs, `batch` to a task, and report progress.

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
    method: Callable[[_Worker, Sequence[T]], list[_Status]], worker: _Worker, batch: Sequence[T]
) -> list[_Status]:
    """One task. On another machine, what it has computed is saved before it ends."""
    check_device(worker.device)
    if worker.token and worker.cache.get(worker.token) is None:
        raise InputError(
            f"the cluster's workers do not share the cache at {worker.cache.location};"
            " give --cache a writable shared path or an fsspec URL"
        )
    store = worker.source.store
    with store.saving() if store.is_copy else nullcontext():
        statuses = method(worker, batch)
    worker.notes.hand_in()
    return statuses
