"""Arrays too large for memory, whose rows are read when they are asked for."""

import math
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike


class LazyStack:
    """An (m, ...) array that is indexed like an ndarray, and keeps nothing in memory.

    Indexing calls `read` with the rows that the first index picks, and returns an ndarray.
    """

    def __init__(
        self, shape: tuple[int, ...], dtype: DTypeLike, read: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        self.shape, self.dtype, self.ndim = shape, np.dtype(dtype), len(shape)
        self._read = read

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.arange(len(self), dtype=np.int32)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, index: Any) -> np.ndarray:
        first, *rest = index if isinstance(index, tuple) else (index,)
        if first is Ellipsis or first is None:
            raise IndexError("the first index of a LazyStack must pick rows")
        if isinstance(first, slice):
            return self._read(np.arange(*first.indices(len(self))))[:, *rest]
        wanted = self._rows[first]
        if not rest:
            return self._read(wanted.ravel()).reshape(wanted.shape + self.shape[1:])
        rows, places = np.unique(wanted, return_inverse=True)
        return self._read(rows)[places.reshape(wanted.shape), *rest]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self[:],)  # another machine may not see the rows' source


def derived(stack: Any, function: Callable[[np.ndarray], np.ndarray]) -> Any:
    """`function` of a stack, row by row. That of a `LazyStack` is lazy too."""
    if not isinstance(stack, LazyStack):
        return function(stack)
    like = function(np.zeros((1, *stack.shape[1:]), stack.dtype))
    return LazyStack((len(stack), *like.shape[1:]), like.dtype, lambda rows: function(stack[rows]))


class RowFile:
    """Rows of one shape and type in a temporary file, written and read in any order. Thread-safe.

    Unlike a memory map, whose touched pages count as the process's memory, it keeps nothing. The
    file has no name, so it goes even if the process is killed.
    """

    def __init__(self, like: np.ndarray) -> None:
        self._like = like
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __setitem__(self, rows: Sequence[int], arrays: Iterable[np.ndarray]) -> None:
        with self._lock:
            for row, array in zip(rows, arrays, strict=True):
                self._file.seek(row * self._like.nbytes)
                self._file.write(array.tobytes())

    def read(self, rows: np.ndarray) -> np.ndarray:
        """These rows, with one read for each run of consecutive ones."""
        out = np.empty((len(rows), *self._like.shape), self._like.dtype)
        starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1).tolist()
        with self._lock:
            for start, stop in zip(starts, [*starts[1:], len(rows)], strict=False):
                self._file.seek(int(rows[start]) * self._like.nbytes)
                self._file.readinto(out[start:stop].data)
        return out
