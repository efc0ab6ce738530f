"""An SVM on a region codebook, from images that have a label, side information or both."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import numpy as np

from sidelight.learn.bags import BagList, sample_evenly
from sidelight.learn.codes import combine
from sidelight.learn.d2c2.codebook import Codebook
from sidelight.learn.d2c2.presets import fit_codebook, kmeans_codebook
from sidelight.learn.d2c2.side_metric import (
    SideMetric,
    clearly_positive,
    group_directions,
    nuisance_directions,
    tells_groups,
)
from sidelight.learn.folds import stratified_folds
from sidelight.learn.metrics import balancing_weights, reciprocal_ranks
from sidelight.learn.svm import KernelSVM

_TRIAL_IMAGES, _TRIAL_WORDS = 600, 100
_SIDE_IMAGES = 6000
_LEAST_HELD_OUT = 50  # images, to test whether the groups can be told apart
_STRETCH = 0.75  # the spread along the groups' directions, relative to that of all the words


class Examples(NamedTuple):
    """Training images. All but the cues are (n,), and −1 is an unknown label or group.

    Attributes
    ----------
    cues : name -> (n, regions, features), possibly on disk.
    groups : the side information, or None if there is none besides the labels.
    units : codes shared by images that must stay on one side of a validation.
    weights : how much each labelled image counts.
    """

    cues: Mapping[str, BagList]
    labels: np.ndarray
    groups: np.ndarray | None
    units: np.ndarray
    weights: np.ndarray

    def cues_of(self, rows: np.ndarray) -> dict[str, BagList]:
        """The cues of the images with these sorted indices."""
        everything = len(rows) == len(self.labels)
        return {name: bags if everything else bags[rows] for name, bags in self.cues.items()}


@dataclass(frozen=True)
class CodebookClassifier:
    """Histograms go to a χ² SVM, and similarities, through a `SideMetric`, to an RBF one.

    ``groups_ignored`` says that the side information could not be predicted from the images, so
    it was not used. It is not saved.
    """

    codebook: Codebook
    metric: SideMetric
    svm: KernelSVM
    groups_ignored: bool = False

    @classmethod
    def fit(
        cls, method: str, examples: Examples, words: int, seed: int = 0, jobs: int | None = None
    ) -> "CodebookClassifier":
        """Learn a codebook of `presets.METHODS` from the groups, or else from the labels."""
        rng = np.random.default_rng(seed)
        if examples.groups is None:
            rows = np.flatnonzero(examples.labels >= 0)
            cues, labels = examples.cues_of(rows), examples.labels[rows]
            codebook = fit_codebook(method, cues, labels, words=words, seed=seed, jobs=jobs)
            return cls.on(codebook, examples, seed)

        rows = sample_evenly(examples.groups, _SIDE_IMAGES, rng)
        groups = examples.groups[rows]
        held = stratified_folds(groups, 4, rng, examples.units[rows]) == 0
        held &= np.isin(groups, groups[~held]) & (held.sum() >= _LEAST_HELD_OUT)
        cues = examples.cues_of(rows[~held])
        codebook = fit_codebook(method, cues, groups[~held], words=words, seed=seed, jobs=jobs)
        if held.any():
            encoded = codebook.encode(examples.cues_of(rows))
            if not tells_groups(SideMetric.standardising(encoded)(encoded), groups, held):
                # Words fitted to groups that look alike are worse than those of k-means.
                codebook = kmeans_codebook(examples.cues, words, seed)
                blind = cls.on(codebook, examples._replace(groups=None), seed)
                return replace(blind, groups_ignored=True)
        return cls.on(codebook, examples, seed)

    @classmethod
    def on(cls, codebook: Codebook, examples: Examples, seed: int = 0) -> "CodebookClassifier":
        """Fit the metric and the SVM for a given codebook."""
        encoded = codebook.encode(examples.cues)
        labelled = examples.labels >= 0
        labels, units, weights = (
            values[labelled] for values in (examples.labels, examples.units, examples.weights)
        )

        def fit(metric: SideMetric) -> "CodebookClassifier":
            svm = KernelSVM("chi2" if codebook.histogram else "rbf", random_state=seed)
            return cls(codebook, metric, svm.fit(metric(encoded[labelled]), labels, units, weights))

        if codebook.histogram:
            return fit(SideMetric.plain(np.zeros_like(encoded[0]), np.ones_like(encoded[0])))
        metric, groups = SideMetric.standardising(encoded), examples.groups
        if groups is None:
            return fit(metric)
        rng = np.random.default_rng(seed)
        if len(both := sample_evenly(np.where(labelled, groups, -1), _SIDE_IMAGES, rng)):
            removed = nuisance_directions(
                metric(encoded[both]), examples.labels[both], groups[both], rng
            )
            metric = replace(metric, removed=removed[:, : len(codebook) // 4])
        plain = fit(metric)
        if labelled[groups >= 0].all():
            return plain
        rows = sample_evenly(groups, _SIDE_IMAGES, rng)
        added = group_directions(metric(encoded[rows]), groups[rows])
        stretched = fit(replace(metric, added=_STRETCH * added))
        gains = stretched.held_out_merits(examples) - plain.held_out_merits(examples)
        return stretched if clearly_positive(gains, errors=1) else plain

    def held_out_merits(self, examples: Examples) -> np.ndarray:
        """Reciprocal ranks in the SVM's validation, weighted so that every group counts equally
        within a class. So a group that merely goes with a class earns nothing."""
        rows = np.flatnonzero(examples.labels >= 0)[self.svm.validation_]
        labels, weights = examples.labels[rows], examples.weights[rows]
        if examples.groups is not None:
            weights = balancing_weights(combine(labels, examples.groups[rows]), weights)
        ranks = reciprocal_ranks(labels, self.svm.validation_scores_)
        return ranks * balancing_weights(labels, weights)

    def class_scores(self, cues: Mapping[str, BagList]) -> np.ndarray:
        return self.svm.class_scores(self.metric(self.codebook.encode(cues)))

    def contributions(self, image: Mapping[str, BagList], label: int) -> tuple[np.ndarray, float]:
        """What each region adds to a class's score through each word, (regions, words), for the
        cues of one image; and what the words that it lacks add, which belongs to no region."""
        (terms,) = self.codebook.terms(image)
        encoded = terms.sum(axis=0)
        slopes = self.svm.slopes(self.metric(encoded[None])[0], label)
        values = self.metric.word_slopes(slopes) * (encoded - self.metric.mean)
        present = encoded > self.metric.mean
        unplaced = values[~present].sum() - slopes @ self.svm.mean_
        return terms * (values / np.where(present, encoded, np.inf)), float(unplaced)

    def to_parts(self) -> dict[str, dict[str, np.ndarray]]:
        metric = asdict(self.metric)
        return {"codebook": self.codebook.to_arrays(), "svm": self.svm.to_arrays(), "words": metric}

    @classmethod
    def from_parts(cls, parts: Mapping[str, dict[str, np.ndarray]]) -> "CodebookClassifier":
        """A model of format 1 has no directions of side information."""
        words = parts["words"]
        directions = {name: words[name] for name in ("removed", "added") if name in words}
        metric = replace(SideMetric.plain(words["mean"], words["spread"]), **directions)
        codebook = Codebook.from_arrays(parts["codebook"])
        return cls(codebook, metric, KernelSVM.from_arrays(parts["svm"]))


def best_cues(examples: Examples, choices: list[list[str]], seed: int = 0) -> list[str]:
    """The set of cues with which a small k-means codebook does best in validation."""
    limit = max(_TRIAL_IMAGES, 3 * (examples.labels.max() + 1))
    rows = sample_evenly(examples.labels, limit, np.random.default_rng(seed))
    groups = None if examples.groups is None else examples.groups[rows]
    cues, labels = examples.cues_of(rows), examples.labels[rows]

    def merit(names: list[str]) -> float:
        chosen = {name: cues[name] for name in names}
        trial = Examples(chosen, labels, groups, examples.units[rows], examples.weights[rows])
        fitted = CodebookClassifier.on(kmeans_codebook(chosen, _TRIAL_WORDS, seed), trial, seed)
        return fitted.held_out_merits(trial).sum()

    return max(choices, key=merit)
