import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sidelight.learn.fusion import ColourAttention, LateFusion
from sidelight.learn.portmanteau import estimator as portmanteau
from sidelight.learn.portmanteau.discriminant import Discriminant, Patches
from sidelight.learn.portmanteau.estimator import Portmanteau
from sidelight.learn.portmanteau.joint import class_frequencies, posteriors, tempered
from sidelight.learn.portmanteau.pyramid import pyramid_histogram
from sidelight.learn.portmanteau.sites import Sites
from sidelight.learn.svm import KernelSVM

ENCODERS = [
    Portmanteau(12),
    Portmanteau(12, softness=0),
    Portmanteau(12, joint="empirical"),
    LateFusion(),
    ColourAttention(4),
]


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


@pytest.mark.parametrize("encoder", ENCODERS, ids=repr)
def test_the_values_of_the_sites_add_up(encoder):
    X, y = planted(12)
    fitted = clone(encoder).set_params(pyramid="centre").fit(X, y)
    (histogram,) = fitted.transform(X[:1])
    slopes = np.random.default_rng(0).normal(size=len(histogram))
    values = fitted.site_values(X[0], slopes)
    assert values.shape == fitted.site_words(X[0]).shape
    assert values.sum() == pytest.approx(slopes @ histogram, abs=1e-4)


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
    encoder = Portmanteau(12, alpha=0.6, beta=200, softness=0, pyramid="centre")
    expected = encoder.fit_transform(X, y)
    monkeypatch.setattr(portmanteau, "_LARGEST_TABLE", 0)
    np.testing.assert_array_equal(encoder.fit_transform(X, y), expected)
    assert not len(encoder.table_)


@pytest.mark.parametrize("deep", [False, True])
def test_sites_that_share_a_compound_word_are_encoded_as_if_one_by_one(monkeypatch, deep):
    X, y = patched(24, 0) if deep else planted(16)
    encoder = Portmanteau(12, beta=2, softness=1).fit(X, y)
    expected = encoder.transform(X)
    monkeypatch.setattr(portmanteau, "_LARGEST_TABLE", 0)
    np.testing.assert_allclose(encoder.transform(X), expected, atol=1e-5)


def test_the_search_turns_away_from_a_cue_that_is_noise():
    X, y = planted(120, strength=0.05)
    rng = np.random.default_rng(0)
    X = [(rng.integers(400, size=3).repeat(40), x["shape"] * 10 + x["colour"]) for x in X]
    encoder = Portmanteau(16, beta=2, softness=0).fit(X, y)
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
        ({"softness": -1}, {}, "softness"),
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


def patched(count, seed, classes=6, noise=1.0):
    """The first 8 of 40 patches show the class faintly, and the embedding shows it well."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % classes
    looks = np.random.default_rng(99).normal(size=(classes, 24))
    descriptors = rng.normal(0, 1.5, (count, 40, 24))
    descriptors[:, :8] += looks[labels, None]
    embeddings = looks[labels] + rng.normal(0, noise, (count, 24))
    pairs = zip(descriptors, embeddings, strict=True)
    return [{"deep": Patches(*pair, np.arange(40))} for pair in pairs], labels


@pytest.mark.parametrize("encoder", [Portmanteau(30), LateFusion()], ids=repr)
def test_deep_words_classify_and_their_values_lie_on_the_subject(encoder):
    (X, y), (new, truth) = patched(60, 0), patched(60, 1)
    fitted = clone(encoder).fit(X, y)
    svm = KernelSVM(C=10).fit(fitted.transform(X), y)
    encoded = type(encoder).from_arrays(fitted.to_arrays()).transform(new)
    assert svm.score(encoded, truth) > 0.95
    values = sum(
        fitted.site_values(image, svm.slopes(row, label))[0]
        for image, row, label in zip(new, encoded, truth, strict=True)
    )
    assert values[:8].min() > values[8:].max()


def test_with_few_classes_a_background_that_leans_a_little_adds_little():
    X, y = patched(60, 0, classes=3, noise=0.3)
    for image in X:  # as in a backbone, every patch takes something from the whole image
        image["deep"].descriptors[:8] += 2 * image["deep"].embedding
        image["deep"].descriptors[8:] += image["deep"].embedding
    encoder = Portmanteau(softness=1).fit(X, y)
    encoded = encoder.transform(X)
    svm, values = KernelSVM(width=3, C=100).fit(encoded, y), 0
    for image, row, label in zip(X, encoded, y, strict=True):
        slopes = svm.slopes(row, label)
        values += encoder.site_values(image, slopes - slopes @ svm.mean_)[0]
    assert values[:8].sum() > 0.5 * values.sum()


def test_soft_words_keep_apart_more_classes_than_there_are_words():
    train, test = patched(160, 0, 20, 0.5), patched(100, 1, 20, 0.5)
    soft, hard = (accuracy(Portmanteau(8, softness=s), train, test) for s in ("auto", 0))
    assert soft > max(0.85, hard + 0.1)


def test_validation_does_not_see_the_discriminants_own_images():
    X, y = patched(60, 0, 2)
    shuffled = np.random.default_rng(0).permutation(y)
    _, held_out, scores = Portmanteau(8).fit(X, shuffled).validation_
    assert np.mean(scores.argmax(axis=1) == shuffled[held_out]) < 0.75


def test_weights_decide_the_discriminant():
    (X, y), (new, truth) = patched(80, 0, 2), patched(40, 1, 2)
    weights = np.where(np.arange(80) < 24, 1, 0.01)
    summaries = np.array([image["deep"].summary() for image in X])
    fitted = Discriminant.fit(summaries, np.where(weights < 1, 1 - y, y), weights, None, 0)
    assert np.mean([fitted.evidence(x["deep"]).whole.argmax() for x in new] == truth) > 0.9
