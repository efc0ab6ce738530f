import numpy as np
import pytest
from scipy import sparse
from scipy.special import rel_entr
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from sidelight.learn.portmanteau.ditc import DITC, closest_clusters, cluster_words


@parametrize_with_checks([DITC(3)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("words", "classes", "clusters"), [(900, 6, 40), (300, 50, 7), (5, 30, 4), (12, 3, 12)]
)
def test_loss_is_the_papers_and_never_rises_and_no_cluster_is_empty(words, classes, clusters):
    rng = np.random.default_rng(0)
    posteriors = rng.dirichlet(np.full(classes, 0.2), words).astype(np.float32)
    priors = rng.dirichlet(np.ones(words))
    found = cluster_words(posteriors, priors, clusters, rng, tolerance=0)
    assert np.all(np.diff(found.losses) <= 1e-7)
    assert set(found.labels) == set(range(clusters))
    divergences = rel_entr(posteriors, found.distributions[found.labels]).sum(axis=1)
    assert found.losses[-1] == pytest.approx(priors @ divergences, abs=1e-5)


def test_closest_cluster_has_the_least_divergence():
    rng = np.random.default_rng(0)
    posteriors = rng.dirichlet(np.ones(7), 1200).astype(np.float32)
    distributions = rng.dirichlet(np.ones(7), 20)
    expected = rel_entr(posteriors[:, None], distributions).sum(axis=2).argmin(axis=1)
    np.testing.assert_array_equal(closest_clusters(posteriors, distributions)[0], expected)


def test_identical_words_still_fill_every_cluster():
    assert set(DITC(5).fit(np.ones((4, 20)), [0, 0, 1, 1]).labels_) == set(range(5))


def test_unseen_words_join_the_neutral_cluster_and_counts_are_kept():
    ditc = DITC(3).fit(sparse.csr_array([[90, 0, 50, 0], [0, 90, 50, 0]]), ["a", "b"])
    assert ditc.labels_[3] == ditc.labels_[2]
    merged = ditc.transform(sparse.csr_array([[1, 2, 3, 4]]))
    assert sorted(merged.toarray()[0]) == [1, 2, 7]


def test_text_in_a_grid_search():
    rng = np.random.default_rng(0)
    topics = ["goal match team the and".split(), "oven flour salt the and".split()]  # noqa: SIM905
    labels = np.arange(30) % 2
    texts = [" ".join(rng.choice(topics[label], 12)) for label in labels]
    pipeline = make_pipeline(CountVectorizer(), DITC(), MultinomialNB())
    search = GridSearchCV(pipeline, {"ditc__n_clusters": [1, 3]}, cv=3).fit(texts, labels)
    assert search.best_params_ == {"ditc__n_clusters": 3}
    assert search.best_score_ == 1
