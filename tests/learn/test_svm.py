import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from sidelight.learn.folds import balanced_sample, stratified_folds
from sidelight.learn.kernels import chi2_distances
from sidelight.learn.metrics import mean_reciprocal_rank, score_classes
from sidelight.learn.svm import KernelSVM


def histograms(n, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % 3
    return rng.gamma(1 + 3 * (np.arange(9) % 3 == labels[:, None])), labels


@parametrize_with_checks(
    [KernelSVM(), KernelSVM("linear"), KernelSVM("rbf", max_exact=100)],
    expected_failed_checks=lambda svm: {
        "check_sample_weight_equivalence_on_dense_data": "repeated rows change the folds and width"
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("width", [1, 8, 3001])
def test_chi2_agrees_with_scikit_learn(width):
    rng = np.random.default_rng(0)
    a, b = rng.poisson(0.7, (50, width)) / width, rng.poisson(0.7, (45, width)) / width
    np.testing.assert_allclose(chi2_distances(a, b), -additive_chi2_kernel(a, b), atol=1e-5)
    np.testing.assert_allclose(chi2_distances(a), -additive_chi2_kernel(a), atol=1e-5)


def test_the_fit_minimises_the_weighted_squared_hinge():
    X, y = histograms(200)
    weights = np.random.default_rng(0).choice([0, 0.1, 3], 200)
    svm = KernelSVM("linear", C=2.0).fit(X, y, sample_weight=weights)
    scaled = (X - svm.mean_) / np.sqrt(svm.scale_)
    peer = LinearSVC(C=2.0, tol=1e-8, intercept_scaling=100).fit(scaled, y, weights)
    np.testing.assert_allclose(svm.class_scores(X), peer.decision_function(scaled), atol=0.05)


def test_weights_act_on_landmarks_too():
    X, y = histograms(600)
    weights = np.where(np.arange(600) < 200, 1, 0.01)
    svm = KernelSVM(max_exact=60).fit(X, np.where(weights < 1, (y + 1) % 3, y), None, weights)
    assert svm.score(X, y) > 0.9


@pytest.mark.parametrize("kernel", ["chi2", "rbf", "linear"])
def test_slopes_split_the_score_among_the_features(kernel):
    X, y = histograms(90)
    svm, x = KernelSVM(kernel).fit(X, y), X[1].astype(np.float32)
    parts = svm.slopes(x, 1) * (x - svm.mean_)
    score, usual = svm.class_scores([x, svm.mean_])[:, 1]
    assert parts.sum() == pytest.approx(score - usual, abs=1e-3)
    assert parts.argmax() % 3 == 1


def test_a_large_collection_is_fitted_on_landmarks_with_little_loss():
    X, y = histograms(900)
    test = histograms(600, seed=1)
    svm = KernelSVM(max_exact=200).fit(X, y)
    assert len(svm.basis_) <= 100
    assert svm.score(*test) > KernelSVM().fit(X, y).score(*test) - 0.02


def test_landmarks_give_ridge_regression_and_rows_are_read_in_batches(monkeypatch):
    monkeypatch.setattr("sidelight.learn.svm._BATCH", 50)
    X, y = histograms(300)
    weights, asked = np.random.default_rng(0).uniform(0.1, 3, 300), []

    def read(rows):
        asked.append(len(rows))
        return X[rows].astype(np.float32)

    svm = KernelSVM("linear", C=2.0, max_exact=60).fit_rows(read, y, None, weights)
    assert asked == [30] + [50] * 6
    scaled = (X - svm.mean_) / np.sqrt(svm.scale_)
    peer = RidgeClassifier(0.5 / 2.0).fit(scaled, y, weights)
    np.testing.assert_allclose(svm.class_scores(X), peer.decision_function(scaled), atol=0.01)


def test_validation_scores_are_held_out():
    rng = np.random.default_rng(0)
    X, y = rng.random((200, 50)), np.arange(200) % 2
    svm = KernelSVM().fit(X, y)
    assert svm.score(X, y) > 0.9
    assert np.mean(svm.validation_scores_.argmax(axis=1) == y[svm.validation_]) < 0.62


@pytest.mark.parametrize("kernel", ["chi2", "rbf", "linear"])
def test_arrays_restore_the_scores(kernel):
    X, y = histograms(60)
    svm = KernelSVM(kernel).fit(X, y)
    restored = KernelSVM.from_arrays(svm.to_arrays())
    np.testing.assert_allclose(restored.class_scores(X), svm.class_scores(X), atol=1e-5)


def test_metrics_on_a_worked_example_with_an_absent_class():
    truth = np.array([0, 0, 0, 1])
    scores = np.array([[0.9, 0.1, 0], [0.8, 0.2, 0], [0.3, 0.7, 0], [0.4, 0.6, 0]])
    result = score_classes(truth, scores)
    assert result.accuracy == 0.75
    assert result.mean_class_accuracy == pytest.approx((2 / 3 + 1) / 2)
    assert result.map == pytest.approx(((1 + 1 + 3 / 4) / 3 + 1 / 2) / 2)
    assert mean_reciprocal_rank(truth, scores) == pytest.approx((2.5 / 3 + 1) / 2)
    weighted = mean_reciprocal_rank(truth, scores, np.array([1, 1, 2, 9]))
    assert weighted == pytest.approx((3 / 4 + 1) / 2)


def test_splits_spread_every_class():
    labels = np.repeat([0, 1, 2], [40, 8, 2])
    rng = np.random.default_rng(0)
    assert np.bincount(labels[balanced_sample(labels, 12, rng)]).tolist() == [5, 5, 2]
    fold_of = stratified_folds(labels, 4, rng)
    assert np.bincount(fold_of[labels == 1]).tolist() == [2, 2, 2, 2]
    assert len(set(fold_of[labels == 2])) == 2


def test_folds_keep_a_unit_whole_unless_it_is_all_of_a_class():
    labels, units = np.repeat([0, 1, 2], 12), np.r_[np.arange(24) // 3, [99] * 12]
    fold_of = stratified_folds(labels, 3, np.random.default_rng(0), units)
    assert (np.ptp(fold_of[:24].reshape(8, 3), axis=1) == 0).all()
    assert all(len(set(fold_of[labels == label])) == 3 for label in range(3))
