"""Finding a result's images again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sidelight.collection import Item, Reading
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import open_collection
from sidelight.results.result import Result


def items_of(result: Result, source: Any, runtime: Runtime) -> Sequence[Item]:
    """The image of each readable file of `Result.scores`: in the `source`, or else at its path."""
    if result.items is not None and source is None:
        return result.items
    files = result.scores.drop_nulls("unit").select("path", "time").rows()
    reading = replace(Reading.from_json(result.comparison.settings), objects=())
    paths = list(dict.fromkeys(path for path, _ in files))
    try:
        collection = open_collection(paths if source is None else source, runtime, reading)
    except InputError as error:
        raise lost(str(error)) from error
    known = {(item.path, item.time): item for item in collection.items}
    if missing := next((file for file in files if file not in known), None):
        raise lost(f"{missing[0]} is not among them")
    return [known[file] for file in files]


def lost(cause: str) -> InputError:
    return InputError(
        f"the result's own images are needed, but {cause}. If they have moved, run `match` on them"
        " and probe that; if they were not plain files, give their source again with --source."
    )
