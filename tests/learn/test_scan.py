"""The scan's parts, on small arrays whose answer is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, chi2_contingency

from sidelight.learn.codes import combine, join, partition, turns
from sidelight.learn.scan.candidates import cut_points, modes, single_ranking, tail
from sidelight.learn.scan.design import Design
from sidelight.learn.scan.detectors import Ball, Detection, detect
from sidelight.learn.scan.neighbourhoods import Effort, search
from sidelight.learn.scan.overall import add_overall
from sidelight.learn.scan.permutation import evidence, scan
from sidelight.learn.scan.view import View


def serial(function, inputs, shared):
    return (function(shared, value) for value in inputs)


def plan(groups, units=None, controls=None):
    groups = np.asarray(groups)
    units = np.arange(len(groups)) if units is None else np.asarray(units)
    controls = np.zeros_like(groups) if controls is None else np.asarray(controls)
    return Design.plan(groups, units, controls, groups.max() + 1)


def ranking(scores, penalty=0.0):
    detection = Detection(None, None, scores, np.zeros(len(scores), np.uint8))
    return single_ranking(detection, np.arange(len(scores)), penalty)


def view_of(vectors, scale="region"):
    boxes = np.zeros((*vectors.shape[:2], 4))
    return View("cue", scale, vectors, boxes, np.full(vectors.shape[:2], 0.1))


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
    view = View.of_images("cue", "measure", np.r_[np.full(50, 0.02), np.zeros(50)][:, None])
    assert not tail(view, np.arange(100), 0, 1, 0.05, 0.0).cuts.any()
    assert tail(view, np.arange(100), 0, 1, 0.01, 0.0).cuts.max() == 50


def test_a_common_value_in_mid_range_is_a_candidate():
    values = np.r_[np.linspace(-2, -0.1, 30), np.zeros(12), np.linspace(0.1, 2, 30)]
    source = view_of(values[:, None, None].astype(np.float16), "measure")
    (found,) = modes(source, np.arange(72), np.array([0.05]), 0.0)
    seen = detect([found.detector(0, 12)], source)[0].present
    assert np.flatnonzero(seen).tolist() == sorted(found.members[0, :12]) == list(range(30, 42))


@pytest.mark.parametrize("scale", ["spot", "region"])
def test_the_search_ranks_a_rare_clump_first_and_its_detector_finds_it_again(scale):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(400, 6, 48))
    vectors[:18, 2] = 0.5 * vectors[:18, 2] + 1.3 * rng.normal(size=48)
    rows, source = rng.permutation(400), view_of(vectors, scale)
    effort = Effort(seeds=400, dimensions=48, damping=0.1, unit=scale == "spot", penalty=0)
    narrow, *_, broad = search(source, rows, np.arange(400), None, effort, rng, serial)

    assert sorted(rows[narrow.members[0, :18]]) == list(range(18))
    assert 18 in narrow.cuts[0]
    assert broad.members.shape[1] == 400
    taken = np.zeros((400, 6), bool)
    (seen,) = detect([narrow.detector(0, 18)], source, taken)
    assert np.flatnonzero(seen.present).tolist() == list(range(18))
    assert np.argwhere(taken).tolist() == [[image, 2] for image in range(18)]


def test_no_list_is_so_loose_that_unrelated_images_would_match():
    rng = np.random.default_rng(0)
    vectors = np.zeros((200, 1, 48))
    vectors[:, 0, :40] = rng.normal(size=(200, 40))
    effort = Effort(seeds=64, dimensions=48, damping=10, unit=True, penalty=0)
    *_, broad = search(
        view_of(vectors, "scene"), np.arange(200), np.arange(200), None, effort, rng, serial
    )
    longest = [broad.detector(i, cuts.max()) for i, cuts in enumerate(broad.cuts) if cuts.any()]
    foreign = view_of(np.eye(48)[None, 40:] * 9, "scene")
    assert longest and not any(one.present.any() for one in detect(longest, foreign))


def test_the_largest_clear_region_is_shown():
    vectors = np.array([[[0.0], [0.3], [0.95], [0.1]]])
    areas = np.array([[0.001, 0.2, 0.6, 1.0]])
    source = View("cue", "region", vectors, np.zeros((1, 4, 4)), areas)
    assert detect([Ball.around("cue", np.zeros(1), np.ones(1))], source)[0].regions.item() == 1


def overall_p_value(vectors, design, rng):
    outcome = scan([ranking(rng.random(len(vectors)))], design, rng, serial, permutations=199)
    joint, statistic = add_overall(outcome, vectors - vectors.mean(axis=0), design)
    return joint.p_values(statistic), joint.p_values(joint.maxima[0])


def test_the_overall_test_finds_a_faint_shift_in_every_dimension():
    rng, groups = np.random.default_rng(0), np.arange(200) % 2
    vectors = rng.normal(size=(200, 60)) + 0.2 * groups[:, None]
    assert overall_p_value(vectors, plan(groups), rng)[0] <= 0.01


def test_the_overall_test_and_the_scan_share_one_level():
    rng, design = np.random.default_rng(0), plan(np.arange(90) % 3)
    scales = 1 / np.arange(1, 21)
    p = np.array(
        [overall_p_value(rng.normal(size=(90, 20)) * scales, design, rng) for _ in range(300)]
    )
    assert 0 < (p[:, 0] <= 0.05).sum() < 15
    assert binomtest((p[:, 1] <= 0.05).sum(), 300, 0.05, "greater").pvalue > 0.01


def test_a_trace_that_every_copy_shares_is_no_overall_difference():
    rng, groups = np.random.default_rng(0), np.arange(200) % 2
    vectors = np.repeat(rng.normal(size=(100, 60)), 2, axis=0) + 0.01 * groups[:, None]
    assert overall_p_value(vectors, plan(groups, np.arange(200) // 2), rng)[0] > 0.5
