"""Companion files, and the user's own exclusions."""

from pathlib import Path

import numpy as np
import pytest

from sidelight.collection import read_collection
from sidelight.exceptions import InputError


def mask(number):
    labels = np.zeros((64, 96), np.uint8)
    labels[10 : 10 + 10 * number, 20:60] = 255  # the first is empty
    return labels


def listed(root, source=None, **options):
    items = read_collection(source or root, **options).items
    return {Path(item.path).relative_to(root).as_posix() for item in items}


@pytest.mark.parametrize(
    ("photo", "companion"),
    [
        ("a/{}.png", "a/{}_mask.png"),
        ("a/{}.jpg", "a/{}_mask.jpg"),
        ("a/{}.jpg", "a/{}.png"),
        ("a/{}.jpg", "a/{}-lesion.png"),
        ("a/img_{}.jpg", "a/mask_{}.png"),
        ("train/{}.png", "trainannot/{}.png"),
        ("images/a/{}.jpg", "masks/a/{}.png"),
        ("left/x_{}_leftImg8bit.png", "gtFine/x_{}_gtFine_labelIds.png"),
    ],
)
def test_masks_are_left_out(tmp_path, save, paint, photo, companion):
    for number in range(4):
        save(photo.format(number), paint(seed=number))
        save(companion.format(number), mask(number))
    assert listed(tmp_path) == {photo.format(number) for number in range(4)}
    collection = read_collection(tmp_path)
    assert "4 masks" in collection.notes[0] and not collection.skipped


@pytest.mark.parametrize(
    ("other", "flat"),
    [("a/{}_mask.png", False), ("with_mask/{}.png", False), ("b/{}.png", True)],
)
def test_neither_a_name_nor_a_look_is_enough(tmp_path, save, paint, other, flat):
    for number in range(4):
        save(f"a/{number}.png", paint(seed=number))
        save(other.format(number), mask(number) if flat else paint(seed=9 + number))
    assert len(listed(tmp_path)) == 8


def test_a_photo_among_masks_stays(tmp_path, save, paint):
    for number in range(5):
        save(f"{number}.png", paint(seed=number))
        save(f"{number}_mask.png", mask(number) if number else paint(seed=9))
    assert {name for name in listed(tmp_path) if "mask" in name} == {"0_mask.png"}


def test_a_live_photo_and_a_raw_pair_are_one_photo(tmp_path, save, film, pan):
    for name in ("live", "poster", "pair"):
        save(f"{name}.JPG")
    film("live.MOV", pan(30))
    film("poster.mov", pan(80))
    film("alone.mov", pan(30))
    (tmp_path / "pair.NEF").write_bytes(b"II")
    assert listed(tmp_path) == {"live.JPG", "poster.JPG", "pair.JPG", "poster.mov", "alone.mov"}


NAMES = {"a/1.jpg", "a/old/2.jpg", "b/1.jpg", "b/3_copy.PNG"}


@pytest.mark.parametrize("table", [False, True])
@pytest.mark.parametrize(
    ("glob", "gone"),
    [
        ("*_copy.png", {"b/3_copy.PNG"}),
        ("old", {"a/old/2.jpg"}),
        ("**/old/**", {"a/old/2.jpg"}),
        ("a/*", {"a/1.jpg", "a/old/2.jpg"}),
        ("a/**/1.jpg", {"a/1.jpg"}),
        ("1.jpg", {"a/1.jpg", "b/1.jpg"}),
        ("{root}/b", {"b/1.jpg", "b/3_copy.PNG"}),
        ("*{root.name}*", set()),
    ],
)
def test_exclude(tmp_path, save, table, glob, gone):
    for name in NAMES:
        save(name)
    (tmp_path / "t.csv").write_text("\n".join(["path", *NAMES]))
    source = tmp_path / "t.csv" if table else tmp_path
    assert listed(tmp_path, source, exclude=[glob.format(root=tmp_path)]) == NAMES - gone


def test_values_for_each_row_follow_an_exclusion(save):
    paths = [save(f"{name}.png") for name in "abc"]
    collection = read_collection(paths, exclude=["b.png", "typo"])
    assert collection.grouping(["x", "y", "z"]).names == ["x", "z"]
    assert collection.notes == ("--exclude typo matched no file.",)
    with pytest.raises(InputError, match="leaves nothing"):
        read_collection(paths, exclude=["*"])
