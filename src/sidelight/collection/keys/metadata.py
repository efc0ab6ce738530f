"""When, where and with what a photo or video was taken, by its own metadata."""

import io
import json
import math
import re
import struct
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, NamedTuple

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from sidelight.collection.decode.images import open_image
from sidelight.collection.files import open_file, read_text
from sidelight.collection.item import Item
from sidelight.exceptions import UnreadableError

_DAMAGE = (ValueError, TypeError, KeyError, IndexError, ArithmeticError, SyntaxError, struct.error)
_ISO_6709 = re.compile(r"([+-]\d+\.?\d*)([+-]\d+\.?\d*)")
_APPLE = "com.apple.quicktime."
_RECONYX = b"\x01\xf1"


class Metadata(NamedTuple):
    """`taken` is on the local clock. Unknown coordinates are NaN."""

    taken: datetime | None = None
    camera: str | None = None
    latitude: float = math.nan
    longitude: float = math.nan


def read_metadata(item: Item) -> Metadata:
    """Read the item's header and its sidecar. What is absent or damaged is unknown."""
    own = _from_file(item)
    if item.sidecar:
        with suppress(*_DAMAGE, AttributeError, OSError):
            return _with_takeout(own, json.loads(read_text(item.sidecar)))
    return own


def _with_takeout(own: Metadata, sidecar: Mapping[str, Any]) -> Metadata:
    """Google Takeout has what the user corrected, but only the file knows the local clock."""
    for place in filter(None, map(sidecar.get, ("geoDataExif", "geoData"))):
        with suppress(*_DAMAGE):
            latitude, longitude = (_degrees(place[k], "", 180) for k in ("latitude", "longitude"))
            if latitude or longitude:
                own = own._replace(latitude=latitude, longitude=longitude)
    if seconds := int(sidecar.get("photoTakenTime", {}).get("timestamp", 0)):
        taken = _local(datetime.fromtimestamp(seconds, UTC), own.longitude)
        if not own.taken or abs(own.taken.replace(tzinfo=UTC) - taken) > timedelta(days=1):
            own = own._replace(taken=taken)
    return own


def _local(universal: datetime, longitude: float) -> datetime:
    """The longitude gives the local clock to an hour or so."""
    if math.isnan(longitude):
        return universal
    return universal.astimezone(timezone(timedelta(hours=round(longitude / 15))))


def _from_file(item: Item) -> Metadata:
    if item.fault:
        return Metadata()
    with suppress(UnreadableError):
        if item.time is not None:
            return _from_video(item.location)
        if item.image is None:
            with open_file(item.location) as file, open_image(file) as image:
                return _from_exif(image)
        held = item.image.fetch()
        if isinstance(held, Image.Image):
            return _from_exif(held)
        if isinstance(held, bytes):
            with open_image(io.BytesIO(held)) as image:
                return _from_exif(image)
    return Metadata()


def _from_exif(image: Image.Image) -> Metadata:
    tags: dict[int, Any] = {}
    gps: Mapping[int, Any] = {}
    with suppress(*_DAMAGE):
        exif = image.getexif()
        tags.update(exif)
        tags.update(exif.get_ifd(IFD.Exif))
        gps = exif.get_ifd(IFD.GPSInfo)
    taken, camera = _date(tags, gps), _camera(tags.get(Base.Make), tags.get(Base.Model))
    note = tags.get(Base.MakerNote)
    if isinstance(note, bytes) and note.startswith(_RECONYX):
        # These camera traps leave the standard tags empty.
        camera = camera or "Reconyx HyperFire"
        with suppress(*_DAMAGE):
            second, minute, hour, month, day, year = struct.unpack_from("<6H", note, 22)
            taken = taken or datetime(year, month, day, hour, minute, second)
    with suppress(*_DAMAGE):
        if _text(gps.get(GPS.GPSStatus)) != "V":  # "void": the receiver had no fix
            latitude = _degrees(gps[GPS.GPSLatitude], gps.get(GPS.GPSLatitudeRef), 90)
            longitude = _degrees(gps[GPS.GPSLongitude], gps.get(GPS.GPSLongitudeRef), 180)
            return Metadata(taken, camera, latitude, longitude)
    return Metadata(taken, camera)


