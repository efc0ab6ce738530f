"""How much a collection may hold. Input past a limit is refused before it fills the memory."""

from sidelight.exceptions import InputError, UnreadableError

MAX_IMAGES = 5_000_000
"""Images in a collection, and rows in a table."""

MAX_PIXELS = 160_000_000
"""Pixels in an image that has to be decoded at full size."""

MAX_JPEG_PIXELS = 1_000_000_000
"""Pixels in a baseline JPEG, which is decoded at up to an eighth of its size."""

MIN_SIDE = 16
"""Pixels along an image's shorter side."""

MAX_REGIONS = 255
"""Masks or boxes of the user's own in one image."""

MAX_BANDS = 16
"""Pages of a TIFF that are taken for channels although the file does not say what they are."""


MAX_MAP_CLASSES = 256
"""Values or colours in one label map."""

MAX_JSON_BYTES = 1_000_000_000
"""A JSON file, which is parsed whole."""

MAX_MEMBER_BYTES = 1_000_000_000
"""One file in an archive, unpacked."""

MAX_EXPANSION = 50
"""What an archive unpacks to over its own size, once that is more than `MAX_MEMBER_BYTES`."""

MAX_COMPRESSED_TAR_BYTES = 4_000_000_000
"""A .tar.gz or the like, which has to be decompressed to a temporary file."""


def check_count(count: int, name: str) -> None:
    if count > MAX_IMAGES:
        raise InputError(
            f"{name} has more than {MAX_IMAGES:,} images or rows, which is the limit;"
            " give a sample of it"
        )


def check_size(width: int, height: int, baseline_jpeg: bool = False) -> None:
    limit = MAX_JPEG_PIXELS if baseline_jpeg else MAX_PIXELS
    if width * height > limit:
        raise UnreadableError(
            f"it is too large: {width:,} x {height:,} pixels, and the limit is"
            f" {limit // 10**6:,} megapixels"
        )
