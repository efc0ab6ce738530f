"""How much a collection may hold. Input past a limit is refused before it fills the memory."""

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
