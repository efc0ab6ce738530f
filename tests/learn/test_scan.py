"""The scan's parts, on small arrays whose answer is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, chi2_contingency

from sidelight.learn.codes import combine, join, partition, turns
from sidelight.learn.scan import trends
from sidelight.learn.scan.candidates import cut_points, modes, single_ranking, tail
from sidelight.learn.scan.design import Design
from sidelight.learn.scan.detector import Source, ball, detect, from_arrays, to_arrays
from sidelight.learn.scan.neighbourhoods import Effort, search
from sidelight.learn.scan.permutation import evidence, scan
from sidelight.learn.scan.prevalence import Census, wilson


def serial(function, inputs, shared):
    return (function(shared, value) for value in inputs)


def plan(groups, units=None, controls=None):
    groups = np.asarray(groups)
    units = np.arange(len(groups)) if units is None else np.asarray(units)
    controls = np.zeros_like(groups) if controls is None else np.asarray(controls)
    return Design.plan(groups, units, controls, groups.max() + 1)


def ranking(scores, penalty=0.0):
    detector = ball("cue", np.zeros(1), np.ones(1))
    return single_ranking(detector, scores, None, np.arange(len(scores)), penalty)


def source_of(vectors, scale="region"):
    boxes = np.zeros((*vectors.shape[:2], 4))
    return Source("cue", scale, vectors, boxes, np.full(vectors.shape[:2], 0.1))


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(0, 3)), min_size=1))
def test_codes_agree_with_plain_python(pairs):
    one, other = np.array(pairs).T
    joint = combine(one, other)
    assert [[a == b for a in pairs] for b in pairs] == (joint[:, None] == joint).tolist()
    assert turns(joint).tolist() == [pairs[:i].count(pair) for i, pair in enumerate(pairs)]
    assert sorted(len(part) for part in partition(joint)) == sorted(map(pairs.count, set(pairs)))


def test_join_follows_chains():
    assert join(np.array([0, 0, 1, 1, 2]), np.array([5, 6, 6, 7, 8])).tolist() == [0, 0, 0, 0, 1]


@given(st.lists(st.integers(1, 300), min_size=4, max_size=4))
def test_evidence_is_half_the_g_statistic(counts):
    table = np.reshape(counts, (2, 2)).astype(float)
    test = chi2_contingency(table, correction=False, lambda_="log-likelihood")
    ours = evidence(
        table[0, 0], test.expected_freq[0, 0], table[0].sum(), table[:, 0].sum(), table.sum()
    )
    assert ours == pytest.approx(test.statistic / 2, abs=1e-8)


@pytest.mark.parametrize("count", [2, 4])
def test_the_kernel_agrees_with_a_naive_scan(count):
    rng = np.random.default_rng(count)
    groups = rng.integers(count, size=90)
    groups[:5] = -1
    design = plan(groups, controls=rng.integers(2, size=90))
    families = [ranking(rng.random(90) + (groups == 0) * i / 4, i / 3) for i in range(4)]
    outcome = scan(families, design, np.random.default_rng(0), serial, permutations=199)

    labels = design.relabel(199, np.random.default_rng(0))
    maxima = np.full(200, -np.log(0.05))
    for family in families:
        for cut in family.cuts[family.cuts > 0]:
            inside = labels[family.members[0, :cut]]
            for group in range(count):
                counts = (inside == group).sum(axis=0).astype(float)
                margins = (inside[:, 0] >= 0).sum(), (groups == group).sum(), 85
                each = [evidence(c, counts.mean(), *map(float, margins)) for c in counts]
                counted = (counts > counts.mean()) | (count > 2)
                maxima = np.maximum(maxima, counted * np.array(each) - family.penalties[0])
    assert (maxima > 3).sum() > 10
    np.testing.assert_allclose(outcome.maxima, maxima)


def test_p_values_are_calibrated_when_units_are_large_and_uneven():
    """Group 0's units are larger, and images share their unit's score: a naive test fails here."""
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(60), np.r_[rng.integers(2, 12, 20), rng.integers(1, 6, 40)])
    units = rng.permutation(units)
    groups = (units >= 20).astype(int)

    def alarms(design):
        count = 0
        for _ in range(150):
            families = [ranking(rng.normal(size=60)[units] + rng.normal(0, 0.3, len(units)))]
            outcome = scan(families, design, rng, serial, permutations=99)
            count += outcome.p_values(outcome.maxima[0]) < 0.05
        return count

    assert binomtest(alarms(plan(groups, units)), 150, 0.05, "greater").pvalue > 0.01
    assert alarms(plan(groups)) > 45


def test_labels_move_only_within_a_level_and_as_whole_units():
    units = np.repeat(np.arange(40), 2)
    groups, controls = (units % 4 == 0).astype(int), units // 20
    labels = plan(groups, units, controls).relabel(50, np.random.default_rng(0))
    assert (labels[:, 0] == groups).all()
    assert (labels[::2] == labels[1::2]).all()
    assert (labels[:40].sum(axis=0) == 10).all()
    assert len(np.unique(labels, axis=1).T) > 40


def test_a_unit_that_spans_groups_swaps_only_with_itself():
    design = plan(np.tile([0, 1], 20), np.repeat(np.arange(20), 2))
    labels = design.relabel(50, np.random.default_rng(0))
    assert (labels[::2] != labels[1::2]).all()
    assert design.testable.all()


def test_a_level_with_one_group_is_left_out():
    groups = np.r_[np.tile([0, 1], 10), np.zeros(9, int)]
    design = plan(groups, controls=np.arange(29) >= 20)
    assert (design.observed == np.r_[groups[:20], [-1] * 9]).all()


@pytest.mark.parametrize(
    ("sizes", "testable"),
    [((7, 7), [1, 1]), ((6, 6), [0, 0]), ((300, 4), [0, 0]), ((50, 50, 3), [1, 1, 0])],
)
def test_small_groups_are_not_testable(sizes, testable):
    assert plan(np.repeat(np.arange(len(sizes)), sizes)).testable.tolist() == testable


def test_cuts_never_part_ties():
    scores = np.repeat([3.0, 2.0, 1.0], [17, 40, 30])[None]
    cuts = cut_points(scores, 2)
    assert cuts[cuts > 0].tolist() == [17, 57]


def test_a_shift_below_the_resolution_is_never_cut():
    values = np.r_[np.full(50, 0.02), np.zeros(50)][:, None]
    assert not tail("cue", values, 0, 1, 0.05, 1.0, 0.0).cuts.any()
    assert tail("cue", values, 0, 1, 0.01, 1.0, 0.0).cuts.max() == 50


def test_a_common_value_in_mid_range_is_a_candidate():
    values = np.r_[np.linspace(-2, -0.1, 30), np.zeros(12), np.linspace(0.1, 2, 30)]
    source = source_of(values[:, None, None].astype(np.float16), "image")
    (found,) = modes(source, np.arange(72), np.array([0.05]), 0.0)
    seen = detect([detector := found.detector(0, 12)], source).scores[0] > detector.threshold
    assert np.flatnonzero(seen).tolist() == sorted(found.members[0, :12]) == list(range(30, 42))


@pytest.mark.parametrize("scale", ["spot", "region"])
def test_the_search_ranks_a_rare_clump_first_and_its_detector_finds_it_again(scale):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(400, 6, 48))
    vectors[:18, 2] = 0.5 * vectors[:18, 2] + 1.3 * rng.normal(size=48)
    rows, source = rng.permutation(400), source_of(vectors, scale)
    effort = Effort(seeds=400, dimensions=48, damping=0.1, unit=scale == "spot", penalty=0)
    narrow, *_, broad = search(source, rows, np.arange(400), None, effort, rng, serial)

    assert sorted(rows[narrow.members[0, :18]]) == list(range(18))
    assert 18 in narrow.cuts[0]
    assert broad.members.shape[1] == 400
    (detector,) = from_arrays(to_arrays([narrow.detector(0, 18)]))
    seen = detect([detector], source)
    assert np.flatnonzero(seen.scores[0] > detector.threshold).tolist() == list(range(18))
    assert np.argwhere(seen.taken).tolist() == [[image, 2] for image in range(18)]


def test_the_largest_clear_region_is_shown():
    vectors = np.array([[[0.0], [0.3], [0.95], [0.1]]])
    areas = np.array([[0.001, 0.2, 0.6, 1.0]])
    source = Source("cue", "region", vectors, np.zeros((1, 4, 4)), areas)
    assert detect([ball("cue", np.zeros(1), np.ones(1))], source).regions.item() == 1


def test_wilson_intervals_match_scipy():
    for seen, count in [(0, 20), (7, 20), (500, 500)]:
        expected = binomtest(seen, count).proportion_ci(method="wilson")
        assert wilson(np.array(seen / count), np.array(count)) == pytest.approx(expected, abs=1e-6)


def test_each_unit_has_one_vote():
    groups, units = np.array([0, 0, 0, 0, 1, 1]), np.array([0, 0, 0, 1, 2, 3])
    census = Census.of(groups, units, 2, np.ones(6, bool))
    assert census.shares(np.array([1, 1, 1, 0, 0, 0])).tolist() == [0.5, 0]


@pytest.mark.parametrize(
    ("shares", "name"),
    [
        ([0, 0, 0.05, 0.1, 0.3], "new"),
        ([0.4, 0.4, 0.2, 0, 0], "fading"),
        ([0, 0.3, 0.4, 0.02, 0], "seasonal"),
        ([0, 0.3, 0, 0.3], "seasonal"),
    ],
)
def test_trends(shares, name):
    assert trends.trend(np.array(shares), cyclic=False) == name
    assert trends.trend(np.array(shares), cyclic=True) == "seasonal"


def test_a_position_is_named_only_if_it_is_steady():
    rng = np.random.default_rng(0)
    corner = np.array([0.85, 0.02, 0.97, 0.1]) + rng.normal(0, 0.005, (20, 1))
    anywhere = np.tile(rng.uniform(0, 0.9, (20, 2)), 2) + np.array([0, 0, 0.1, 0.1])
    assert trends.position(corner) == "top right"
    assert trends.position(anywhere) is None
