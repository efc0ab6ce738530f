"""A hypothesis that has passed."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sidelight.learn.scan.candidates import Candidates

Kind = Literal["image", "region", "spot", "rare", "lack"]


@dataclass(frozen=True, eq=False)
class Choice:
    """One hypothesis: the first `length` images of a ranking, and a group.

    Attributes
    ----------
    excess, purity : see `Observed`.
    statistic : its evidence less its penalty.
    clarity : see `Candidates.clarity`.
    merit : decides among those that pass: the evidence, some of `Observed.overall`, and a
        clean and pure cut.
    """

    candidates: Candidates
    ranking: int
    length: int
    group: int
    excess: float
    evidence: float
    statistic: float
    clarity: float
    purity: float
    merit: float

    @property
    def members(self) -> np.ndarray:
        return self.candidates.members[self.ranking, : self.length]

    @property
    def local(self) -> bool:
        """Whether it is about a part of the image."""
        return self.candidates.scale != "image"

    @property
    def clean(self) -> bool:
        """Whether a wide gap parts its members from all other images."""
        return self.clarity >= 0.5

    @property
    def kind(self) -> Kind:
        return "lack" if self.excess < 0 else self.candidates.scale

    @property
    def regions(self) -> np.ndarray:
        return self.candidates.regions[self.ranking, : self.length]
