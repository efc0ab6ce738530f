"""`--batch`: let the first source's batches show what is normal, and keep only what goes beyond."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sidelight.collection import Collection, Grouping
from sidelight.comparison import Batch
from sidelight.exceptions import InputError, UncheckedError
from sidelight.features.dataset import Dataset, Key
from sidelight.learn.findings.cuts import gap
from sidelight.learn.scan.batches import (
    CONTENT,
    FEWEST_BATCHES,
    MARK,
    MEASURE,
    Batches,
    beyond_usual,
)
from sidelight.learn.scan.candidates import Candidates
from sidelight.learn.scan.design import FEWEST_UNITS
from sidelight.learn.scan.neighbourhoods import novelty
from sidelight.learn.scan.permutation import Scan
from sidelight.results.illustration import Located

_FIRST, _UNRELATED = 15, 0.6
"""Spots count as a mark if their first images have this much `novelty`; a subject's have less."""

_APART = 0.3
"""A `gap` that a drifting measure seldom leaves."""


@dataclass(frozen=True)
class Batching:
    """The batches of a collection's items.

    Attributes
    ----------
    batches : over the items; one without a group has the code -1.
    names, groups : each batch's own name, and its group's.
    """

    key: str
    batches: Batches
    names: list[str]
    groups: list[str]

    @classmethod
    def read(cls, collection: Collection, grouping: Grouping, key: Key) -> "Batching":
        """The reference is the first source's group or, of a single source, the first group.

        A group's images that have no value for the key are one batch.
        """
        by_batch, known = collection.grouping(key), grouping.codes >= 0
        first = np.unique(grouping.codes[known & (collection.sources == 0)])
        if len(collection.source_names) > 1 and len(first) != 1:
            raise InputError(
                f"--batch needs the first source to be one group, but {grouping.key!r} makes"
                f" {len(first)} of it; leave out --by"
            )
        rank = np.where(grouping.codes == first[0], -1, grouping.codes)
        table = np.column_stack([rank, by_batch.codes, grouping.codes])[known]
        kinds, inverse = np.unique(table, axis=0, return_inverse=True)
        codes = np.full(len(known), -1)
        codes[known] = inverse
        groups = [grouping.names[code] for code in kinds[:, 2]]
        pairs = zip(kinds[:, 1].tolist(), groups, strict=True)
        names = [by_batch.names[code] if code >= 0 else group for code, group in pairs]
        batching = cls(by_batch.key, Batches(codes, kinds[:, 0] < 0), names, groups)
        batching.checked(batching.batches.of(np.flatnonzero(known)))
        return batching

    def checked(self, batches: Batches) -> Batches:
        if (count := batches.usual.sum()) < FEWEST_BATCHES:
            raise UncheckedError(
                f"too few batches to show what is normal: by {self.key!r}, {self.groups[0]!r} has"
                f" {count} with {FEWEST_UNITS} distinct images or more, and --batch needs"
                f" {FEWEST_BATCHES}. Add earlier batches, choose a finer key, or leave out --batch."
            )
        return batches

    def of_files(self, dataset: Dataset) -> Batches:
        """The batches of a dataset's images, and then of its unreadable files."""
        return self.batches.of(np.r_[dataset.kept, dataset.unreadable.places])

    def narrowed(
        self, outcome: Scan, families: Sequence[Candidates], dataset: Dataset, rows: np.ndarray
    ) -> Scan:
        """The scan of some candidates among the files `rows`, less what is usual for a batch."""
        batches = self.checked(self.of_files(dataset).of(rows))
        masks = beyond_usual(families, _kinds(families, dataset, rows), batches)
        pairs = zip(outcome.observed, masks, strict=True)
        observed = [seen._replace(evidence=seen.evidence * mask) for seen, mask in pairs]
        return replace(outcome, observed=observed)

    def described(self, dataset: Dataset) -> tuple[Batch, ...]:
        """The batches that have a file."""
        batches = self.of_files(dataset)
        parts = zip(
            self.names, self.groups, batches.sizes.tolist(), batches.reference.tolist(), strict=True
        )
        return tuple(batch for batch in (Batch(*part) for part in parts) if batch.images)

    def counted(self, dataset: Dataset, pattern: Located) -> Located:
        """A unique pattern, with its count in each of the `described` batches."""
        if pattern.summary.kind != "unique":
            return pattern
        batches, present = self.of_files(dataset), pattern.detection.present
        counts = np.bincount(batches.codes[: len(present)][present], minlength=len(self.names))
        own = tuple(counts[batches.sizes > 0].tolist())
        return pattern._replace(summary=replace(pattern.summary, batches=own))


def _kinds(families: Sequence[Candidates], dataset: Dataset, rows: np.ndarray) -> list[np.ndarray]:
    """(C, J) for each family, the kind of each cut. A flaw counts as a measure.

    A measure drifts from batch to batch, but images that stand apart from all the rest are rarer.
    So each measure has two kinds.
    """
    scales = {view.name: view.scale for view in dataset.views.searched()}
    views = dict.fromkeys(family.view for family in families)
    measures = [view for view in views if scales.get(view, "measure") == "measure"]
    spots = any(scales.get(family.view) == "spot" for family in families)
    embeddings = dataset.views.embeddings(rows) if spots else None

    def kind(family: Candidates) -> np.ndarray:
        if family.view in measures:
            apart = gap(family.scores, family.cuts) > _APART
            return MEASURE + 2 * measures.index(family.view) + apart
        codes = np.full(family.cuts.shape, CONTENT)
        if scales[family.view] == "spot":
            codes[novelty(family.members[:, :_FIRST], embeddings) > _UNRELATED] = MARK
        return codes

    return list(map(kind, families))
