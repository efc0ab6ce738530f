"""The cached features of a collection, read when they are asked for."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sidelight.collection import Item, read_picture
from sidelight.exceptions import InputError, UnreadableError
from sidelight.picture import Picture
from sidelight.store.record_store import RecordStore
from sidelight.store.records import Record
from sidelight.store.shard import Batch
from sidelight.store.stack import LazyStack, RowFile
from sidelight.store.storage import Folder
from sidelight.vision.regions.masks import MASK_ARRAYS, region_mask

Stack = np.ndarray | LazyStack

STACK_MEMORY = 768 * 2**20  # bytes of stacks held in memory; the largest beyond it stay on disk
_RECORDS_AT_ONCE = 128
_MASKS_FETCHED_AT_ONCE = 4096  # images; of more, a request for each one pictured is the cheaper


@dataclass(frozen=True)
class RecordSource:
    """An extractor's records: its store, and how to compute what that lacks. Picklable.

    `size` is the longer side at which pictures are decoded for `describe`.
    """

    describe: Callable[[Picture], Record]
    size: int
    store: RecordStore

    @property
    def is_local(self) -> bool:
        """Whether reading a record again costs no more than reading a temporary file."""
        return isinstance(self.store.storage, Folder)

    def only(self, digests: Sequence[str]) -> "RecordSource":
        """As much of this as another machine needs to read these images."""
        return replace(self, store=self.store.only(digests))

    def read(
        self, items: Sequence[Item], digests: Sequence[str], names: Collection[str] | None
    ) -> Iterator[Batch]:
        """Every image's arrays, or those of them named, in any order."""
        lost = np.ones(len(items), bool)
        for batch in self.store.read_many(digests, names):
            lost[batch.positions] = False
            yield batch
        with self.store.saving():
            for position in np.flatnonzero(lost).tolist():
                item = items[position]
                try:
                    picture = self.picture(item, digests[position])
                    record = self.describe(picture)
                except UnreadableError as error:
                    raise InputError(
                        f"the cache has lost {item.path}, which cannot be read now ({error});"
                        " run again"
                    ) from error
                self.store.write(digests[position], record, picture.conversions)
                wanted = (name for name in record if names is None or name in names)
                yield Batch([position], {name: np.asarray(record[name])[None] for name in wanted})

    def picture(self, item: Item, digest: str) -> Picture:
        """What `describe` is given, if the item still has this digest."""
        return read_picture(replace(item, digest=digest), self.size)


