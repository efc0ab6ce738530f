"""`--sample` reads some whole units of each group, and no other file."""

import sys

import numpy as np
import polars as pl
import pytest

import sidelight
from sidelight import InputError
from tests.workflows.scenes import saved, scenes

INDEX = np.arange(120)
RARE = INDEX < 24


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    images = scenes(4, len(INDEX), {"grey": np.flatnonzero(RARE)})
    paths = saved(images, [tmp_path_factory.mktemp("photos")] * len(INDEX))
    return pl.DataFrame(
        {"path": paths, "label": np.where(RARE, "rare", "usual"), "visit": INDEX // 2}
    )


def drawn(result):
    return set(result.scores["path"])


def test_it_opens_only_whole_units_drawn_evenly_and_they_count_toward_a_full_run(table, tmp_path):
    opened, watching = set(), [True]
    sys.addaudithook(lambda event, args: watching and event == "open" and opened.add(str(args[0])))
    result = sidelight.diff(table, unit="visit", sample=40, cues="classic", cache=tmp_path)
    watching.clear()

    assert [(group.images, group.units) for group in result.groups] == [(20, 10), (20, 10)]
    assert opened & set(table["path"]) == drawn(result)
    assert result.leading[0].cue == "saturation" and result.comparison.unknown == 0
    assert "40 of 120 images were read. A pattern in under about" in result.comparison.notes[0]
    assert sidelight.index(table, cues="classic", cache=tmp_path)["computed"] == 80


def test_a_larger_sample_holds_a_smaller_one_whatever_the_order_of_the_rows(table):
    small = sidelight.diff(table, sample=30, cues="classic")
    large = sidelight.diff(table.reverse(), sample=70, cues="classic")
    assert drawn(small) < drawn(large)
    assert [group.images for group in large.groups] == [24, 46]


@pytest.mark.parametrize(("size", "message"), [(6, "10 images at the least"), (0.5, "a number of")])
def test_a_bad_size_is_refused(table, size, message):
    with pytest.raises(InputError, match=message):
        sidelight.diff(table, sample=size)
