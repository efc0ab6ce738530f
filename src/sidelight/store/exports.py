"""Tables and matches in the formats of other tools: CSV and COCO."""

import codecs
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from sidelight import __version__
from sidelight.paths import common_folder

MaskOf = Callable[[int], np.ndarray | None]
"""Gives the (h, w) bool mask of a row of the matches. It spans the image, at any resolution."""

_FORMULA = r"^(\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|[\t\r\n])"
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"


def csv_bytes(table: pl.DataFrame, separator: str = ",") -> bytes:
    """A table as UTF-8 CSV in which no cell or heading is a formula to a spreadsheet.

    Text that a spreadsheet would run gets a leading apostrophe. Text is always quoted, so that
    a semicolon cannot start a new cell where that is the local separator. A file with letters
    beyond ASCII starts with a byte order mark, without which Excel garbles them.
    """
    text = [
        name for name, kind in table.schema.items() if kind in (pl.String, pl.Categorical, pl.Enum)
    ]
    table = table.with_columns(_defused(table.get_column(name).cast(pl.String)) for name in text)
    table.columns = _defused(pl.Series(table.columns, dtype=pl.String)).to_list()
    content = table.write_csv(separator=separator, quote_style="non_numeric").encode()
    return content if content.isascii() else codecs.BOM_UTF8 + content


def _defused(text: pl.Series) -> pl.Series:
    risky = (text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)).fill_null(False)
    return ("'" + text).zip_with(risky, text).alias(text.name)


def coco_bytes(
    matches: pl.DataFrame, patterns: Sequence[str], mask_of: MaskOf | None = None
) -> bytes:
    """Matches as a COCO instances file with a category for each of `patterns`.

    File names are relative to ``info.root``. A row without a mask is outlined by its box.
    """
    root = common_folder(matches["path"].unique().to_list())
    categories = {pattern: number for number, pattern in enumerate(patterns, 1)}
    images: dict[tuple[str, float | None], dict[str, Any]] = {}
    annotations = []
    for index, row in enumerate(matches.iter_rows(named=True)):
        if row["width"] is None:  # a file that cannot be read
            continue
        key = row["path"], row["time"]
        if key not in images:
            images[key] = _coco_image(len(images) + 1, row, root)
        annotation = {
            "id": index + 1,
            "image_id": images[key]["id"],
            "category_id": categories[row["pattern"]],
            "score": row["score"],
            "iscrowd": 0,
            **_coco_shape(row, mask_of(index) if mask_of else None),
        }
        # As lists of integers, the masks would take ten times the memory of their text.
        annotations.append(json.dumps(annotation, separators=(",", ":")))
    head = {
        "info": {"description": f"Matches found by Sidelight {__version__}", "root": root},
        "licenses": [],
        "categories": [
            {"id": number, "name": name, "supercategory": ""} for name, number in categories.items()
        ],
        "images": list(images.values()),
    }
    return f'{json.dumps(head)[:-1]}, "annotations": [{",".join(annotations)}]}}\n'.encode()


def _coco_image(number: int, row: dict[str, Any], root: str) -> dict[str, Any]:
    name = row["path"].removeprefix(root)
    return {
        "id": number,
        "file_name": name if row["time"] is None else f"{name}#t={row['time']:.3f}",
        "width": row["width"],
        "height": row["height"],
        **{key: row[key] for key in ("path", "time", "group") if row[key] is not None},
    }


def _coco_shape(row: dict[str, Any], mask: np.ndarray | None) -> dict[str, Any]:
    x0, y0, x1, y1 = row["x0"], row["y0"], row["x1"], row["y1"]
    polygons = [] if mask is None else outlines(mask, row["height"], row["width"])
    polygons = polygons or [np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])]
    return {
        "bbox": [x0, y0, x1 - x0, y1 - y0],
        "area": sum(map(_area, polygons)),
        "segmentation": [polygon.ravel().tolist() for polygon in polygons],
    }


def outlines(mask: np.ndarray, height: int, width: int) -> list[np.ndarray]:
    """The (k, 2) corners of a polygon for each piece of `mask`, in an image of another size.

    They follow the edges of the pixels, each of which takes the value of the cell under its
    centre. COCO has no holes, so a hole is joined to its piece's outline by a cut of no width.
    """
    import cv2

    # A contour goes through the centres of pixels. At twice the size, each lies by one corner.
    doubled = mask.astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contours, tree = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    size, cells = np.array([width, height]), np.array(mask.shape[::-1])
    corners = ((np.reshape(contour, (-1, 2)) + 1) // 2 for contour in contours)
    rings = [(2 * ring * size + cells - 1) // (2 * cells) for ring in corners]
    rings = [ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)] for ring in rings]
    parents = np.reshape(tree, (-1, 4))[:, 3].tolist() if rings else []
    pieces = {i: ring for i, ring in enumerate(rings) if parents[i] < 0 and _area(ring)}
    for hole, parent in zip(rings, parents, strict=True):
        if parent in pieces and _area(hole):
            piece = pieces[parent]
            at = int(np.abs(piece - hole[0]).sum(axis=1).argmin())
            bend = [hole[0, 0], piece[at, 1]]  # a slanted cut could be drawn a pixel wide
            pieces[parent] = np.vstack([piece[: at + 1], bend, hole, hole[0], bend, piece[at:]])
    return list(pieces.values())


def _area(polygon: np.ndarray) -> int:
    x, y = polygon.T
    return abs(int(x @ np.roll(y, 1) - y @ np.roll(x, 1))) // 2