def _date(tags: Mapping[int, Any], gps: Mapping[int, Any]) -> datetime | None:
    choices = [Base.DateTimeOriginal, Base.DateTimeDigitized]
    if Base.Software not in tags:  # otherwise this one is when an editor saved the file
        choices.append(Base.DateTime)
    for tag in choices:
        with suppress(*_DAMAGE):
            year, month, day, hour, minute, second = map(
                int, re.findall(r"\d+", _text(tags[tag]))[:6]
            )
            taken = datetime(year, month, day, hour, minute, second)
            if taken != datetime(1970, 1, 1):
                return taken.replace(tzinfo=_zone(taken, tags, gps))
    return None


def _zone(taken: datetime, tags: Mapping[int, Any], gps: Mapping[int, Any]) -> Any:
    """The clock's offset from UTC: as recorded, or by comparing it with the satellites' time."""
    with suppress(*_DAMAGE):
        return datetime.strptime(_text(tags[Base.OffsetTimeOriginal]), "%z").tzinfo
    with suppress(*_DAMAGE):
        hours, minutes, seconds = map(float, gps[GPS.GPSTimeStamp])
        universal = datetime.strptime(_text(gps[GPS.GPSDateStamp]), "%Y:%m:%d")
        universal += timedelta(hours=hours, minutes=minutes, seconds=seconds)
        quarters = round((taken - universal) / timedelta(minutes=15))
        if abs(quarters) <= 14 * 4:
            return timezone(timedelta(minutes=15 * quarters))
    return None


def _degrees(parts: Any, side: Any, limit: int) -> float:
    parts = parts if isinstance(parts, tuple) else (parts,)
    degrees = sum(float(part) / 60**place for place, part in enumerate(parts))
    if not abs(degrees) <= limit:
        raise ValueError("not a coordinate")
    return -abs(degrees) if _text(side).upper().startswith(("S", "W")) else degrees


def _camera(make: Any, model: Any) -> str | None:
    """Make and model, without repeating the make: "NIKON CORPORATION", "NIKON D70"."""
    make, model = _text(make), _text(model)
    if set(make.casefold().split()) & set(model.casefold().split()[:1]):
        return model
    return f"{make} {model}".strip() or None


def _text(value: Any) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")
    return " ".join(text.partition("\0")[0].split())


def _from_video(path: str) -> Metadata:
    from sidelight.collection.video.frames import Video, video_errors

    with video_errors(), closing(Video(path)) as video:
        found = {**video.stream.metadata, **video.container.metadata}
    tags = {  # PyAV 19 keeps bytes that are not UTF-8 as surrogates, which cannot be saved
        key.lower(): value.encode(errors="surrogateescape").decode(errors="replace")
        for key, value in found.items()
    }

    def first(*keys: str) -> str:
        return next((tags[key] for key in keys if key in tags), "")

    make = first(_APPLE + "make", "com.android.manufacturer", "make")
    camera = _camera(make, first(_APPLE + "model", "com.android.model", "model"))
    latitude = longitude = math.nan
    if place := _ISO_6709.match(first(_APPLE + "location.iso6709", "location")):
        with suppress(ValueError):
            latitude, longitude = _degrees(place[1], "", 90), _degrees(place[2], "", 180)
    taken = None
    with suppress(*_DAMAGE):
        written = datetime.fromisoformat(first(_APPLE + "creationdate", "creation_time"))
        if written.year > 1970:  # a clock that was never set counts from 1904 or 1970
            taken = _local(written, longitude) if written.utcoffset() == timedelta() else written
    return Metadata(taken, camera, latitude, longitude)
