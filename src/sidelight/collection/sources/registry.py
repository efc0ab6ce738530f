"""The formats of the files that list or describe images, including those that a user adds."""

import fnmatch
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from sidelight.collection import files
from sidelight.collection.sources.context import Context, Read
from sidelight.collection.sources.formats import coco, lists, sidecars, table_files, voc, yolo
from sidelight.collection.sources.locating import Locator
from sidelight.collection.sources.part import Part
from sidelight.collection.sources.rows import read_cells
from sidelight.collection.sources.tables import from_frame, from_records, is_frame
from sidelight.exceptions import InputError


class Reader(NamedTuple):
    """A format.

    Attributes
    ----------
    names : matches the name of a file that may be of this format.
    alone : whether such a file can be a source, or only says more of the images in a folder.
    """

    names: re.Pattern[str]
    read: Read
    alone: bool = True


def _globs(*globs: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)), re.IGNORECASE)


_BUILT_IN = {
    "coco": Reader(_globs("*.json"), coco.read),
    "yolo": Reader(_globs("*.yaml", "*.yml"), yolo.read_yaml_files),
    "yolo labels": Reader(_globs("*.txt"), yolo.read_labels, alone=False),
    "voc": Reader(_globs("*.xml"), voc.read, alone=False),
    "table": Reader(_globs(*(f"*.{s}" for s in files.TABLE_SUFFIXES)), table_files.read),
    "split lists": Reader(_globs("train.txt", "val*.txt", "test.txt"), lists.read, alone=False),
    "webdataset": Reader(_globs("*.json", "*.cls"), sidecars.read_webdataset, alone=False),
    "takeout": Reader(_globs("*.json"), sidecars.read_takeout, alone=False),
}
"""If several give an image annotations, the first is believed."""

_added: dict[str, Reader] = {}


def register_reader(
    name: str, glob: str, read: Callable[[str], Iterable[Mapping[str, Any]] | Any]
) -> None:
    """Teach Sidelight a format of files that list or describe images.

    Such a file can then be a source, and in a folder it adds to what is known of the images.

    Parameters
    ----------
    name : of the format. Registering a name again replaces its reader.
    glob : matches the names of its files, such as "*.lst". They go to no built-in reader.
    read : takes the path of one file, and returns its rows as dicts or as a data frame, with the
        columns of any table. Relative paths start from the file's folder. If it raises
        `ValueError`, the file is reported with that message.
    """
    if not (isinstance(glob, str) and glob and callable(read)):
        raise InputError("a reader needs a glob such as '*.lst', and a function that reads a file")
    _added[name] = Reader(_globs(glob), partial(_read_own, read))


def read_file(path: str, context: Context) -> list[Part]:
    """What the first reader that knows a file makes of it; nothing if none does."""
    for reader, mine in _claims([path]):
        if reader.alone and (parts := list(reader.read(mine, context))):
            return parts
    return []


def read_all(paths: Sequence[str], context: Context) -> Iterator[Part]:
    """What all the readers make of the files in a folder."""
    for reader, mine in _claims(paths):
        yield from reader.read(mine, context)


def _claims(paths: Sequence[str]) -> Iterator[tuple[Reader, list[str]]]:
    names = {path: files.split(path)[1].partition("?")[0] for path in paths}
    for own, readers in ((True, _added), (False, _BUILT_IN)):
        for reader in readers.values():
            if mine := [path for path, name in names.items() if reader.names.match(name)]:
                yield reader, mine
                for path in mine if own else ():
                    del names[path]


def _read_own(read: Callable[[str], Any], paths: Sequence[str], context: Context) -> Iterator[Part]:
    locators: dict[str, Locator] = {}  # there may be a file for each image

    def read_one(path: str) -> Part:
        name, folder = files.printable(path), files.split(path)[0]
        try:
            rows = read(path)
            cells = from_frame(rows, name) if is_frame(rows) else from_records(rows, name)
        except ValueError as error:
            raise InputError(f"cannot read {name}: {error}") from error
        if folder not in locators:
            locators[folder] = context.locator(path)
        return read_cells(cells, name, context, locators[folder])

    return table_files.each(read_one, paths, context)
