"""The bytes of one cached image: named arrays, and the conversions made in decoding it.

Layout: `MAGIC`; the header's length and CRC-32 and the body's CRC-32, as little-endian uint32;
a JSON header; then the arrays in C order, each starting on a multiple of 16 bytes.
"""

import json
import math
import struct
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Record = dict[str, np.ndarray]

MAGIC = b"SIDELIGHT-RECORD"
_PREFIX = struct.Struct("<16sIII")


class DamagedRecord(Exception):
    """The bytes are not a whole record."""


def pack(record: Mapping[str, np.ndarray], conversions: Sequence[str] = ()) -> bytes:
    body = bytearray()
    arrays = []
    for name, value in record.items():
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"only numbers can be cached, but {name!r} has dtype {array.dtype}")
        body += bytes(-len(body) % 16)
        arrays.append([name, array.dtype.str, array.shape, len(body)])
        body += array.tobytes()
    header = json.dumps({"conversions": list(conversions), "arrays": arrays}).encode()
    header += b" " * (-(_PREFIX.size + len(header)) % 16)
    return _PREFIX.pack(MAGIC, len(header), zlib.crc32(header), zlib.crc32(body)) + header + body


def unpack(data: bytes) -> Record:
    """The arrays of a record, each writable."""
    header, start, checksum = _header(data)
    body = bytearray(memoryview(data)[start:])
    if zlib.crc32(body) != checksum:
        raise DamagedRecord
    return {
        name: np.frombuffer(body, dtype, math.prod(shape), offset).reshape(shape)
        for name, dtype, shape, offset in header["arrays"]
    }


def read_conversions(head: bytes) -> tuple[str, ...]:
    """The conversions, from the first bytes of a record. The arrays are not checked."""
    return tuple(_header(head)[0]["conversions"])


def _header(data: bytes) -> tuple[dict[str, Any], int, int]:
    """The header, where the body starts, and the body's checksum."""
    if len(data) < _PREFIX.size:
        raise DamagedRecord
    magic, length, header_checksum, body_checksum = _PREFIX.unpack_from(data)
    header = data[_PREFIX.size : _PREFIX.size + length]
    if magic != MAGIC or not header or zlib.crc32(header) != header_checksum:
        raise DamagedRecord
    return json.loads(header), _PREFIX.size + length, body_checksum
