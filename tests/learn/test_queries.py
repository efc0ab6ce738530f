from dataclasses import replace

import numpy as np
import pytest

from sidelight.learn.queries.expansion import expand
from sidelight.learn.queries.pool import Pool, unit
from sidelight.learn.queries.recurring import recurring
from sidelight.learn.queries.teaching import (
    best_threshold,
    consistent_labels,
    f1,
    teach,
    threshold_after,
)
from sidelight.learn.scan.detectors import detect
from sidelight.learn.scan.view import View

IMAGES, REGIONS, WIDTH = 200, 5, 48


def planted(count):
    """Noise, with one kind of region at index 2 in the first `count` images; and one more of it."""
    rng = np.random.default_rng(count)
    vectors, kind = rng.normal(size=(IMAGES, REGIONS, WIDTH)), rng.normal(size=WIDTH)
    vectors[:count, 2] = 2 * kind + 0.6 * vectors[:count, 2]
    boxes = np.tile([0, 0, 0.5, 0.5], (IMAGES, REGIONS, 1))
    view = View("cue.deep", "region", vectors.astype("f4"), boxes, np.full(boxes.shape[:2], 0.25))
    return Pool.of(view, rng.permutation(IMAGES)), 2 * kind + 0.6 * rng.normal(size=WIDTH)


@pytest.mark.parametrize("count", [5, 23, 90])
def test_one_example_grows_into_its_whole_kind_however_many_there_are(count):
    pool, example = planted(count)
    (found,) = detect([expand(pool, pool.space.embed(example))], pool.view)
    assert np.flatnonzero(found.present).tolist() == list(range(count))


def test_a_few_near_copies_of_the_example_do_not_end_its_list():
    pool, example = planted(60)
    vectors = pool.view.vectors.copy()
    vectors[:4, 2] = example + 0.1 * vectors[:4, 0]
    pool = Pool.of(replace(pool.view, vectors=vectors), pool.rows)
    (found,) = detect([expand(pool, pool.space.embed(example))], pool.view)
    assert np.flatnonzero(found.present).tolist() == list(range(60))


def test_a_rare_kind_that_recurs_is_proposed_beside_a_common_one_and_each_only_once():
    rng = np.random.default_rng(0)
    vectors, kinds = rng.normal(size=(IMAGES, REGIONS, WIDTH)), rng.normal(size=(3, WIDTH))
    vectors[:120, 1] = 3 * kinds[0] + vectors[:120, 1]
    vectors[150:158, 3] = 3 * kinds[1] + vectors[150:158, 3]
    vectors[199] = kinds[2]  # often, but in one image
    likeness = recurring(unit(vectors), 2) @ unit(kinds).T
    assert (likeness > 0.9).tolist() == [[True, False, False], [False, True, False]]
    assert len(recurring(unit(vectors[:1, :1]), 5)) == 1


def test_labels_of_whole_images_teach_the_region():
    pool, _ = planted(30)
    detector = teach(pool, pool.rows < 30, np.ones(IMAGES), unit(pool.vectors.mean(axis=1)))
    (found,) = detect([detector], pool.view)
    assert np.flatnonzero(found.present).tolist() == list(range(30))
    assert (found.regions[:30] == 2).all()


@pytest.mark.parametrize(("members", "others"), [((1.5, 10), (-3, 0.5)), ((7.5, 10), (0, 6.5))])
def test_a_teachers_scores_are_cut_where_the_neighbours_agree(members, others):
    rng, truth = np.random.default_rng(0), np.arange(IMAGES) < 30
    leads = np.where(truth, rng.uniform(*members, IMAGES), rng.uniform(*others, IMAGES))
    labels = consistent_labels(unit(planted(30)[0].view.vectors[:, 2]), leads)
    assert f1(labels, truth) > 0.95


def test_a_thing_in_half_of_the_images_is_not_cut_down_to_its_best_look():
    vectors = planted(100)[0].view.vectors[:, 2] + 0.5 * planted(12)[0].view.vectors[:, 2]
    leads = np.repeat([5.0, 1, -5], [12, 88, 100])
    assert f1(consistent_labels(unit(vectors), leads), np.arange(IMAGES) < 100) > 0.95


def test_one_image_that_stands_alone_is_not_joined_by_a_kind_that_scores_low():
    leads = np.where(np.arange(IMAGES) < 30, -3.0, -8.0)
    leads[-1] = 9
    labels = consistent_labels(unit(planted(30)[0].view.vectors[:, 2]), leads)
    assert np.flatnonzero(labels).tolist() == [IMAGES - 1]


def test_thresholds_never_part_equal_scores():
    scores = np.array([3.0, 2, 2, 1, np.nan])
    assert [threshold_after(scores, rank) for rank in (1, 2, 3)] == [2.5, 1.5, 1.5]
    assert threshold_after(scores, 99) < 1
    assert best_threshold(scores[:4], np.array([1, 1, 0, 0], bool), np.ones(4)) == 1.5
    assert best_threshold(scores[:4], np.array([1, 1, 0, 0], bool), np.array([1, 1, 9, 1])) == 2.5
