import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sidelight.learn.fusion import ColourAttention, LateFusion
from sidelight.learn.portmanteau import estimator as portmanteau
from sidelight.learn.portmanteau.estimator import Portmanteau
from sidelight.learn.portmanteau.joint import class_frequencies, posteriors, tempered
from sidelight.learn.portmanteau.pyramid import pyramid_histogram
from sidelight.learn.portmanteau.sites import Sites
from sidelight.learn.portmanteau.word_classifier import WordClassifier
from sidelight.learn.portmanteau.word_encoder import Validation
from sidelight.learn.svm import KernelSVM

ENCODERS = [Portmanteau(12), Portmanteau(12, joint="empirical"), LateFusion(), ColourAttention(4)]


def planted(count, seed=0, strength=0.4, sites=120):
    """Four classes: one cue tells odd from even, and the other the first two from the last."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 4

    def cue(word):
        return np.where(rng.random(sites) < strength, word, rng.integers(2, 10, sites))

    return [
        {"shape": cue(label % 2), "colour": cue(label // 2), "position": rng.random((sites, 2))}
        for label in labels
    ], labels


def accuracy(encoder, train, test):
    return make_pipeline(clone(encoder), KernelSVM(C=10)).fit(*train).score(*test)


@pytest.mark.parametrize("encoder", ENCODERS, ids=repr)
def test_both_cues_are_used_and_the_fit_survives_saving(encoder):
    (X, y), test = planted(24), planted(40, seed=1)
    assert accuracy(encoder, (X, y), test) == 1
    fitted = clone(encoder).fit(X, y)
    histograms = fitted.transform(X)
    assert histograms.shape[1] == len(fitted.get_feature_names_out())
    assert histograms[0, fitted.site_words(X[0])].min() > 0
    for copy in (
        type(encoder).from_arrays(fitted.to_arrays()),
        pickle.loads(pickle.dumps(fitted)),
        clone(encoder).set_params(n_jobs=2).fit(X, y),
    ):
        np.testing.assert_array_equal(copy.transform(X), histograms)


def test_only_compound_words_tell_red_circles_from_red_squares():
    def images(seed):
        rng = np.random.default_rng(seed)
        shapes = [rng.permutation(100) % 2 for _ in range(60)]
        return [(s, s ^ (n % 2)) for n, s in enumerate(shapes)], np.arange(60) % 2

    assert accuracy(Portmanteau(4, joint="empirical"), images(0), images(1)) == 1
    assert accuracy(LateFusion(), images(0), images(1)) == 0.5


def test_posteriors_follow_the_posters_equation():
    X, y = planted(12)
    images = [Sites(np.stack([x["shape"], x["colour"]]), x["position"]) for x in X]
    shape, colour = class_frequencies(images, y, (10, 10), "none")
    assert shape[1, 1] > 3 * shape[1, 0]
    alpha, beta = 0.7, 3
    expected = (shape[:, None] ** alpha * colour[None] ** (1 - alpha)) ** beta
    factors = tempered([shape, colour], [alpha * beta, (1 - alpha) * beta])
    found = posteriors(factors, np.indices((10, 10)).reshape(2, -1)).reshape(10, 10, 4)
    np.testing.assert_allclose(found, expected / expected.sum(2, keepdims=True), rtol=1e-4)


def test_words_are_the_same_with_and_without_the_product_table(monkeypatch):
    X, y = planted(16)
    encoder = Portmanteau(12, alpha=0.6, beta=200, pyramid="centre")
    expected = encoder.fit_transform(X, y)
    monkeypatch.setattr(portmanteau, "_LARGEST_TABLE", 0)
    np.testing.assert_array_equal(encoder.fit_transform(X, y), expected)
    assert not len(encoder.table_)


def test_the_search_turns_away_from_a_cue_that_is_noise():
    X, y = planted(120, strength=0.05)
    rng = np.random.default_rng(0)
    X = [(rng.integers(400, size=3).repeat(40), x["shape"] * 10 + x["colour"]) for x in X]
    encoder = Portmanteau(16, beta=2).fit(X, y)
    assert encoder.alpha_[0] < 0.4
    assert encoder.trials_[encoder.setting_] == max(encoder.trials_.values())
    assert not set(encoder.validation_.fitted) & set(encoder.validation_.held_out)


def test_the_search_finds_the_pyramid_that_the_classes_need():
    rng = np.random.default_rng(0)
    y = np.arange(30) % 2
    places = rng.random((30, 100, 2))
    X = [
        {"cue": (p[:, 0] > 0.5).astype(int) ^ label, "position": p}
        for p, label in zip(places, y, strict=True)
    ]
    assert LateFusion().fit(X, y).pyramid_ == "quadrants"


def test_pyramid_cells():
    words, positions = np.array([0, 1, 1]), np.array([[0.45, 0.45], [0.2, 0.4], [0.9, 0.9]])
    centre = pyramid_histogram(words, 2, positions, "centre").reshape(3, 2)
    np.testing.assert_allclose(centre, [[1 / 3, 2 / 3], [0.5, 0.5], [1, 0]])
    quadrants = pyramid_histogram(words, 2, positions, "quadrants").reshape(5, 2)
    np.testing.assert_allclose(quadrants[1:], [[0.5, 0.5], [0, 0], [0, 0], [0, 1]])


def test_three_cues_of_raw_descriptors_in_a_grid_search():
    rng = np.random.default_rng(0)
    y = np.array(["a", "b", "c"] * 6)
    X = [
        tuple(rng.normal(2.0 * (label == cue), size=(30 + n, 3)) for cue in "abc")
        for n, label in enumerate(y)
    ]
    pipeline = make_pipeline(Portmanteau(vocabulary_size=(8, 6, 4)), KernelSVM(C=10))
    search = GridSearchCV(pipeline, {"portmanteau__n_words": [1, 9]}, cv=2).fit(X, y)
    assert search.best_params_ == {"portmanteau__n_words": 9}
    assert search.best_score_ == 1


def test_unseen_words_are_counted_and_lone_classes_are_allowed():
    X, y = planted(5)
    encoder = Portmanteau(6, pyramid="none").fit(X, y)
    unseen = X[0] | {"shape": X[0]["shape"] + 500}
    assert encoder.transform([unseen]).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("parameters", "change", "message"),
    [
        ({"alpha": 1.5}, {}, "alpha must be"),
        ({"beta": 0}, {}, "beta"),
        ({"n_words": 0}, {}, "n_words"),
        ({"pyramid": "3x3"}, {}, "pyramid must be"),
        ({"joint": "direct"}, {}, "joint must be"),
        ({"vocabulary_size": (1, 2, 3)}, {}, "one for each of the 2 cues"),
        ({}, {"shape": np.zeros(5, int)}, "one row for each site; image 3"),
        ({}, {"shape": np.full(120, -1)}, "'shape' of image 3 must hold words"),
        ({}, {"shape": np.full((120, 2), np.nan)}, "NaN"),
        ({}, {"position": np.full((120, 2), 30.0)}, "fractions"),
        ({}, {"other": np.zeros(120, int)}, "same cues"),
    ],
)
def test_bad_input_is_named(parameters, change, message):
    X, y = planted(8)
    X[3] |= change
    with pytest.raises(ValueError, match=message):
        Portmanteau(**parameters).fit(X, y)


@pytest.mark.parametrize("useful", ["words", "embeddings"])
def test_the_classifier_leans_on_whichever_part_does_well_on_held_out_images(useful):
    rng = np.random.default_rng(0)
    labels, held = np.arange(90) % 3, np.arange(90) >= 60
    clear, noise = np.eye(3)[labels] + rng.random((90, 3)), rng.random((90, 30))
    words, embeddings = (clear, noise) if useful == "words" else (noise, clear)
    scores = KernelSVM().fit(words[~held], labels[~held]).class_scores(words[held])
    validation = Validation(np.flatnonzero(~held), np.flatnonzero(held), scores)
    share = WordClassifier.fit(words, labels, embeddings, validation).share
    assert share >= 0.5 if useful == "words" else share == 0
