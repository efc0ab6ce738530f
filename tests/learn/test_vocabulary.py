import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sidelight.learn.portmanteau.vocabulary import Vocabulary


def distances(vocabulary, descriptors):
    return cdist((descriptors - vocabulary.mean) @ vocabulary.axes, vocabulary.centres)


@pytest.mark.parametrize(("words", "agreement"), [(1, 1), (200, 0.999), (1000, 0.97)])
def test_search_agrees_with_brute_force(words, agreement):
    descriptors = np.random.default_rng(0).normal(size=(12_000, 6)).astype(np.float32)
    vocabulary = Vocabulary.fit(descriptors[:10_000], words)
    assert len(vocabulary) == words
    found = vocabulary.assign(descriptors[10_000:])
    assert np.mean(found == distances(vocabulary, descriptors[10_000:]).argmin(1)) >= agreement


def test_joined_cues_count_equally_whatever_their_scale():
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]).repeat(100, axis=0)
    descriptors = (corners + np.random.default_rng(0).normal(0, 0.02, (400, 2))) * (1000, 1)
    words = Vocabulary.fit(descriptors, 4, blocks=[1, 1]).assign(descriptors).reshape(4, 100)
    assert sorted(np.unique(row).tolist() for row in words) == [[0], [1], [2], [3]]


def test_identical_descriptors_make_one_word():
    assert len(Vocabulary.fit(np.ones((3000, 5)), 300)) == 1


def test_a_damaged_shortlist_is_refused():
    arrays = Vocabulary.fit(np.eye(4), 3).to_arrays()
    with pytest.raises(ValueError, match="shortlist"):
        Vocabulary.from_arrays(arrays | {"shortlists": arrays["shortlists"] + 1})
