"""What is said of a slice: its error rate, its usual confusion, and what goes with it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.stats import hypergeom

from sidelight.collection import Collection, Grouping, summarise_keys
from sidelight.comparison import Companion, Confusion, PatternSummary, Slice
from sidelight.features.dataset import Dataset
from sidelight.learn.codes import turns
from sidelight.learn.findings.means import clustered_mean, rounded
from sidelight.learn.findings.shares import Shares
from sidelight.learn.scan.association import same_groups
from sidelight.learn.scan.losses import MOST_CLASSES, WRONG
from sidelight.learn.scan.permutation import ALPHA
from sidelight.report.wording import error_rate
from sidelight.results.illustration import Located
from sidelight.results.summaries import summarise
from sidelight.workflows.errors.outcomes import GROUPS, Outcomes

_NAMED = 3
"""So many keys are given for a slice, and so many classes in a note."""

_LEAST_SHARE, _LEAST_LEAD = 0.5, 0.25
"""A value goes with a slice if this share of the slice has it, and this much less of the rest."""


class Figures:
    """Counts the outcomes of a dataset's n images."""

    def __init__(self, collection: Collection, dataset: Dataset, outcomes: Outcomes) -> None:
        self.collection, self.dataset, self.outcomes = collection, dataset, outcomes
        self.losses = outcomes.losses[dataset.kept]

    def slice(self, pattern: Located, sign: int, label: int | None) -> Located:
        """The slice of the images that have a pattern or, if `sign` is -1, lack it."""
        dataset, summary, detection = self.dataset, pattern.summary, pattern.detection
        scope = np.ones(len(self.losses), bool) if label is None else dataset.controls == label
        if sign < 0:
            detection = detection.absence().only(scope)
            summary = _lacking(summary, summarise(dataset, detection))
        present = detection.present
        (rate, *ends), (rest, *other_ends) = self._rate(present), self._rate(~present)
        positive, labels = self.losses - min(self.losses.min(), 0), self.outcomes.labels
        figures = Slice(
            within=labels.names[label] if labels and label is not None else None,
            size=int(present.sum()),
            intervals={"with": ends, "without": other_ends},
            rest_of_class=None if label is None else self._rate(scope & ~present)[0],
            share_of_errors=round(float(positive @ present / positive.sum()), 6),
            confusion=self._confusion(present),
            goes_with=self._companions(present, scope),
        )
        wrong, right = (summary.prevalence[group] for group in GROUPS)
        summary = replace(
            summary,
            kind="unique",
            group=GROUPS[WRONG],
            significant=True,
            effect=round(max(wrong - right, 0), 6),
            error_rate={"with": rate, "without": rest},
            slice=figures,
        )
        return Located(summary, detection, pattern.average)

    def label_names(self) -> list[str] | None:
        """The label of each of the dataset's files, if there are labels."""
        labels, dataset = self.outcomes.labels, self.dataset
        codes = np.r_[dataset.controls, dataset.unreadable.controls]
        return [labels.names[code] for code in codes.tolist()] if labels else None

    def notes(self) -> Iterator[str]:
        outcomes, classes = self.outcomes, self.dataset.controls
        if outcomes.loss:
            yield (
                f"An image counts as “wrong” if its {outcomes.loss} is above {outcomes.line:.4g}."
                " The test uses the ranks of the losses, and not this line."
            )
        if outcomes.labels and len(np.unique(classes)) > 1:
            means = np.bincount(classes, self.losses) / np.maximum(np.bincount(classes), 1)
            worst = [c for c in np.argsort(-means)[:_NAMED] if means[c] > self.losses.mean()]
            said = (
                f"“{outcomes.labels.names[c]}” {error_rate(means[c], outcomes.loss)}" for c in worst
            )
            if worst:
                yield (
                    "Images are compared within their class, so a hard class is not a slice. The"
                    f" hardest: {', '.join(said)}; all classes together"
                    f" {error_rate(self.losses.mean(), outcomes.loss)}."
                )
        if len(np.unique(classes)) > MOST_CLASSES:
            yield f"Only the {MOST_CLASSES} classes with the most errors were searched one by one."

    def _rate(self, images: np.ndarray) -> list[float]:
        """The mean loss of the images in a mask, and the ends of its 95% interval."""
        losses, units = self.losses[images], self.dataset.units.units[images]
        if not images.any():
            return [0.0, 0.0, 0.0]
        if self.outcomes.loss:
            return list(map(rounded, clustered_mean(losses, units)))
        share = Shares.of(losses > 0, np.zeros_like(units), units, 1)
        return np.concatenate([share.values, *share.intervals()]).round(6).tolist()

    def _confusion(self, present: np.ndarray) -> Confusion | None:
        labels, predictions = self.outcomes.labels, self.outcomes.predictions
        places = self.dataset.kept[present & (self.losses > 0)]
        if not (labels and predictions and len(places)):
            return None
        pairs = Counter(zip(labels.codes[places], predictions.codes[places], strict=True))
        (((label, prediction), count),) = pairs.most_common(1)
        return Confusion(
            label=labels.names[label], prediction=predictions.names[prediction], count=count
        )

    def _companions(self, present: np.ndarray, scope: np.ndarray) -> list[Companion]:
        """The values that most of a slice has, and far fewer of the other images in its scope.

        Each must pass Fisher's test on one image of each unit, corrected for all the values.
        """
        once, found = scope & (turns(self.dataset.units.units) == 0), []
        tests = sum(len(key.names) for key in self._keys)
        for key in self._keys:
            codes = key.codes[self.dataset.kept]
            value = np.bincount(codes[present & (codes >= 0)], minlength=1).argmax()
            has, others = codes == value, scope & ~present
            share, rest = has[present].mean(), has[others].sum() / max(others.sum(), 1)
            both, total = (once & present & has).sum(), once.sum()
            p_value = hypergeom.sf(both - 1, total, has[once].sum(), present[once].sum())
            if share >= _LEAST_SHARE and share - rest >= _LEAST_LEAD and p_value * tests <= ALPHA:
                count, rest = int(has[present].sum()), round(float(rest), 6)
                one = Companion(key=key.key, value=key.names[value], count=count, rest=rest)
                found.append((p_value, one))
        return [one for _, one in sorted(found, key=lambda pair: pair[0])[:_NAMED]]

    @cached_property
    def _keys(self) -> list[Grouping]:
        """The side information, without the model's own results or any key twice."""
        outcomes, keys = self.outcomes, list[Grouping]()
        known = [one for one in (outcomes.labels, outcomes.predictions, outcomes.grouping) if one]
        for summary in summarise_keys(self.collection):
            key = summary.grouping
            if not key or summary.key == outcomes.loss:
                continue
            if not any(same_groups(key.codes, other.codes) for other in known + keys):
                keys.append(key)
        return keys


def _lacking(pattern: PatternSummary, counted: PatternSummary) -> PatternSummary:
    """The summary of the images without a pattern: their `counted` figures under its identity."""
    without = "without" if pattern.scope == "region" else "not"
    return replace(
        counted,
        id=pattern.id,
        parent=pattern.parent,
        p_value=pattern.p_value,
        nature=pattern.nature,
        name=pattern.name and f"{without} {pattern.name}",
        description=pattern.description and f"{without} {pattern.description}",
    )
