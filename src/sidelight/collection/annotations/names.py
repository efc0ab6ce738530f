"""The names of numbered or coloured classes, from the files in which data sets list them."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sidelight.collection import files
from sidelight.collection.annotations.shapes import class_label
from sidelight.collection.keys.numbers import parse_numbers
from sidelight.collection.keys.values import texts
from sidelight.collection.sources.tables import read_table

_LISTS = re.compile(
    r".*\.names|(class(es)?|class_?(names|dict|list)|labels|label_?(map|names|colou?rs))\.txt"
    r"|class_dict(_seg)?\.csv|id2label\.json|.*\.ya?ml",
    re.IGNORECASE,
)
_BREAK = re.compile(r"[\s,;:]+")


@dataclass(frozen=True, eq=False)
class ClassNames:
    """Names by number, and by colour as ``red + 256 * green + 65536 * blue``."""

    numbers: Mapping[int, str] = field(default_factory=dict)
    colours: Mapping[int, str] = field(default_factory=dict)

    def of_number(self, number: int) -> str:
        return class_label(self.numbers.get(number) or number)

    def of_colour(self, colour: int) -> str:
        """A grey that has no name of its own is a number that was saved in three channels."""
        red, green, blue = colour.to_bytes(3, "little")
        if colour not in self.colours and red == green == blue:
            return self.of_number(red)
        return class_label(self.colours.get(colour) or f"class #{red:02x}{green:02x}{blue:02x}")

    @classmethod
    def listed(cls, names: Any) -> "ClassNames":
        """From a list of names, or a mapping from numbers to names. Raises `ValueError`."""
        if not isinstance(names, list | Mapping):
            raise ValueError("its names are not a list")
        pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
        return cls({int(number): str(name).strip() for number, name in pairs})


def find_names(folder: str, root: str, problems: list[str]) -> ClassNames:
    """The names listed nearest to a folder of annotations, up to the one that holds `root`."""
    while True:
        for name in sorted(filter(_LISTS.fullmatch, files.names_in(folder))):
            path = files.absolute(name, folder)
            try:
                if (names := _read(path)).numbers:
                    return names
            except ValueError as error:
                problems.append(f"{files.printable(path)}: {error}")
        above = files.split(folder)[0]
        if files.is_within(root, folder) or above == folder:
            return ClassNames()
        folder = above


def read_yaml(path: str) -> dict[str, Any]:
    """A YAML file's mapping, or an empty one. Raises `ValueError` with the line at fault.

    Every value is text, so that a class called "no" or "007" keeps its name.
    """
    import yaml

    try:
        content = yaml.load(files.read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f"line {mark.line + 1} is" if mark else "it is"
        raise ValueError(f"{line} not YAML ({getattr(error, 'problem', error)})") from error
    return content if isinstance(content, dict) else {}


def _read(path: str) -> ClassNames:
    suffix = files.suffix_of(path)
    if suffix in ("yaml", "yml"):
        return ClassNames.listed(read_yaml(path).get("names") or [])
    if suffix == "csv":
        return _read_colour_table(path)
    text = files.read_text(path)
    return ClassNames.listed(json.loads(text)) if suffix == "json" else _parse(text)


def _read_colour_table(path: str) -> ClassNames:
    cells, _ = read_table(path, "name")
    if not {"name", *"rgb"} <= cells.keys():
        raise ValueError("it needs the columns name, r, g and b")
    names = [name or "" for name in texts(cells["name"])]
    colours = sum(256**n * parse_numbers(texts(cells[key]), key) for n, key in enumerate("rgb"))
    by_colour = dict(zip(map(int, np.ravel(colours)), names, strict=True))
    return ClassNames(dict(enumerate(names)), by_colour)


def _parse(text: str) -> ClassNames:
    """Each line is a name, alone or with its number, its colour, or both."""
    lines = [line.strip() for line in text.splitlines() if line.strip()[:1] not in ("", "#")]
    words = [list(filter(None, _BREAK.split(line.replace('"', "")))) for line in lines]
    if not lines or any(files.kind_of(word) == "image" for word in words[-1]):
        return ClassNames()  # a list of images and their labels
    numbers = [[int(word) for word in some if word.isdecimal()] for some in words]
    usual = Counter(map(len, numbers)).most_common(1)[0][0]
    rows = [
        (found, " ".join(word for word in some if not word.isdecimal()))
        for found, some in zip(numbers, words, strict=True)
        if len(found) >= usual  # which leaves out a header
    ]
    firsts = [found[0] for found, _ in rows if found]
    numbered = usual in (1, 4) and min(firsts) <= 1 and len(set(firsts)) == len(firsts)
    if not (numbered or usual == 3) or not all(name for _, name in rows):
        return ClassNames.listed(lines)
    pairs = list(zip(lines, numbers, strict=True))
    if usual == 3 and (odd := [line for line, found in pairs if 0 < len(found) < usual]):
        raise ValueError(f"the line {odd[0]!r} has no colour of three numbers, as the others have")
    names = dict(zip(firsts if numbered else range(len(rows)), (n for _, n in rows), strict=True))
    colours = {rgb[-3] + 256 * rgb[-2] + 65536 * rgb[-1]: n for rgb, n in rows if len(rgb) > 2}
    return ClassNames(names, colours)
