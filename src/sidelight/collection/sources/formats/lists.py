"""train.txt, val.txt and test.txt, which list the images of each split."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sidelight.collection import files
from sidelight.collection.item import Item
from sidelight.collection.keys.splits import split_of
from sidelight.collection.sources.context import Context
from sidelight.collection.sources.locating import AmbiguousPathError
from sidelight.collection.sources.part import Part
from sidelight.exceptions import UnreadableError


def read(paths: Sequence[str], context: Context) -> Iterator[Part]:
    """Pascal VOC has such lists for each of its tasks; the set that lists the most is used."""
    sets: dict[str, dict[str, str | None]] = defaultdict(dict)
    for path in paths:
        folder, name = files.split(path)
        try:
            sets[folder] |= dict.fromkeys(_images(path, context), split_of([name]))
        except (UnreadableError, AmbiguousPathError) as error:
            context.note(path, error)
    if splits := max(sets.values(), key=len, default=None):
        yield Part(list(map(Item, splits)), [()] * len(splits), splits=list(splits.values()))


def _images(path: str, context: Context) -> Iterator[str]:
    """A line is a path, or starts with one and goes on with a label."""
    locator = context.locator(path, context.root)
    for line in filter(str.strip, files.read_text(path).splitlines()):
        places = map(locator.find, dict.fromkeys([line.split()[0], line]))
        if found := next((place for place, exists in places if exists), None):
            yield found
