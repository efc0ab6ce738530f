import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import estimator_checks

from sidelight import D2C2, DiverseDensity, InputError

CONCEPTS = dict(zip(["ant", "bee", "cat"], 4 * np.eye(3, 5), strict=True))


def planted(counts=(30, 20, 10), seed=0):
    rng = np.random.default_rng(seed)
    labels = np.repeat([*CONCEPTS], counts)
    bags = [rng.normal(size=(rng.integers(2, 7), 5)) for _ in labels]
    for bag, label in zip(bags, labels, strict=True):
        bag[-1] = rng.normal(CONCEPTS[label], 0.2)
    return bags, labels


def test_each_class_gets_its_concept():
    model = DiverseDensity(16).fit(*planted())
    bags, labels = planted(seed=1)
    distances = model.transform(bags)
    for label in CONCEPTS:
        best = distances[:, np.argmax(model.prototype_classes_ == label)]
        assert best[labels == label].max() < np.quantile(best[labels != label], 0.05)


def test_transform_is_the_least_weighted_distance():
    bags, labels = planted()
    model = DiverseDensity(8).fit(bags, labels)
    expected = [
        np.linalg.norm((bag[:, None] - model.points_) * model.weights_, axis=-1).min(axis=0)
        for bag in bags
    ]
    np.testing.assert_allclose(model.transform(bags), expected, atol=0.01)
    assert len(model.get_feature_names_out()) == len(model.points_)


def test_epsilon_finds_a_pattern_in_a_small_part_of_the_class():
    rng = np.random.default_rng(0)
    bags, labels = rng.normal(size=(400, 5, 6)), np.arange(400) // 200
    bags[:30, 0] = rng.normal(2, 0.1, size=(30, 6))
    errors = [
        np.abs(
            DiverseDensity(32, epsilon=epsilon, min_separation=0).fit(bags, labels).points_[0] - 2
        ).max()
        for epsilon in (0, 0.5)
    ]
    assert errors[1] < 0.5 < errors[0]


def test_one_true_prototype_is_not_drowned_by_chance_ones():
    rng = np.random.default_rng(0)
    bags, labels = rng.normal(size=(400, 10, 30)), np.arange(400) % 2
    bags[labels == 1, 0, :5] += 2
    pipelines = (
        make_pipeline(DiverseDensity(min_separation=0), SVC()),
        make_pipeline(DiverseDensity(), SVC()),
    )
    every, default = (
        pipeline.fit(bags[:200], labels[:200]).score(bags[200:], labels[200:])
        for pipeline in pipelines
    )
    assert default > max(0.85, every + 0.05)


def test_the_threshold_is_the_mean_log_density():
    rng = np.random.default_rng(0)
    bags, labels = rng.normal(size=(40, 4, 3)), np.arange(40) % 2
    every, kept = (
        DiverseDensity(threshold=on, min_separation=0).fit(bags, labels) for on in (False, True)
    )
    values = every.log_density_[every.prototype_classes_ == 1]
    above = values[values >= values.mean()]
    assert 0 < len(above) < len(values)
    np.testing.assert_array_equal(kept.log_density_[kept.prototype_classes_ == 1], above)


def test_units_offsets_and_constant_features_do_not_matter():
    bags, labels = planted()
    factors = np.array([1e-3, 1, 1e4, 5, 1, 1])
    moved = [(np.pad(bag, ((0, 0), (0, 1))) + 100) * factors for bag in bags]
    first, second = (DiverseDensity(8, max_iter=5).fit_transform(X, labels) for X in (bags, moved))
    np.testing.assert_allclose(first, second, atol=0.02)


def test_the_result_depends_on_neither_layout_nor_threads():
    bags, labels = planted()
    stack = np.array([bag[-2:] for bag in bags], dtype=np.float16)
    first = DiverseDensity(8).fit(stack, labels)
    second = DiverseDensity(8, n_jobs=2).fit(stack.tolist(), labels)
    np.testing.assert_array_equal(first.points_, second.points_)


def test_only_a_sample_of_a_large_stack_is_read():
    class Endless:
        shape, rows_read = (200_000, 4, 3), 0

        def __len__(self):
            return self.shape[0]

        def __getitem__(self, rows):
            count = len(np.arange(len(self))[rows])
            self.rows_read += count
            return np.random.default_rng(0).normal(size=(count, 4, 3))

    stack = Endless()
    DiverseDensity(4, max_regions=400).fit(stack, np.arange(len(stack)) % 2)
    assert stack.rows_read <= 201


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(DiverseDensity(8), StandardScaler(), LogisticRegression())
    grid = {"diversedensity__epsilon": [0, 0.1]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*planted())
    assert search.score(*planted(seed=1)) > 0.95


@pytest.mark.parametrize("estimator", [DiverseDensity, D2C2])
class TestConventions:
    @pytest.mark.parametrize(
        "check",
        [
            estimator_checks.check_no_attributes_set_in_init,
            estimator_checks.check_parameters_default_constructible,
            estimator_checks.check_get_params_invariance,
            estimator_checks.check_set_params,
        ],
    )
    def test_scikit_learn_checks_that_need_no_data(self, estimator, check):
        check(estimator.__name__, estimator())

    def test_a_clone_is_unfitted(self, estimator):
        bags, labels = planted()
        with pytest.raises(NotFittedError):
            clone(estimator(n_starts=2).fit(bags, labels)).transform(bags)

    def test_identical_bags_give_finite_features(self, estimator):
        assert np.isfinite(estimator().fit_transform(np.ones((4, 1, 3)), [0, 0, 0, 1])).all()

    @pytest.mark.parametrize(
        ("bags", "labels", "message"),
        [
            (np.ones((2, 3)), [0, 1], r"bag 0 has shape \(3,\)"),
            ([], [], "no bags"),
            ([np.ones((2, 3)), np.ones((0, 3))], [0, 1], "Bag 1 .* is empty"),
            ([np.ones((2, 3)), np.ones((2, 4))], [0, 1], "has 4 features; expected 3"),
            ([[["a"]], [["b"]]], [0, 1], "real numbers"),
            (np.full((2, 1, 3), np.nan), [0, 1], "NaN"),
            (np.ones((2, 1, 3)), [0, 1, 1], "one value for each of 2 bags"),
            (np.ones((2, 1, 3)), [1, 1], "at least two groups"),
            (np.ones((2, 1, 3)), [0.5, 1.5], "whole numbers or strings"),
            (np.ones((2, 1, 3)), ["a", None], "no value missing"),
            (np.ones((2, 1, 3)), None, "y is required"),
        ],
    )
    def test_bad_data_is_named(self, estimator, bags, labels, message):
        with pytest.raises(InputError, match=message):
            estimator().fit(bags, labels)

    @pytest.mark.parametrize(
        ("name", "value"),
        [
            ("epsilon", 1),
            ("shrinkage", -1),
            ("n_starts", 0),
            ("max_regions", 0.5),
            ("threshold", 3),
        ],
    )
    def test_bad_parameters_are_named(self, estimator, name, value):
        with pytest.raises(InputError, match=f"{name} must be .* got {value}"):
            estimator(**{name: value}).fit(*planted())

    def test_other_features_are_refused(self, estimator):
        with pytest.raises(InputError, match="has 4 features; expected 5"):
            estimator(n_starts=2).fit(*planted()).transform(np.ones((1, 2, 4)))
