"""With `--batch`, only what goes beyond the reference's own batches fails the gate."""

import numpy as np
import pytest

import sidelight
from sidelight import InputError
from tests.workflows.scenes import saved, scenes

SIZE = 40
USUAL = [0, 30, 2, 26, 8, 1]
"""How many images of each reference week are grey."""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("weeks")
    for week, count in enumerate(USUAL):
        saved(scenes(week, SIZE, {"grey": range(count)}), [root / "past" / f"week {week}"] * SIZE)
    for name, changes in {"ordinary": {}, "blurred": {"blur": range(24, SIZE)}}.items():
        saved(scenes(9, SIZE, {"grey": range(31)} | changes), [root / name] * SIZE)
    return root


def gate(run, root, new, out, *options):
    options = "--cues", "classic", "--fail-on-difference", "--out", out, *options
    return run("diff", root / "past", root / new, *options)


def test_an_ordinary_week_fails_only_the_gate_that_knows_no_batches(root, run, tmp_path):
    assert gate(run, root, "ordinary", tmp_path)[0] == 1
    status, out, _ = gate(run, root, "ordinary", tmp_path, "--batch", "folder")
    assert status == 0 and "Nothing beyond the usual" in out


def test_something_new_fails_and_is_shown_across_the_batches(root, run, tmp_path):
    status, out, _ = gate(run, root, "blurred", tmp_path, "--batch", "folder")
    result = sidelight.load(tmp_path)
    (found,) = result.leading
    assert status == 1 and found.cue == "sharpness" and "6 reference batches" in out
    assert found.batches[-1] == 16 and sum(found.batches) == sum(found.counts.values())
    names = [(batch.name, batch.reference) for batch in result.comparison.batches]
    assert names == [*((f"week {week}", True) for week in range(6)), ("blurred", False)]
    assert 'title="blurred: 16 of 40"' in (tmp_path / "report.html").read_text()


def test_too_few_batches_cannot_be_checked(root, run, tmp_path):
    status, _, error = gate(
        run, root, "ordinary", tmp_path, "--batch", "folder", "--exclude", "week [0-2]"
    )
    assert status == 4 and "too few batches" in error and "has 3" in error


def test_the_first_source_must_be_one_group(root):
    count = (len(USUAL) + 1) * SIZE
    with pytest.raises(InputError, match="first source to be one group"):
        sidelight.diff([root / "past", root / "ordinary"], np.arange(count) % 2, batch="folder")
