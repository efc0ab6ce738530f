"""Go through thumbnails that may be on disk, a batch at a time and on several threads."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
"""Like `map`, on threads that share memory."""

_BATCH = 256


@dataclass(frozen=True)
class Thumbnails:
    """The m pictures `stack[rows]`, which are (side, side, 3 or 6) uint8."""

    stack: np.ndarray
    rows: np.ndarray
    map: Map = map

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, pictures: np.ndarray) -> np.ndarray:
        return self.stack[self.rows[pictures]]

    def each(self, function: Callable[[np.ndarray], Iterable[np.ndarray]]) -> list[np.ndarray]:
        """The (m, ...) arrays that a function gives for batches, read in the stack's order."""
        batches = np.split(np.argsort(self.rows), range(_BATCH, len(self), _BATCH))
        arrays: list[np.ndarray] = []
        results = self.map(lambda batch: list(function(self[batch])), batches)
        for batch, parts in zip(batches, results, strict=True):
            arrays = arrays or [np.empty((len(self), *p.shape[1:]), p.dtype) for p in parts]
            for array, part in zip(arrays, parts, strict=True):
                array[batch] = part
        return arrays
