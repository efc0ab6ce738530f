import numpy as np
import pytest
from sklearn.metrics import adjusted_mutual_info_score

from sidelight.learn.scan.association import holm, same_groups, tangles


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_holm_steps_down_and_never_reverses_the_order():
    np.testing.assert_allclose(holm([0.04, 0.01, 0.03, 0.9]), [0.09, 0.04, 0.09, 0.9])


def test_keys_are_the_same_only_if_values_and_gaps_line_up():
    codes = np.array([0, 0, 1, -1])
    assert same_groups(codes, np.array([1, 1, 0, -1]))
    assert not same_groups(codes, np.array([0, 1, 2, -1]))
    assert not same_groups(codes, np.array([0, 0, -1, 1]))


def test_a_tangle_is_as_strong_as_the_adjusted_mutual_information(rng):
    label = rng.integers(0, 3, 400)
    camera = np.where(rng.random(400) < 0.6, label, rng.integers(0, 5, 400))
    ((i, j, strength),) = tangles([label, rng.integers(0, 4, 400), camera], np.arange(400), rng)
    assert (i, j) == (0, 2)
    expected = adjusted_mutual_info_score(label, camera, average_method="min")
    assert strength == pytest.approx(expected, abs=0.005)


def test_a_key_that_decides_another_has_strength_one_and_gaps_are_left_out(rng):
    patient = np.repeat(np.arange(30), 4)
    site = np.where(rng.random(120) < 0.2, -1, patient % 2)
    assert tangles([patient, site], np.arange(120), rng) == [(0, 1, pytest.approx(1))]


def test_many_values_and_few_images_are_not_tangled_by_chance(rng):
    alarms = sum(
        bool(tangles([rng.integers(0, k, 24) for k in (2, 3, 8, 24)], np.arange(24), rng))
        for _ in range(60)
    )
    assert alarms <= 6


def test_a_unit_counts_once():
    units = np.repeat(np.arange(6), 40)
    keys = [np.array([0, 0, 0, 1, 1, 1])[units], np.array([0, 0, 0, 0, 1, 1])[units]]
    assert tangles(keys, np.arange(240), np.random.default_rng(0))
    assert not tangles(keys, units, np.random.default_rng(0))
