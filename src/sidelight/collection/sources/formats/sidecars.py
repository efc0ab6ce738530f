"""Small files beside each image: a WebDataset's fields, and Google Takeout's JSON."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sidelight.collection import files
from sidelight.collection.item import Item
from sidelight.collection.keys.values import texts
from sidelight.collection.sources.context import Context
from sidelight.collection.sources.part import Part
from sidelight.collection.sources.tables import from_records, scalars

_COPY = re.compile(r"(.*?)(-edited|-bearbeitet|-modifié|-editado|-modificato)?(\(\d+\))?(\.\w+)")
_LONGEST_NAME = 46  # Takeout cuts a sidecar's name to this, before its number and ".json"


def read_webdataset(paths: Sequence[str], context: Context) -> Iterator[Part]:
    """In a tar, files whose names agree up to the first dot are one sample.

    The fields of its `.json` are keys, and its `.cls` is its label.
    """
    fields: dict[tuple[str, str], list[str]] = defaultdict(list)
    for path in paths:
        if files.is_packed(path) and ".zip" not in path.lower():
            key, extension = _sample(path)
            fields[key] += [path] * (extension in ("json", "cls"))
    images = [image for image in context.pictures or () if fields and fields.get(_sample(image)[0])]
    records = (
        {k: v for path in fields[_sample(image)[0]] for k, v in _fields(path, context).items()}
        for image in images
    )
    if cells := from_records(records, files.printable(context.root or "")):
        columns = {key: texts(column) for key, column in cells.items()}
        yield Part(list(map(Item, images)), [()] * len(images), columns)


def _sample(path: str) -> tuple[tuple[str, str], str]:
    folder, name = files.split(path)
    stem, _, extension = name.partition(".")
    return (folder, stem), extension.lower()


def _fields(path: str, context: Context) -> dict[str, Any]:
    try:
        text = files.read_text(path)
        record = json.loads(text) if files.suffix_of(path) == "json" else {"label": text}
    except (ValueError, RecursionError) as error:
        context.note(path, error)
        return {}
    return scalars(record) if isinstance(record, dict) else {}


def read_takeout(paths: Sequence[str], context: Context) -> Iterator[Part]:
    """Give each photo its sidecar, which is read only if a date or a place is asked for."""
    sidecars = {files.split(path): path for path in paths}
    folders = {folder for folder, _ in sidecars}
    items = []
    for picture in context.pictures or ():
        folder, name = files.split(picture)
        places = ((folder, one) for one in _sidecar_names(name)) if folder in folders else ()
        if found := next(filter(None, map(sidecars.get, places)), None):
            items.append(Item(picture, sidecar=found))
    if items:
        yield Part(items, [()] * len(items))


def _sidecar_names(name: str) -> Iterator[str]:
    """An edited copy shares its original's, and that of `a(1).jpg` is `a.jpg(1).json`."""
    forms = [(name, "")]
    if parts := _COPY.fullmatch(name):
        forms.append((parts[1] + parts[4], parts[3] or ""))
    for original, number in forms:
        for whole in (original, f"{original}.supplemental-metadata"):
            yield f"{whole}{number}.json"
            yield f"{whole[:_LONGEST_NAME]}{number}.json"
