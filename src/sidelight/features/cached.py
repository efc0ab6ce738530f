"""The cached features of a collection, read when they are asked for."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sidelight.collection import Item
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.store.cache import Cache
from sidelight.store.records import Record
from sidelight.store.stack import DiskStack

Stack = np.ndarray | DiskStack

STACK_MEMORY = 768 * 2**20  # bytes of stacks held in memory; the largest beyond it go to disk
_SMALL_ARRAY = 128 * 1024  # bytes an image, up to which an array is stacked along with others
_REMOTE_READERS = 16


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
    _load: Callable[[Item, str], Record] = field(repr=False)
    _cache: Cache = field(repr=False)
    _stacks: dict[str, Stack] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.items)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_stacks": {}}

    def record(self, index: int) -> Record:
        """One image's arrays. If its entry has been damaged or pruned, it is computed again."""
        return self._load(self.items[index], self.digests[index])

    def records(self) -> Iterator[Record]:
        """Every record, in order."""
        if self._cache.local_folder:
            return map(self.record, range(len(self)))
        return parallel_map(self.record, range(len(self)), Runtime(jobs=_REMOTE_READERS))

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
        """One array of every record, as a read-only (m, ...) ndarray, or a DiskStack if large.

        The first call reads each record once, and keeps all its small arrays for later calls.
        """
        if name not in self._stacks:
            first = self.record(0)
            small = [other for other, array in first.items() if array.nbytes <= _SMALL_ARRAY]
            self._read_stacks([name], [] if self._stacks else small)
        return self._stacks[name]

    def stacks(self, names: Sequence[str]) -> dict[str, Any]:
        """`stack` for exactly these names, reading each record once."""
        if missing := [name for name in names if name not in self._stacks]:
            self._read_stacks(missing, [])
        return {name: self._stacks[name] for name in names}

    def _read_stacks(self, needed: list[str], optional: list[str]) -> None:
        """Stack the `needed` arrays, and those `optional` ones whose shape never varies."""
        stacks = self._allocate(self.record(0), {*needed, *optional})
        for row, record in enumerate(self.records()):
            for name, stack in list(stacks.items()):
                array = record.get(name)
                if array is None or array.shape != stack.shape[1:] or array.dtype != stack.dtype:
                    if name in needed:
                        raise ValueError(f"{name!r} varies from image to image; use record()")
                    del stacks[name]
                elif isinstance(stack, DiskStack):
                    stack.append(array[None])
                else:
                    stack[row] = array
        for stack in stacks.values():
            if isinstance(stack, np.ndarray):
                stack.flags.writeable = False
        self._stacks.update(stacks)

    def _allocate(self, first: Record, names: set[str]) -> dict[str, Stack]:
        # Beside the cache if possible, since the temporary folder may itself be in memory.
        folder = self._cache.local_folder
        folder = folder if folder and os.access(folder, os.W_OK) else None
        held = sum(s.nbytes for s in self._stacks.values() if isinstance(s, np.ndarray))
        stacks: dict[str, Stack] = {}
        for name in sorted(names, key=lambda name: (first[name].nbytes, name)):
            array = first[name]
            held += len(self) * array.nbytes
            if held <= STACK_MEMORY:
                stacks[name] = np.empty((len(self), *array.shape), array.dtype)
            else:
                stacks[name] = DiskStack(array.shape, array.dtype, folder)
        return stacks
