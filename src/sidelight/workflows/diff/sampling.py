"""`--sample`, a first answer from some whole units of each group; and what a sample can miss."""

from dataclasses import dataclass, replace

import numpy as np

from sidelight.collection import Collection, Grouping
from sidelight.exceptions import InputError
from sidelight.features.dataset import Dataset, Key, named_units
from sidelight.learn.codes import partition
from sidelight.learn.scan.design import FEWEST_UNITS
from sidelight.report.wording import percent
from sidelight.workflows.diff.discovery import Discovery


@dataclass(frozen=True)
class Sample:
    """The items `rows` of a collection, drawn from the `total` that have a group."""

    rows: np.ndarray
    total: int

    @classmethod
    def draw(
        cls, collection: Collection, grouping: Grouping, unit: Key, size: int, seed: int
    ) -> "Sample":
        """Take units at random, each time for the group that has the fewest images so far.

        It stops with the unit that reaches `size`. A larger sample with the same seed holds a
        smaller one, whatever the order of a table's rows.
        """
        groups, units = grouping.codes, named_units(collection, grouping, unit).codes
        if isinstance(size, bool) or not isinstance(size, int | np.integer):
            raise InputError(f"sample is a number of images; got {size!r}")
        if size < (least := FEWEST_UNITS * len(grouping.names)):
            raise InputError(
                f"a sample of {size} is too small to test {len(grouping.names)} groups;"
                f" it takes {least} images at the least"
            )
        known = np.flatnonzero((groups >= 0) & (units >= 0))
        known = known[collection.in_order(known)]
        _, heads, codes = np.unique(units[known], return_index=True, return_inverse=True)
        shuffled = np.random.default_rng(seed).permutation(np.argsort(heads))
        sizes, before = np.bincount(codes)[shuffled], np.empty(len(shuffled))
        for some in partition(groups[known[heads[shuffled]]]):
            before[some] = sizes[some].cumsum() - sizes[some]
        order = np.argsort(before, kind="stable")
        taken = shuffled[order[sizes[order].cumsum() - sizes[order] < size]]
        return cls(np.sort(known[np.isin(codes, taken)]), len(known))

    def of(self, grouping: Grouping) -> Grouping:
        """The grouping in which no other item has a group."""
        codes = np.full(len(grouping.codes), -1)
        codes[self.rows] = grouping.codes[self.rows]
        return replace(grouping, codes=codes)

    def counted(self, dataset: Dataset) -> Dataset:
        """The dataset, in which what was not drawn does not count as lacking a value."""
        return replace(dataset, unknown=dataset.unknown - self.total + len(self.rows))

    def note(self, discovery: Discovery) -> str:
        """What was left unread, and how common a difference must be to show in the rest."""
        return (
            f"This is a sample: {len(self.rows):,} of {self.total:,} images were read."
            f"{_missed(discovery)} So could most copies and leaks. Counts and lists are of the"
            " sample; `match` lists a pattern in all the images."
        )


def bounded_note(dataset: Dataset, discovery: Discovery | None = None) -> list[str]:
    """The same for a collection that was read whole, if it was too large to search whole."""
    if not dataset.streamed:
        return []
    text = (
        f"Patterns were sought and tested in up to {dataset.most_searched:,} of the"
        f" {len(dataset.groups):,} images. Counts, lists and copies are of all of them."
    )
    return [f"{text}{_missed(discovery)} A larger --sample searches more." if discovery else text]


def _missed(discovery: Discovery) -> str:
    if not (discovery.testable.any() and (floors := discovery.floors()).all()):
        return ""
    units = np.bincount(discovery.design.groups, minlength=len(discovery.testable))
    share = percent(min((floors / units[discovery.testable]).max(), 1))
    return f" A pattern in under about {share} of a group could have been missed."
