import numpy as np
import pytest

from sidelight.learn.codes import turns
from sidelight.learn.d2c2.classifier import CodebookClassifier, Examples, best_cues
from sidelight.learn.d2c2.presets import kmeans_codebook
from sidelight.learn.d2c2.side_metric import nuisance_directions

LABELS = np.arange(400) % 4


def bags(labels, seed, shift=0.0, clutter=1.5):
    """The class shows in two features, clutter fills six, and the last takes the shift."""
    rng = np.random.default_rng(seed)
    centres = np.zeros((len(labels), 9))
    centres[:, 0], centres[:, 1], centres[:, 8] = 2 * (labels // 2), 2 * (labels % 2), shift
    centres[:, 2:8] = rng.normal(0, clutter, (len(labels), 6))
    return {"cue": centres[:, None] + rng.normal(0, 0.7, (len(labels), 3, 9))}


def examples(cues, labels, groups):
    return Examples(cues, labels, groups, np.arange(len(labels)), np.ones(len(labels)))


def accuracy(fitted, cues):
    return np.mean(fitted.class_scores(cues).argmax(axis=1) == LABELS)


@pytest.fixture(scope="module")
def few_labels():
    return examples(bags(LABELS, 0), np.where(turns(LABELS) < 5, LABELS, -1), None)


@pytest.fixture(scope="module")
def without_tags(few_labels):
    return CodebookClassifier.on(kmeans_codebook(few_labels.cues, 40), few_labels)


@pytest.fixture(scope="module")
def with_noisy_tags(few_labels):
    rng = np.random.default_rng(0)
    tags = np.where(rng.random(400) < 0.4, rng.integers(4, size=400), LABELS)
    return CodebookClassifier.fit("d2c2", few_labels._replace(groups=tags), 40)


def test_noisy_tags_of_unlabelled_images_help(with_noisy_tags, without_tags):
    new = bags(LABELS, 1)
    assert accuracy(with_noisy_tags, new) > accuracy(without_tags, new) + 0.1


def test_random_tags_change_nothing(few_labels, without_tags):
    tags = np.random.default_rng(0).integers(4, size=400)
    fitted = CodebookClassifier.fit("d2c2", few_labels._replace(groups=tags), 40)
    new = bags(LABELS, 1)
    assert fitted.groups_ignored
    np.testing.assert_array_equal(fitted.class_scores(new), without_tags.class_scores(new))


def test_contributions_add_up_and_survive_saving(with_noisy_tags):
    loaded, new = CodebookClassifier.from_parts(with_noisy_tags.to_parts()), bags(LABELS[:4], 1)
    found = [loaded.contributions({"cue": bag[None]}, 0) for bag in new["cue"]]
    totals = [values.sum() + unplaced for values, unplaced in found]
    assert np.ptp(with_noisy_tags.class_scores(new)[:, 0] - totals) < 0.01


def test_a_source_that_goes_with_the_class_is_discounted():
    labels = LABELS[:120]
    sources = (labels % 2) ^ (turns(labels) < 2)
    train = examples(bags(labels, 0, 6 * sources, 0.3), labels, sources)
    codebook, swapped = kmeans_codebook(train.cues, 40), bags(LABELS, 1, 6 - 6 * (LABELS % 2), 0.3)
    blind = CodebookClassifier.on(codebook, train._replace(groups=None))
    assert (
        accuracy(CodebookClassifier.on(codebook, train), swapped) > accuracy(blind, swapped) + 0.1
    )


@pytest.mark.parametrize(
    ("groups", "shift"),
    [(LABELS // 2, 3), (turns(LABELS) % 2, 3), ((LABELS % 2) ^ (turns(LABELS) < 10), 0)],
    ids=["each class in one group", "independent of the class", "invisible"],
)
def test_nothing_is_removed_without_cause(groups, shift):
    X = bags(LABELS, 0, shift * groups)["cue"].mean(axis=1)
    assert nuisance_directions(X, LABELS, groups, np.random.default_rng(0)).shape == (9, 0)


def test_validation_drops_cues_that_only_add_noise():
    labels = LABELS[:80]
    cues = bags(labels, 0, clutter=0.5) | {"noise": bags(0 * labels, 1, clutter=5)["cue"]}
    choices = [["cue", "noise"], ["noise"], ["cue"]]
    assert best_cues(examples(cues, labels, None), choices) == ["cue"]
