"""Shorter names for files, for pages and exports."""

from collections.abc import Collection


def common_folder(paths: Collection[str]) -> str:
    """The folder or URL, with its last separator, that holds all the paths; "" if there is none."""
    first, last = min(paths, default=""), max(paths, default="")
    ends = [end for end, letter in enumerate(first, 1) if letter in "/\\"]
    return first[: max((end for end in ends if last.startswith(first[:end])), default=0)]
