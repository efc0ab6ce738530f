import numpy as np
import pytest

from sidelight.learn.names import Chosen, Seen, choose_name, is_widespread
from sidelight.learn.sampling import spaced


def crops(*rows):
    return np.tile(rows, (4, 1)).astype(float)


def test_a_name_that_fits_everything_loses_to_one_that_sets_the_pattern_apart():
    assert choose_name(crops([-1, -2]), crops([-1, -9])) == Chosen(1)


def test_a_name_that_only_misfits_less_than_elsewhere_loses():
    assert choose_name(crops([-2, -9]), crops([-6, -19])) == Chosen(0)


def test_a_name_that_the_lookalikes_have_too_is_marked_as_shared():
    assert choose_name(crops([0, -12]), crops([-1, -12])) == Chosen(0, shared=True)


def test_a_name_must_hold_for_the_members_that_did_not_choose_it():
    choosers, checkers = [2, -3, -9], [-12, -3, -9]
    assert choose_name(crops(choosers, checkers), crops([-12] * 3)) == Chosen(1)


def test_the_name_that_is_true_of_all_the_members_beats_one_that_fits_most():
    narrow, general = [1, 1, 1, 1, 1, -11, -11, -11], [-2] * 8
    assert choose_name(np.transpose([narrow, general]), crops([-9, -9])) == Chosen(1)


def test_a_name_that_is_true_of_only_most_members_is_marked_as_partial():
    members = np.array([[1.0, -12]] * 5 + [[-12, 1]] * 3)
    assert choose_name(members, crops([-12, -12])) == Chosen(0, partial=True)
    assert choose_name(members, crops([1, -12])) is None


def test_a_true_name_need_not_be_any_members_best():
    scenes = np.where(np.eye(8), 0, -12)
    assert choose_name(np.c_[scenes, [-3] * 8], crops([-12] * 9)) == Chosen(8)


def test_a_prior_wins_a_close_contest_but_is_no_evidence():
    assert choose_name(crops([0, -1]), crops([-9, -9]), np.array([0, 2])) == Chosen(1)
    assert choose_name(crops([-8, -8]), crops([-12, -12]), np.array([0, 2])) is None


def test_members_with_nothing_in_common_get_no_name():
    assert choose_name(np.where(np.eye(8), 0.0, -12), crops([-12] * 8)) is None


def test_there_is_no_name_when_none_fits_or_none_can_be_checked():
    assert choose_name(crops([-11, -10]), crops([-16, -16])) is None
    assert choose_name(crops([0, 0])[:1], crops([-9, -9])) is None


FLOWER, YELLOW, DAISY = 0, 1, 3
FAMILIES = [(FLOWER, [[3], [4], [5]]), (FLOWER, [[1], [2]])]


@pytest.mark.parametrize(
    ("fits", "title"),
    [
        ([-5, -3, -9, 1, -4, -4], DAISY),
        ([-5, -3, -9, 1, 0.7, 0.7], YELLOW),
        ([-5, -3, -3, 1, 0.7, 0.7], FLOWER),
    ],
)
def test_a_kind_that_cannot_be_told_from_its_relatives_gives_way_to_what_is_sure(fits, title):
    assert choose_name(crops(fits), crops([-12] * 6), 0, FAMILIES) == Chosen(title)


def test_a_broader_name_is_hedged_if_the_lookalikes_have_it():
    members, lookalikes = crops([-5, -3, -3, 1, 0.7, 0.7]), crops([-5, -3, -3, -9, -9, -9])
    assert choose_name(members, lookalikes, 0, FAMILIES) == Chosen(FLOWER, shared=True)


def test_a_sure_name_beats_an_unsure_one_whose_broader_name_sets_nothing_apart():
    members, lookalikes = crops([-5, 1, 0.9, 0.9, 0]), crops([-5, -9, -9, -9, -9])
    assert choose_name(members, lookalikes, 0, [(0, [[1], [2], [3]])]) == Chosen(4)


def test_two_names_of_one_kind_are_not_rivals():
    members, lookalikes = crops([-5, 1, 0.9, 0.9, -4]), crops([-12] * 5)
    assert choose_name(members, lookalikes, 0, [(0, [[1, 2, 3], [4]])]) == Chosen(1)
    assert choose_name(members, lookalikes, 0, [(0, [[1], [2], [3], [4]])]) == Chosen(0)


def test_a_name_with_too_small_a_lead_is_ruled_out():
    members, lookalikes = crops([0, -4]), crops([-3, -11])
    assert choose_name(members, lookalikes) == Chosen(0)
    assert choose_name(members, lookalikes, least_lead=5) == Chosen(1)
    assert choose_name(members, lookalikes, least_lead=9) is None


def test_a_name_is_widespread_if_many_images_outside_the_pattern_have_it():
    def sample(first, last, fits):
        rows = np.linspace(first, last - 1, len(fits)).astype(int)
        return Seen(rows, np.c_[fits]), np.isin(np.arange(500), range(first, last))

    own = sample(0, 40, [0, 0, -1, -1])
    assert is_widespread(0, own, [own, sample(100, 300, [0, 0, -9, -9])])
    assert not is_widespread(0, own, [own, sample(100, 300, [0, -9, -9, -9])])
    assert not is_widespread(0, own, [own, sample(100, 110, [0, 0, 0, 0])])
    assert not is_widespread(0, own, [own, sample(0, 300, [0, 0] + [-9] * 10)])


def test_spaced_entries_cover_their_share_and_never_repeat():
    assert spaced(np.arange(100), 3, 0.5).tolist() == [0, 24, 49]
    assert spaced(np.arange(4), 3, 0.1).tolist() == [0, 1, 2]
    assert spaced(np.arange(2), 5).tolist() == [0, 1]
    assert not len(spaced(np.arange(0), 5))
