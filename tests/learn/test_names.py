import numpy as np

from sidelight.learn.names import choose_name


def regions(alone, surrounded=None):
    return np.tile([alone, surrounded or alone], (4, 1, 1)).astype(float)


def test_a_name_that_fits_everything_loses_to_one_that_sets_the_pattern_apart():
    assert choose_name(regions([-1, -2]), regions([-1, -9])) == 1


def test_a_name_that_only_misfits_less_than_elsewhere_loses():
    assert choose_name(regions([-2, -9]), regions([-6, -19])) == 0


def test_the_surroundings_settle_what_a_blur_is():
    assert choose_name(regions([-3, -4], [-11, -2]), regions([-10, -10])) == 1


def test_there_is_no_name_when_none_fits_or_none_sets_the_pattern_apart():
    assert choose_name(regions([-9, -8]), regions([-20, -20])) is None
    assert choose_name(regions([0, -12]), regions([-1, -12])) is None
    assert choose_name(regions([0, 0])[:0], regions([-9, -9])) is None
