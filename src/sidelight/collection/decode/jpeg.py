"""Pillow's JPEG decoder, for files of any size."""

import io
import struct
from typing import IO

from PIL import JpegImagePlugin

_FRAME_MARKERS = (b"\xff\xc0", b"\xff\xc1", b"\xff\xc2")
_TABLES = 1 << 18
"""More bytes than the tables between a frame's header and its first scan take."""


class JpegFile(JpegImagePlugin.JpegImageFile):
    """Leaves the limit on size to `check_size`.

    Pillow warns of a JPEG of 90 megapixels and refuses one of 180, as phones take, although it
    can be decoded at an eighth of its size. So Pillow is shown a header that says one pixel.
    """

    def _open(self) -> None:
        file = self.fp
        assert file is not None
        offset = _size_offset(file)
        file.seek(0)
        if offset is None:
            return super()._open()
        before, size, after = file.read(offset), file.read(4), file.read(_TABLES)
        self.fp = io.BytesIO(before + struct.pack(">HH", 1, 1) + after)
        super()._open()
        height, width = struct.unpack(">HH", size)
        self.fp, self._size = file, (width, height)
        return None


def _size_offset(file: IO[bytes]) -> int | None:
    """Where the height and width are; None if the segments do not lead straight to them."""
    offset = 2
    while True:
        file.seek(offset)
        segment = file.read(4)
        if segment.startswith(_FRAME_MARKERS):
            return offset + 5
        if len(segment) < 4 or segment[0] != 0xFF or segment[1] in (0xDA, 0xFF):
            return None
        offset += 2 + int.from_bytes(segment[2:])
