"""The sample of a large collection keeps what a test needs."""

import numpy as np

from sidelight.learn.scan.bounding import most_telling

N = 6000


def drawn(groups, units=None, controls=None, limit=600):
    rng = np.random.default_rng(0)
    order = rng.permutation(N)
    units = np.arange(N) if units is None else units
    controls = np.zeros(N, int) if controls is None else controls
    rows = order[most_telling(groups[order] * 1, units[order], controls[order], limit, rng)]
    assert len(set(rows)) == limit
    return rows


def test_a_small_group_is_taken_whole_and_the_others_evenly():
    groups = np.searchsorted([100, 1000], np.arange(N), "right")
    rows = drawn(groups)
    assert np.bincount(groups[rows]).tolist() == [100, 250, 250]
    assert 3000 < np.median(rows[groups[rows] == 2]) < 4000


def test_pairs_stay_together_and_do_not_crowd_out_the_other_images():
    index = np.arange(N)
    paired = index < N // 2
    for key in ("units", "controls"):
        rows = drawn(index % 2, **{key: np.where(paired, index // 2, N + index * (key == "units"))})
        assert 250 < paired[rows].sum() < 350
        assert np.count_nonzero(np.bincount(rows[paired[rows]] // 2) == 1) <= 1


def test_every_unit_gives_an_image_before_any_gives_two():
    units = np.minimum(np.arange(N) // 4, 299)
    assert set(np.bincount(units[drawn(units % 2, units)])) == {2}
