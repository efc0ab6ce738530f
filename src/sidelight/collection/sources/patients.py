"""The keys in DICOM headers, and keeping the patients' names and ids out of all that is shown."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from sidelight.collection import files
from sidelight.collection.collection import Collection
from sidelight.collection.decode.dicom import is_dicom
from sidelight.collection.item import Item
from sidelight.collection.keys.values import Column, texts
from sidelight.collection.sources.part import ABSENT
from sidelight.exceptions import InputError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime

_KEYS = {
    "maker": "Manufacturer",
    "model": "ManufacturerModelName",
    "site": "InstitutionName",
    "modality": "Modality",
    "view": "ViewPosition",
}
_WORD = re.compile(r"[^\W\d_]+|\d+")
_MOST_WORDS = 32  # runs of letters or of digits in an id, which may be a UUID
_SHORTEST_ID = 4  # characters; a shorter one is in much other text by chance
_SEPARATOR = re.compile(r"([/\\])")


class _Header(NamedTuple):
    """`patient` is the id, or else the name. `phrases` are what would give the patient away."""

    patient: str = ""
    phrases: tuple[str, ...] = ()
    values: tuple[str | None, ...] = (None,) * len(_KEYS)


def with_patients(collection: Collection, runtime: Runtime) -> Collection:
    """The collection with its DICOM files' keys, and with numbers in place of their patients.

    Patients are numbered in the order of their files' paths. A column of the user's own wins over
    a key of the same name.
    """
    items = collection.items
    rows = [
        i for i, item in enumerate(items) if not (item.fault or item.image) and is_dicom(item.path)
    ]
    if not rows:
        return collection
    rows.sort(key=lambda row: items[row].path)
    headers: dict[int, _Header] = {}
    for row, header in zip(
        rows, parallel_map(_read, (items[r] for r in rows), runtime), strict=True
    ):
        headers[row] = header
        runtime.progress("Reading DICOM headers", len(headers), len(rows))
    known = dict.fromkeys(header.patient for header in headers.values() if header.patient)
    numbers = {patient: number for number, patient in enumerate(known)}
    patients = np.full(len(items), -1, np.intp)
    patients[rows] = [numbers.get(header.patient, -1) for header in headers.values()]

    added: dict[str, Column] = {
        "patient": [_alias(n) if n >= 0 else None for n in patients.tolist()]
    }
    for position, key in enumerate(_KEYS):
        column = [headers[i].values[position] if i in headers else None for i in range(len(items))]
        added[key] = texts(column)
    collection = _disguised(collection, headers, patients)
    columns = dict(collection.columns)
    for key, column in added.items():
        if any(column):
            own = columns.get(key, [ABSENT] * len(items))
            columns[key] = [b if a == ABSENT else a for a, b in zip(own, column, strict=True)]
    return replace(collection, columns=columns, patients=patients if numbers else None)


def _alias(number: int) -> str:
    return f"patient {number + 1}"


def _read(item: Item) -> _Header:
    import pydicom

    tags = ["PatientID", "PatientName", *_KEYS.values()]
    try:
        with files.open_file(item.location) as file:
            header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=list(tags))
        identity, name, *values = (str(header.get(tag) or "").strip() for tag in tags)
    except Exception as error:  # damage is reported when the pixels are read
        if type(error) is InputError:  # a fault of the network, not of the file
            raise
        return _Header()
    parts = [part for part in re.split("[=^]", name) if len(part) > 1]
    phrases = tuple(filter(None, map(_words, [identity, *parts])))
    return _Header(identity or name, phrases, tuple(value or None for value in values))


def _words(text: str) -> str:
    return " ".join(_WORD.findall(text.casefold()))


def _disguised(
    collection: Collection, headers: Mapping[int, _Header], patients: np.ndarray
) -> Collection:
    """Replace each name of a file, folder or source, and each value, that tells who a patient is.

    One does if every image that has it has its own patient's id, or part of their name, in it.
    So the folder `test` stays as it is although one patient is called Test.
    """

    def shown(row: int) -> Iterator[str | None]:
        yield from _SEPARATOR.split(collection.items[row].path)
        yield from collection.levels[row]
        yield collection.source_names[collection.sources[row]]
        yield from (column[row] for column in collection.columns.values())

    telling: dict[str, list[int]] = defaultdict(list)
    harmless: set[str | None] = {None, ABSENT}
    for row, header in headers.items():
        for text in set(shown(row)) - harmless if header.phrases else ():
            words = f" {_words(text or '')} "
            if any(f" {phrase} " in words for phrase in header.phrases):
                telling[text or ""].append(row)
            else:
                harmless.add(text)
    renamed: dict[str, str] = {}
    for text in telling.keys() - harmless:
        rows = sorted(telling[text], key=patients.__getitem__)
        alias = _alias(patients[rows[0]])
        renamed[text] = _replace(text, {one: alias for row in rows for one in headers[row].phrases})
    plain = {word for text in harmless for word in _words(text or "").split()}
    aliases = {
        phrase: _alias(patients[row])
        for row, header in headers.items()
        for phrase in header.phrases
        if len(phrase) >= _SHORTEST_ID and phrase not in plain
    }
    return _renamed(collection, renamed, aliases, harmless)


def _replace(text: str, aliases: Mapping[str, str]) -> str:
    """`text` with its alias for each phrase in it; only one for a name's parts side by side."""
    found = list(_WORD.finditer(text))
    words = [word[0].casefold() for word in found]
    pieces, done, start, last = [], 0, 0, None
    while start < len(words):
        ends = range(min(start + _MOST_WORDS, len(words)), start, -1)
        end = next((end for end in ends if " ".join(words[start:end]) in aliases), None)
        alias = end and aliases[" ".join(words[start:end])]
        if end and alias:
            pieces += [text[done : found[start].start()], alias] * (alias != last)
            done = found[end - 1].end()
        start, last = end or start + 1, alias
    return "".join(pieces) + text[done:]


def _renamed(
    collection: Collection,
    renamed: Mapping[str, str],
    aliases: Mapping[str, str],
    harmless: Container[str | None],
) -> Collection:
    """Text that no DICOM file has, such as a note or another file's name, goes by the `aliases`."""

    originals: dict[str, dict[str, int]] = defaultdict(dict)

    @cache
    def name(text: str) -> str:
        return text if text in harmless else renamed.get(text) or _replace(text, aliases)

    def path(text: str) -> str:
        return "".join(map(name, _SEPARATOR.split(text)))

    def item(old: Item) -> Item:
        new = path(old.path)
        if (number := originals[new].setdefault(old.path, len(originals[new]))) > 0:
            new += f"#{number + 1}"  # as when one folder has the patient's name and one the id
        return old if new == old.path else replace(old, path=new, signed=old.location)

    note = (
        "Where a patient's id or name is part of a path or a value, the patient's number is shown"
        " instead. Patients are numbered in the order of their files' paths."
    )
    return replace(
        collection,
        items=list(map(item, collection.items)),
        skipped=[{**skip, "path": path(skip["path"])} for skip in collection.skipped],
        columns={key: [v and name(v) for v in cells] for key, cells in collection.columns.items()},
        source_names=list(map(name, collection.source_names)),
        levels=[tuple(map(name, levels)) for levels in collection.levels],
        notes=(*map(path, collection.notes), *[note] * bool(renamed)),
    )
