"""One image of a collection: where its pixels are, without the pixels."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sidelight.collection.sources.masks import OwnRegions
    from sidelight.collection.sources.memory import HeldImage


@dataclass(frozen=True, slots=True)
class Item:
    """An image file, a frame of a video, or an image in memory.

    Attributes
    ----------
    path : an absolute path, an fsspec URL, or a made-up name for an image in memory.
    time : for a frame, seconds from the start of its video.
    image : the image, if it is in memory.
    regions : the user's own masks or boxes.
    fault : why the item is already known to be unusable, such as a table's row whose file is
        missing. It stays an item so that its skip is counted in its group.
    seekable : False for a frame of a video whose timestamps are missing or run backwards.
    """

    path: str
    time: float | None = None
    image: HeldImage | None = field(default=None, repr=False)
    regions: OwnRegions | None = field(default=None, repr=False)
    fault: str | None = None
    seekable: bool = True

    @property
    def is_plain_file(self) -> bool:
        """Whether the bytes at `path` alone decide the picture."""
        return self == Item(self.path)
