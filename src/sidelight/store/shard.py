"""One file that holds many images' records, laid out so that an array is read by itself.

A shard is a header and then a column for each array. A column is a run of blocks, each of which
holds a few images' rows, compressed and behind a checksum. The arrays whose shape varies share the
last column, with a block for each image. A shard is never changed once it is written.
"""

import json
import re
import secrets
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import imagecodecs
import numpy as np

from sidelight.store import records
from sidelight.store.records import DamagedRecord, Record
from sidelight.store.storage import Blob, Storage

NAME = re.compile(r"[0-9a-f]{28}-(?P<rows>\d+)-(?P<header>\d+)\.shard")
"""The time of writing and a random number; the number of rows; and the header's length."""

_BLOCK = 16 * 1024  # bytes before compression; a larger block wastes more when one row is wanted


class Entry(NamedTuple):
    """One row: an image's SHA-256 in hex, its arrays, and what was done to decode it."""

    digest: str
    record: Record
    conversions: tuple[str, ...] = ()


class Batch(NamedTuple):
    """Some of the records that were asked for.

    Attributes
    ----------
    positions : (k,) where each was in the request.
    arrays : by name, a (k, ...) array; or a list, with None for a record that lacks it.
    """

    positions: list[int]
    arrays: dict[str, Any]

    def records(self) -> Iterator[tuple[int, Record]]:
        """Each position, and arrays that do not keep the whole batch in memory."""
        for i, position in enumerate(self.positions):
            arrays = ((name, values[i]) for name, values in self.arrays.items())
            yield position, {name: np.array(array) for name, array in arrays if array is not None}

    def at(self, positions: Sequence[int]) -> "Batch":
        """Placed in a larger request, of which the one that it answers was these `positions`."""
        return Batch([positions[i] for i in self.positions], self.arrays)


class _Column(NamedTuple):
    """A row's type and shape, the rows in a block, and the number of the first block."""

    dtype: str
    shape: list[int]
    step: int
    first: int


