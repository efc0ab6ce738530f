"""An array too large for memory, kept in a temporary file."""

import math
import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike


class DiskStack:
    """An (m, ...) array on disk, filled by `append` and then indexed like an ndarray.

    Indexing reads the rows that the first index picks, and returns an ndarray. Unlike a memory
    map, whose touched pages count as the process's memory, it keeps nothing. The file has no
    name, so it goes even if the process is killed. Thread-safe.
    """

    def __init__(self, row_shape: tuple[int, ...], dtype: DTypeLike, folder: str | None = None):
        self.shape = (0, *row_shape)
        self.dtype = np.dtype(dtype)
        self.ndim = len(self.shape)
        self._row_bytes = math.prod(row_shape) * self.dtype.itemsize
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def append(self, rows: np.ndarray) -> None:
        with self._lock:
            self._file.seek(self.nbytes)
            self._file.write(np.ascontiguousarray(rows, self.dtype).data)
            self.shape = (len(self) + len(rows), *self.shape[1:])

    @property
    def nbytes(self) -> int:
        return len(self) * self._row_bytes

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, index: Any) -> np.ndarray:
        first, *rest = index if isinstance(index, tuple) else (index,)
        if first is Ellipsis or first is None:
            raise IndexError("the first index of a DiskStack must pick rows")
        if isinstance(first, slice):
            return self._read(np.arange(*first.indices(len(self))))[:, *rest]
        wanted = np.arange(len(self))[first]
        if not rest:
            return self._read(wanted.ravel()).reshape(wanted.shape + self.shape[1:])
        rows, places = np.unique(wanted, return_inverse=True)
        return self._read(rows)[places.reshape(wanted.shape), *rest]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self[:],)  # another machine cannot see the file

    def _read(self, rows: np.ndarray) -> np.ndarray:
        """These rows, with one read for each run of consecutive ones."""
        out = np.empty((len(rows), *self.shape[1:]), self.dtype)
        starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1).tolist()
        with self._lock:
            for start, stop in zip(starts, [*starts[1:], len(rows)], strict=False):
                self._file.seek(int(rows[start]) * self._row_bytes)
                self._file.readinto(out[start:stop].data)
        return out
