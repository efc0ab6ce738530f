"""Tables in files, which include a Hugging Face image folder's metadata."""

from collections.abc import Callable, Iterator, Sequence

from sidelight.collection import files
from sidelight.collection.keys.splits import split_of
from sidelight.collection.sources.context import Context
from sidelight.collection.sources.formats.shards import read_shard
from sidelight.collection.sources.part import Part
from sidelight.collection.sources.path_columns import NoPathsError
from sidelight.collection.sources.rows import read_cells
from sidelight.collection.sources.tables import read_table
from sidelight.exceptions import InputError

_MOST_TABLES = 32
"""A folder with more has a table of measurements for each image, not tables about its images."""


def read(paths: Sequence[str], context: Context) -> Iterator[Part]:
    def read_one(path: str) -> Part:
        if not context.searched and (shard := read_shard(path, context)):
            return shard
        cells, lines = read_table(path, context.template)
        part = read_cells(cells, files.printable(path), context, context.locator(path), lines)
        return with_split(part, path)

    if context.searched:
        # A competition's sample submission has made-up labels.
        paths = [path for path in paths if "submission" not in files.split(path)[1].casefold()]
        if len(paths) > _MOST_TABLES:
            paths = [path for path in paths if files.split(path)[1].startswith("metadata.")]
    return each(read_one, paths, context)


def each(
    read_one: Callable[[str], Part | None], paths: Sequence[str], context: Context
) -> Iterator[Part]:
    """Read files that each list images. One that was only found in a folder ends no run."""
    for path in paths:
        try:
            part = read_one(path)
        except InputError as error:
            if not context.searched:
                raise
            if context.template or not isinstance(error, NoPathsError):
                context.problems.append(str(error))
        else:
            if part:
                part.origin = path
                yield part


def with_split(part: Part, path: str) -> Part:
    """The part, in the split that its file is named after, if it has no column for that."""
    if "split" not in part.columns and (split := split_of([files.split(path)[1]])):
        part.splits = [split] * len(part.items)
    return part
