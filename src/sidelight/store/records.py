"""Named arrays as bytes.

Layout: `MAGIC`; the header's length and CRC-32 and the body's CRC-32, as little-endian uint32;
a JSON header; then the arrays in C order, each starting on a multiple of 16 bytes.
"""

import json
import math
import struct
import zlib
from collections.abc import Mapping

import numpy as np

Record = dict[str, np.ndarray]

MAGIC = b"SIDELIGHT-RECORD"
_PREFIX = struct.Struct("<16sIII")


class DamagedRecord(Exception):
    """The bytes are not all that was written."""


def numeric(record: Mapping[str, np.ndarray]) -> Record:
    """A copy of the arrays, if they are all of a kind that can be stored."""
    arrays = {name: np.array(value, order="C") for name, value in record.items()}
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise TypeError(f"only numbers can be cached, but {name!r} has dtype {array.dtype}")
    return arrays


def pack(record: Mapping[str, np.ndarray]) -> bytes:
    body = bytearray()
    arrays = []
    for name, array in numeric(record).items():
        body += bytes(-len(body) % 16)
        arrays.append([name, array.dtype.str, array.shape, len(body)])
        body += array.tobytes()
    header = json.dumps({"arrays": arrays}).encode()
    header += b" " * (-(_PREFIX.size + len(header)) % 16)
    return _PREFIX.pack(MAGIC, len(header), zlib.crc32(header), zlib.crc32(body)) + header + body


def unpack(data: bytes) -> Record:
    """The arrays of a record, each writable."""
    if len(data) < _PREFIX.size:
        raise DamagedRecord
    magic, length, *checksums = _PREFIX.unpack_from(data)
    header = data[_PREFIX.size : _PREFIX.size + length]
    body = bytearray(memoryview(data)[_PREFIX.size + length :])
    if magic != MAGIC or not header or [zlib.crc32(header), zlib.crc32(body)] != checksums:
        raise DamagedRecord
    return {
        name: np.frombuffer(body, dtype, math.prod(shape), offset).reshape(shape)
        for name, dtype, shape, offset in json.loads(header)["arrays"]
    }


def seal(data: bytes) -> bytes:
    """The bytes behind their checksum."""
    return _checksum(data) + data


def unseal(sealed: bytes) -> bytes | None:
    """None if they are damaged."""
    data = sealed[4:]
    return data if sealed[:4] == _checksum(data) else None


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data, 1).to_bytes(4, "little")  # from 1, so that a file of zeros fails
