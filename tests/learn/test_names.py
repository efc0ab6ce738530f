import numpy as np

from sidelight.learn.names import Chosen, choose_name
from sidelight.learn.sampling import spaced


def crops(*rows):
    return np.tile(rows, (4, 1)).astype(float)


def test_a_name_that_fits_everything_loses_to_one_that_sets_the_pattern_apart():
    assert choose_name(crops([-1, -2]), crops([-1, -9])) == Chosen(1, False)


def test_a_name_that_only_misfits_less_than_elsewhere_loses():
    assert choose_name(crops([-2, -9]), crops([-6, -19])) == Chosen(0, False)


def test_a_name_that_the_lookalikes_have_too_is_marked_as_shared():
    assert choose_name(crops([0, -12]), crops([-1, -12])) == Chosen(0, True)


def test_a_name_must_hold_for_the_members_that_did_not_choose_it():
    choosers, checkers = [2, -3, -9], [-9, -3, -9]
    assert choose_name(crops(choosers, checkers), crops([-12] * 3)) == Chosen(1, False)
    assert choose_name(crops([2, -9, -9, -12], [-12, -9, -9, 2]), crops([-12] * 4)) is None


def test_the_name_that_is_true_of_all_the_members_beats_one_that_fits_most():
    species, colour = [1, 1, 1, 1, 1, 1, -6, -6], [-1] * 8
    assert choose_name(np.transpose([species, colour]), crops([-9, -9])) == Chosen(1, False)


def test_there_is_no_name_when_none_fits_or_none_can_be_checked():
    assert choose_name(crops([-9, -8]), crops([-20, -20])) is None
    assert choose_name(crops([0, 0])[:1], crops([-9, -9])) is None


def test_spaced_entries_cover_their_share_and_never_repeat():
    assert spaced(np.arange(100), 3, 0.5).tolist() == [0, 24, 49]
    assert spaced(np.arange(4), 3, 0.1).tolist() == [0, 1, 2]
    assert spaced(np.arange(2), 5).tolist() == [0, 1]
    assert not len(spaced(np.arange(0), 5))
