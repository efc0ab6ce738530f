"""Asking a server about each remote image at most once in a run."""

from collections.abc import Sequence
from dataclasses import replace

from sidelight.collection.decode.items import is_download, may_hold_samples
from sidelight.collection.files import Stamp, stamp_of, take_listed_stamps
from sidelight.collection.item import Item
from sidelight.exceptions import UnreadableError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime


def with_stamps(items: Sequence[Item], runtime: Runtime) -> list[Item]:
    """The items, with the stamps that this run's listings gave.

    An image that may be deep is looked up twice, for its range and for its features, so if no
    listing gave its stamp, that is asked for now.
    """
    stamps: dict[str, Stamp | None] = {**take_listed_stamps()}
    unlisted = (item for item in items if is_download(item) and item.location not in stamps)
    if asked := [item.location for item in unlisted if may_hold_samples(item, False)]:
        stamps.update(zip(asked, parallel_map(_stamp, asked, runtime), strict=True))
    return [replace(i, stamp=stamps[i.location]) if i.location in stamps else i for i in items]


def _stamp(url: str) -> Stamp | None:
    try:
        return stamp_of(url)
    except UnreadableError:
        return None
