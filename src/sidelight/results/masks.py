"""The masks of a result's matches. The regions of one image share its map of parts."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl

from sidelight.comparison import MASK_SCHEMA

_IMAGES_AT_ONCE = 4096


def mask_table(images: Iterable[tuple[Mapping[str, np.ndarray], np.ndarray]]) -> pl.DataFrame:
    """From each image's record and its (k, 2) rows of the matches and regions; see MASK_SCHEMA."""
    rows = (
        (
            record["mask.shape"].tolist(),
            record["mask.parts"].tobytes(),
            pairs[:, 0].tolist(),
            record["mask.members"][pairs[:, 1]].tobytes(),
        )
        for record, pairs in images
    )
    tables = [MASK_SCHEMA.to_frame()]
    while some := list(islice(rows, _IMAGES_AT_ONCE)):
        tables.append(pl.DataFrame(some, MASK_SCHEMA, orient="row"))
    return pl.concat(tables)


class Masks:
    """Gives the (h, w) bool mask of a row of the matches, or None if its box says it all.

    Parameters
    ----------
    read : gives the table of masks, when it is first needed.
    """

    def __init__(self, read: Callable[[], pl.DataFrame] = MASK_SCHEMA.to_frame) -> None:
        self._read = read

    @cached_property
    def table(self) -> pl.DataFrame:
        return self._read()

    @cached_property
    def _images(self) -> dict[int, int]:
        return {row: i for i, rows in enumerate(self.table["matches"].to_list()) for row in rows}

    def __call__(self, row: int) -> np.ndarray | None:
        from sidelight.vision.regions.masks import region_mask

        if row not in self._images:
            return None
        shape, parts, rows, members = self.table.row(self._images[row])
        record = {
            "mask.shape": np.array(shape),
            "mask.parts": np.frombuffer(parts, np.uint8),
            "mask.members": np.frombuffer(members, np.uint8).reshape(len(rows), -1),
        }
        return region_mask(record, rows.index(row))
