import csv
import io
import json

import numpy as np
import polars as pl
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from sidelight.comparison import MATCH_SCHEMA
from sidelight.paths import common_folder
from sidelight.store.exports import coco_bytes, csv_bytes, outlines

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


def cells(table):
    return list(csv.reader(io.StringIO(csv_bytes(table).decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1"])
@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_formulas_stay_text_in_cells_and_headings(text, kind):
    assert cells(pl.DataFrame({text: [text]}, {text: kind})) == [["'" + text], ["'" + text]]


def test_other_cells_are_unchanged():
    names = ["a=b", 'say "hi", twice', "two\nlines", "-1", "雪", None]
    rows = cells(pl.DataFrame({"name": names, "score": [-0.5] * 6}))
    assert rows == [["name", "score"], *([name or "", "-0.5"] for name in names)]


def test_a_semicolon_cannot_start_a_cell():
    assert b'"a;=1"' in csv_bytes(pl.DataFrame({"name": ["a;=1"]}))


def test_byte_order_mark_only_where_excel_needs_it():
    assert csv_bytes(pl.DataFrame({"a": ["é"]})).startswith(b"\xef\xbb\xbf")
    assert csv_bytes(pl.DataFrame({"a": ["e"]})).isascii()


@pytest.mark.parametrize("size", [(7, 9), (50, 31), (3, 4), (1, 1)])
@pytest.mark.parametrize("fill", [0.0, 0.5, 0.8, 1.0])
def test_outlines_fill_in_to_the_resized_mask(size, fill):
    mask = np.random.default_rng(0).random((7, 9)) < fill
    rows = ((np.arange(size[0]) + 0.5) * 7 / size[0]).astype(int)
    columns = ((np.arange(size[1]) + 0.5) * 9 / size[1]).astype(int)
    decoded = np.zeros(size, np.uint8)
    for polygon in outlines(mask, *size):
        (encoded,) = coco_mask.frPyObjects([polygon.ravel().tolist()], *size)
        decoded += coco_mask.decode(encoded)
    np.testing.assert_array_equal(decoded, mask[np.ix_(rows, columns)])


def test_pycocotools_reads_masks_boxes_and_frames(tmp_path):
    rows = [
        ("snow", "/data/w/a.jpg", None, "w", 0.9, 20, 10, 60, 30, 80, 40),
        ("logo", "/data/w/a.jpg", None, "w", 0.8, 0, 0, 10, 20, 80, 40),
        ("logo", "/data/clip.mp4", 1.5, "s", 0.7, 0, 0, 10, 20, 64, 48),
        ("logo", "/data/clip.mp4", 2.5, "s", 0.6, 0, 0, 10, 20, 64, 48),
    ]
    mask = np.zeros((4, 4), bool)
    mask[1:3, 1] = mask[2, 2] = True
    matches = pl.DataFrame(rows, MATCH_SCHEMA, orient="row")
    (tmp_path / "a.json").write_bytes(coco_bytes(matches, ["snow", "logo"], {0: mask}.get))

    coco = COCO(tmp_path / "a.json")
    names = [image["file_name"] for image in coco.imgs.values()]
    assert names == ["w/a.jpg", "clip.mp4#t=1.500", "clip.mp4#t=2.500"]
    assert coco.dataset["info"]["root"] == "/data/"
    assert [coco.cats[a["category_id"]]["name"] for a in coco.anns.values()] == [r[0] for r in rows]
    np.testing.assert_array_equal(coco.annToMask(coco.anns[1]), np.kron(mask, np.ones((10, 20))))
    for annotation in coco.anns.values():
        assert annotation["iscrowd"] == 0 and isinstance(annotation["segmentation"], list)
        encoded = coco.annToRLE(annotation)
        assert coco_mask.area(encoded) == annotation["area"]
        assert coco_mask.toBbox(encoded).tolist() == annotation["bbox"]


def test_no_matches_is_still_coco():
    assert json.loads(coco_bytes(pl.DataFrame(schema=MATCH_SCHEMA), ["a"]))["annotations"] == []


def test_common_folder_ends_at_a_separator():
    assert common_folder(["/a/winter/1.jpg", "/a/windy/1.jpg"]) == "/a/"
    assert common_folder(["s3://b/x/1.jpg"]) == "s3://b/x/"
    assert common_folder(["image 1", "image 2"]) == ""
