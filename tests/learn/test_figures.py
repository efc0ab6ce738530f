"""A finding's shares, accuracy, trend and position, on small arrays whose answer is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from sidelight.learn.findings import trends
from sidelight.learn.findings.accuracy import held_out_accuracy
from sidelight.learn.findings.shares import Shares, expected_shares, wilson
from tests.learn.made_findings import CORNER, FOLDS, OWN, N, finding, plan, some


def test_wilson_intervals_match_scipy():
    for seen, count in [(0, 20), (7, 20), (500, 500)]:
        expected = binomtest(seen, count).proportion_ci(method="wilson")
        assert wilson(np.array(seen / count), np.array(count)) == pytest.approx(expected, abs=1e-6)


def test_a_share_is_of_images_and_its_interval_allows_for_units():
    present, groups = np.arange(N) < 50, (~OWN).astype(int)
    single, tens = (Shares.of(present, groups, np.arange(N) // size, 2) for size in (1, 10))
    assert single.values.tolist() == tens.values.tolist() == [0.25, 0]
    assert tens.intervals()[1][0] == pytest.approx(wilson(np.array(0.25), np.array(20))[1])


def test_a_narrow_pass_is_expected_to_shrink_and_a_clear_one_is_not():
    present = some(0.3, 0) | some(0.1, 1, ~OWN)
    shares = Shares.of(present, (~OWN).astype(int), np.arange(N), 2)
    clear = replace(finding("f", "scene", present), statistic=60.0)
    assert expected_shares(clear, shares, 6.0) == pytest.approx(shares.values, abs=1e-3)
    change = expected_shares(replace(clear, statistic=6.1), shares, 6.0) - shares.values
    assert change[0] < -0.015 and change[1] > 0.005
    vague = replace(finding("f", "scene", present, noise=1), statistic=60.0)
    assert expected_shares(vague, shares, 6.0)[0] < shares.values[0] - 0.015


def test_accuracy_says_how_much_of_it_the_findings_give():
    content = np.random.default_rng(0).normal(size=(N, 8)) / 4
    mark = finding("mark", "spot", np.arange(N) < 80, CORNER)
    alone = held_out_accuracy(content, [mark], plan(), FOLDS)
    assert (alone.findings, alone.chance) == pytest.approx((0.7, 0.5)) and alone.accuracy < 0.73
    content[:, 0] += OWN
    assert held_out_accuracy(content, [mark], plan(), FOLDS).accuracy > 0.95


def test_accuracy_gains_nothing_from_the_control_or_from_knowing_a_unit():
    rng = np.random.default_rng(0)
    level = rng.random(N) < np.where(OWN, 0.85, 0.15)
    content = rng.normal(size=(N, 8)) / 4 + level[:, None] / 2
    assert held_out_accuracy(content, [], plan(), FOLDS).accuracy > 0.75
    assert held_out_accuracy(content, [], plan(level), FOLDS).accuracy < 0.6
    units = np.arange(N) // 8
    content = rng.normal(size=(N // 8, 128))[units] / 11
    assert held_out_accuracy(content, [], plan(units=units), units % 5).accuracy < 0.7


def trend_of(shares, sizes=100, cyclic=False):
    shares = np.array(shares)
    return trends.trend(shares, *wilson(shares, np.broadcast_to(sizes, len(shares))), cyclic)


@pytest.mark.parametrize(
    ("shares", "name"),
    [
        ([0, 0, 0.05, 0.12, 0.3], "new"),
        ([0, 0, 0, 0.3], "new"),
        ([0.4, 0.4, 0.2, 0, 0], "fading"),
        ([0, 0, 0.5, 0, 0], None),
        ([0, 0.3, 0, 0.3], None),
    ],
)
def test_only_a_lasting_change_is_a_trend_and_only_a_cycle_has_seasons(shares, name):
    assert trend_of(shares) == name
    assert trend_of(shares, cyclic=True) == "seasonal"


def test_a_tiny_group_carries_no_trend():
    assert trend_of([0, 0, 0.5, 0.5], sizes=[100, 100, 100, 100]) == "new"
    assert trend_of([0, 0, 0.5, 0], sizes=[100, 100, 100, 2]) is None
    assert trend_of([0, 0.5, 0, 0.5], sizes=[100, 100, 100, 2]) is None


def test_a_position_is_named_only_if_it_is_steady():
    rng = np.random.default_rng(0)
    corner = np.array([0.85, 0.02, 0.97, 0.1]) + rng.normal(0, 0.005, (20, 1))
    anywhere = np.tile(rng.uniform(0, 0.9, (20, 2)), 2) + np.array([0, 0, 0.1, 0.1])
    assert trends.position(corner) == "top right"
    assert trends.position(anywhere) is None
