"""What a file says of its colours, other than by an ICC profile."""

import struct
from contextlib import suppress
from typing import IO, NamedTuple

from PIL import Image
from PIL.ExifTags import IFD, Base, Interop

from sidelight.collection.decode.colour import ADOBE_RGB, Space, space_of, space_with

_ADOBE, _UNCALIBRATED = 2, 0xFFFF  # values of EXIF's ColorSpace
_AVIF_HEADER = 1 << 16  # bytes


class Coded(NamedTuple):
    """A colour space named by code points, and the bits of a sample in it."""

    space: Space
    bits: int


def coded_space(image: Image.Image, file: IO[bytes]) -> Coded | None:
    """The HDR or wide-gamut space in a PNG's cICP chunk or an AVIF's colr box."""
    file.seek(0)
    space, bits = None, 8
    if image.format == "PNG":
        bits = file.read(33)[24]
        while len(header := file.read(8)) == 8 and header[4:] != b"IDAT":
            if header[4:] == b"cICP":
                space = space_of(*file.read(2))
                break
            file.seek(int.from_bytes(header[:4]) + 4, 1)
    elif image.format == "AVIF" and not image.info.get("icc_profile"):
        boxes = file.read(_AVIF_HEADER).partition(b"mdat")[0]
        if code_points := boxes.partition(b"colrnclx")[2]:
            space = space_of(*struct.unpack_from(">HH", code_points))
        if configuration := boxes.partition(b"av1C")[2]:
            bits = {0x40: 10, 0x60: 12}.get(configuration[2] & 0x60, 8)
    return Coded(space, bits) if space else None


def declared_space(image: Image.Image) -> Space | None:
    """The space that HEIF's code points, PNG's cHRM chunk or a camera's EXIF gives, if not sRGB."""
    info = image.info
    if info.get("icc_profile") or "srgb" in info:
        return None
    if codes := info.get("nclx_profile"):
        return space_of(codes["color_primaries"], codes["transfer_characteristics"])
    if len(points := info.get("chromaticity", ())) == 8:
        return space_with(points, info.get("gamma"))
    if "exif" in info and image.mode == "RGB":
        with suppress(SyntaxError, ValueError, TypeError, KeyError, OSError, struct.error):
            exif = image.getexif()
            named = exif.get_ifd(IFD.Exif).get(Base.ColorSpace)
            if named == _ADOBE or (
                named == _UNCALIBRATED
                and exif.get_ifd(IFD.Interop).get(Interop.InteropIndex) == "R03"
            ):
                return ADOBE_RGB
    return None
