"""One image of a collection: where its pixels are, without the pixels."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sidelight.collection.decode.samples import Display

if TYPE_CHECKING:
    from sidelight.collection.annotations.shapes import Annotations
    from sidelight.collection.files import Stamp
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
    annotations : what the data set says is in the image; None if it does not say.
    sidecar : the path of Google Takeout's JSON file for it.
    fault : why the item is already known to be unusable, such as a table's row whose file is
        missing. It stays an item so that its skip is counted in its group.
    seekable : False for a frame of a video whose timestamps are missing or run backwards.
    display : the run's range and bands, if they decide this image's picture.
    signed : the whole path or URL, if `path` leaves out a signature, a password or a patient's id.
    stamp : what the server said of a remote file earlier in the run, until it is described.
    digest : the `content_key` that its features were computed from, once they have been.
    """

    path: str
    time: float | None = None
    image: HeldImage | None = field(default=None, repr=False)
    regions: OwnRegions | None = field(default=None, repr=False)
    fault: str | None = None
    seekable: bool = True
    display: Display = field(default=Display(), repr=False)
    signed: str | None = field(default=None, repr=False)
    digest: str | None = field(default=None, repr=False, compare=False)
    annotations: Annotations | None = field(default=None, repr=False)
    sidecar: str | None = field(default=None, repr=False)
    stamp: Stamp | None = field(default=None, repr=False, compare=False)

    @property
    def location(self) -> str:
        """Where to read the file. Never show or save it."""
        return self.signed or self.path
