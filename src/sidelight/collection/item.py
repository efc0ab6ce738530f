"""One image of a collection: where its pixels are, without the pixels."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Item:
    """An image file, a frame of a video, or an image in memory."""

    path: str
    time: float | None = None
