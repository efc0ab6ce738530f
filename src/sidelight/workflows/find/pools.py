"""Which images of a dataset a query learns from, and the step from whole images to regions."""

from dataclasses import dataclass, field

import numpy as np

from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.features.locating import locate
from sidelight.features.views import DEEP
from sidelight.learn.codes import representatives
from sidelight.learn.queries.pool import Pool, unit
from sidelight.learn.queries.teaching import f1, teach
from sidelight.learn.scan.detectors import Detection, Detector

MOST_IMAGES = 3000
"""It bounds the memory, and the work of the image-text model. All the images are then scored."""

_SAME_LIST = 0.95


@dataclass(frozen=True)
class Pools:
    """One image of each burst, in random order, as a `Pool` of any view. It sees no group."""

    dataset: Dataset
    seed: int
    runtime: Runtime
    _made: dict[str, Pool] = field(default_factory=dict, repr=False)

    def __getitem__(self, view: str) -> Pool:
        if view not in self._made:
            self._made[view] = self.including(view, np.empty(0, int))
        return self._made[view]

    def including(self, view: str, wanted: np.ndarray) -> Pool:
        """A pool that holds the images `wanted`, which stand for their bursts."""
        views, bursts = self.dataset.views, self.dataset.units.bursts
        rng = np.random.default_rng(self.seed)
        rows = representatives(bursts, rng)
        rows = rows[~np.isin(bursts[rows], bursts[wanted])][: max(MOST_IMAGES - len(wanted), 0)]
        rows = rng.permutation(np.r_[wanted, rows])
        return Pool.of(views[view], rows, small_regions=not (view == DEEP and views.deep))

    def run(self, detector: Detector) -> Detection:
        """Over all the images, which are streamed if they are many."""
        return locate([detector], self.dataset, self.runtime)[0]

    def with_regions(self, scenes: Detection) -> Detection:
        """A detection of regions that lists the same images, if there is one; else `scenes`."""
        if not 0 < scenes.present[self[scenes.view.name].rows].mean() < 1:
            return scenes
        pool = self[DEEP]
        having = scenes.present[pool.rows]
        areas = pool.areas.astype(np.float32)
        start = unit((areas[:, None] @ pool.vectors)[:, 0])
        regions = self.run(teach(pool, having, np.ones(len(having)), start))
        return regions if f1(regions.present, scenes.present) >= _SAME_LIST else scenes