@dataclass(frozen=True, eq=False)
class Features:
    """The features of the m items that could be read.

    Attributes
    ----------
    kept : (m,) indices into the items that were given.
    items, digests, conversions : for each kept item, the item, its content digest, and what was
        done to decode it.
    skipped, skipped_at : ``{"path", "reason"}`` of each unreadable item, and its index.
    computed : how many records were not in the cache already.
    """

    kept: np.ndarray
    items: list[Item]
    digests: list[str]
    conversions: list[tuple[str, ...]]
    skipped: list[dict[str, str]]
    skipped_at: np.ndarray
    computed: int
    _source: RecordSource = field(repr=False)
    _stacks: dict[str, Stack] = field(default_factory=dict, repr=False)
    _masks: list[Record] = field(default_factory=list, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.items)

    def __getstate__(self) -> dict[str, Any]:
        source = self._source.only(self.digests)
        return {**self.__dict__, "_source": source, "_stacks": {}, "_masks": []}

    @property
    def store_name(self) -> str:
        """Changes with any setting that decides the features."""
        return self._source.store.folder

    def record(self, index: int, names: Collection[str] | None = None) -> Record:
        """One image's arrays, or those named. What was damaged or pruned is computed again."""
        return self._records([index], names)[0]

    def records(self, names: Collection[str] | None = None) -> Iterator[Record]:
        """Every `record`, in order."""
        for start in range(0, len(self), _RECORDS_AT_ONCE):
            yield from self._records(range(len(self))[start : start + _RECORDS_AT_ONCE], names)

    def mask(self, index: int, region: int) -> np.ndarray:
        """`region_mask`, for records of a `Describer`. Their cues are not read."""
        if self._source.is_local or len(self) > _MASKS_FETCHED_AT_ONCE:
            return region_mask(self.record(index, MASK_ARRAYS), region)
        if not self._masks:
            self._masks[:] = self._records(range(len(self)), MASK_ARRAYS)
        return region_mask(self._masks[index], region)

    def take(self, indices: ArrayLike) -> "Features":
        """These images alone, by position or by mask. The skipped items stay listed."""
        picks = np.asarray(indices)
        rows = np.arange(len(self))[picks if picks.size else []].tolist()
        return replace(
            self,
            kept=self.kept[rows],
            items=[self.items[row] for row in rows],
            digests=[self.digests[row] for row in rows],
            conversions=[self.conversions[row] for row in rows],
            _stacks={},
        )

    def stack(self, name: str) -> Any:
        """One array of every record, as a read-only (m, ...) ndarray, or a LazyStack if large.

        The records' other arrays are not read.
        """
        return self.stacks([name])[name]

    def stacks(self, names: Sequence[str]) -> dict[str, Any]:
        """`stack` for each of these names, in one pass over the cache."""
        if missing := [name for name in names if name not in self._stacks]:
            first = self.record(0, missing)
            self._stacks.update(self._new_stacks({name: first[name] for name in missing}))
        return {name: self._stacks[name] for name in names}

    def unread(self, names: Sequence[str]) -> dict[str, LazyStack]:
        """The same stacks, whose rows are read from the cache whenever they are asked for."""
        # Through a copy without stacks, or a cycle would keep those in memory alive.
        read = replace(self, _stacks={})._rows_of
        return {
            name: LazyStack((len(self), *like.shape), like.dtype, partial(read, name, like))
            for name, like in self.record(0, names).items()
        }

    def _new_stacks(self, first: Record) -> dict[str, Stack]:
        held = sum(s.nbytes for s in self._stacks.values() if isinstance(s, np.ndarray))
        stacks: dict[str, Stack] = {}
        targets: dict[str, np.ndarray | RowFile] = {}
        for name, like in sorted(first.items(), key=lambda pair: (pair[1].nbytes, pair[0])):
            shape = len(self), *like.shape
            held += len(self) * like.nbytes
            if held <= STACK_MEMORY:
                stacks[name] = targets[name] = np.empty(shape, like.dtype)
            elif self._source.is_local:
                stacks |= self.unread([name])
            else:
                targets[name] = file = RowFile(like)
                stacks[name] = LazyStack(shape, like.dtype, file.read)
        self._fill(targets, first, range(len(self)))
        for stack in stacks.values():
            if isinstance(stack, np.ndarray):
                stack.flags.writeable = False
        return stacks

    def _rows_of(self, name: str, like: np.ndarray, rows: np.ndarray) -> np.ndarray:
        stack = np.empty((len(rows), *like.shape), like.dtype)
        self._fill({name: stack}, {name: like}, rows.tolist())
        return stack

    def _fill(
        self, targets: Mapping[str, np.ndarray | RowFile], like: Record, rows: Sequence[int]
    ) -> None:
        for batch in self._read(rows, targets.keys()) if targets else ():
            for name, target in targets.items():
                values, first = batch.arrays.get(name, [None]), like[name]
                for one in values[:1] if isinstance(values, np.ndarray) else values:
                    if one is None or one.shape != first.shape or one.dtype != first.dtype:
                        raise ValueError(f"{name!r} varies from image to image; use record()")
                target[batch.positions] = values

    def _records(self, rows: Sequence[int], names: Collection[str] | None) -> list[Record]:
        found = dict(pair for batch in self._read(rows, names) for pair in batch.records())
        return [found[position] for position in range(len(rows))]

    def _read(self, rows: Sequence[int], names: Collection[str] | None) -> Iterator[Batch]:
        items, digests = [self.items[row] for row in rows], [self.digests[row] for row in rows]
        return self._source.read(items, digests, names)