@dataclass(frozen=True, eq=False)
class Shard:
    """A shard's header.

    Attributes
    ----------
    keys : (n, 4) uint64, each row's digest.
    names : all the arrays, in their order. Those without a column vary in shape.
    offsets : where each block starts in the file, and where the last one ends.
    """

    path: str
    keys: np.ndarray
    names: list[str]
    columns: dict[str, _Column]
    offsets: np.ndarray
    _conversions: list[tuple[str, ...]]
    _codes: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    @classmethod
    def write(cls, storage: Storage, folder: str, entries: Sequence[Entry]) -> "Shard":
        rows = [entry.record for entry in entries]
        names = list(dict.fromkeys(name for row in rows for name in row))
        columns: dict[str, _Column] = {}
        blocks: list[bytes] = []
        for name in filter(lambda name: _is_regular(rows, name), names):
            values = np.array([row[name] for row in rows])
            step = max(1, _BLOCK // max(1, values[0].nbytes))
            columns[name] = _Column(values.dtype.str, list(values.shape[1:]), step, len(blocks))
            values = _to_differences(values)
            blocks += [_compress(values[i : i + step].tobytes()) for i in range(0, len(rows), step)]
        if len(columns) < len(names):
            rests = ({name: row[name] for name in row if name not in columns} for row in rows)
            blocks += [_compress(records.pack(rest)) for rest in rests]

        kinds = {kind: i for i, kind in enumerate({entry.conversions for entry in entries})}
        layout = json.dumps([names, columns, list(kinds)]).encode()
        header = records.pack(
            {
                "layout": np.frombuffer(layout, np.uint8),
                "keys": keys_of([entry.digest for entry in entries]),
                "codes": np.array([kinds[entry.conversions] for entry in entries], "<u2"),
                "lengths": np.array([len(block) for block in blocks], "<u4"),
            }
        )
        path = f"{folder}/{time.time_ns():016x}{secrets.token_hex(6)}-{len(rows)}-{len(header)}"
        storage.write(f"{path}.shard", b"".join([header, *blocks]))
        return cls._parse(f"{path}.shard", header)

    @classmethod
    def open(cls, storage: Storage, blob: Blob) -> "Shard | None":
        """None if the file is not a shard, is gone or cut short, or has a damaged header."""
        named = NAME.fullmatch(blob.name.rpartition("/")[2])
        if not named or blob.size < int(named["header"]):
            return None
        try:
            shard = cls._parse(
                blob.name, *storage.read_spans(blob.name, [(0, int(named["header"]))])
            )
        except DamagedRecord:
            return None
        return shard if shard.offsets[-1] == blob.size else None

    @classmethod
    def _parse(cls, path: str, header: bytes) -> "Shard":
        parts = records.unpack(header)
        names, columns, kinds = json.loads(parts["layout"].tobytes())
        return cls(
            path,
            parts["keys"],
            names,
            {name: _Column(*column) for name, column in columns.items()},
            np.cumsum(np.r_[len(header), parts["lengths"]], dtype=np.int64),
            [tuple(kind) for kind in kinds],
            parts["codes"],
        )

    def conversions(self, row: int) -> tuple[str, ...]:
        return self._conversions[self._codes[row]]

    def read(
        self, storage: Storage, rows: Sequence[int], names: Collection[str] | None = None
    ) -> Batch:
        """These rows' arrays, or only those named. A row that is damaged or gone is left out."""
        wanted = [name for name in self.names if names is None or name in names]
        columns = {name: self.columns[name] for name in wanted if name in self.columns}
        homes = {name: [c.first + row // c.step for row in rows] for name, c in columns.items()}
        last = len(self.offsets) - 1 - len(self)
        rest = [last + row for row in rows] if len(columns) < len(wanted) else []
        needed = set(rest).union(*homes.values())
        blocks = self._whole_blocks(storage, sorted(needed))
        positions = list(range(len(rows)))
        if len(blocks) < len(needed):
            for numbers in filter(None, (rest, *homes.values())):
                positions = [i for i in positions if numbers[i] in blocks]
            if not positions:
                return Batch([], {})

        rests = [records.unpack(_expand(blocks[rest[i]])) for i in positions if rest]
        arrays: dict[str, Any] = {}
        for name in wanted:
            if column := columns.get(name):
                arrays[name] = self._rows_of(column, blocks, [rows[i] for i in positions])
            else:
                arrays[name] = [one.get(name) for one in rests]
        return Batch(positions, arrays)

    def entries(self, storage: Storage) -> list[Entry]:
        """Every row that is whole."""
        return [
            Entry(self.keys[row].tobytes().hex(), record, self.conversions(row))
            for row, record in self.read(storage, range(len(self))).records()
        ]

    def _whole_blocks(self, storage: Storage, numbers: list[int]) -> dict[int, bytes]:
        spans = self.offsets[np.add.outer(np.array(numbers, np.intp), [0, 1])].tolist()
        sealed = zip(numbers, storage.read_spans(self.path, spans), strict=True)
        return {number: block for number, data in sealed if (block := records.unseal(data))}

    def _rows_of(self, column: _Column, blocks: dict[int, bytes], rows: list[int]) -> np.ndarray:
        """All the blocks that hold them are expanded in one call."""
        step = column.step
        starts = {number: i * step for i, number in enumerate(sorted({r // step for r in rows}))}
        count = sum(min(step, len(self) - number * step) for number in starts)
        values = np.empty((count, *column.shape), column.dtype)
        data = b"".join(blocks[column.first + number] for number in starts)
        imagecodecs.zstd_decode(data, out=values.reshape(-1).view(np.uint8).data)
        return _from_differences(values[[starts[row // step] + row % step for row in rows]])


def keys_of(digests: Sequence[str]) -> np.ndarray:
    """(n, 4) uint64 for n SHA-256 digests in hex."""
    return np.frombuffer(bytes.fromhex("".join(digests)), "<u8").reshape(len(digests), 4)


def _is_regular(rows: Sequence[Record], name: str) -> bool:
    kinds = {(row[name].shape, row[name].dtype) if name in row else None for row in rows}
    return len(kinds) == 1 and rows[0][name].size > 0


def _compress(data: bytes) -> bytes:
    return records.seal(bytes(imagecodecs.zstd_encode(data, 1)))


def _expand(block: bytes) -> bytes:
    return bytes(imagecodecs.zstd_decode(block))


def _are_pictures(values: np.ndarray) -> bool:
    return values.dtype == np.uint8 and values.ndim == 4


def _to_differences(values: np.ndarray) -> np.ndarray:
    """Pictures (n, h, w, c) as (n, h, c, w) steps from line to line, which compress better."""
    if not _are_pictures(values):
        return values
    return np.diff(values, axis=1, prepend=np.uint8(0)).swapaxes(2, 3)


def _from_differences(values: np.ndarray) -> np.ndarray:
    """The inverse, in place, for steps that were read into the pictures' own shape."""
    if _are_pictures(values):
        count, height, width, channels = values.shape
        planes = values.reshape(count, height, channels, width).copy()
        for line in range(1, height):  # several times as fast as cumsum
            planes[:, line] += planes[:, line - 1]
        for channel in range(channels):
            values[..., channel] = planes[:, :, channel]
    return values
