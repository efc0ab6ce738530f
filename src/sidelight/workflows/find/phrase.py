"""The images that have what a phrase names.

The image-text model sees whole images and the small things that recur in them, once for all
phrases. It only teaches: the list comes from a detector on the cached deep features, which `match`
can run without it.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sidelight.features.crops import crops_of, embed_crops
from sidelight.features.phrases import DRAWN, embed_phrases
from sidelight.features.views import DEEP, SCENES, SPOTS
from sidelight.learn.queries.expansion import expand
from sidelight.learn.queries.pool import Pool, plain, unit
from sidelight.learn.queries.recurring import recurring
from sidelight.learn.queries.teaching import consistent_labels, teach
from sidelight.learn.scan.detectors import Detection
from sidelight.vision.language.siglip import Siglip
from sidelight.vision.language.vocabulary import sections, uncoloured
from sidelight.workflows.find.pools import Pools

NOTHING = 2.0
"""A threshold that no score reaches."""

_RIVALS = 10
"""A phrase is measured against the tenth best built-in name, since better ones may be synonyms."""

_DOUBT = 3.5
"""The lead that one crop needs. The mean of k needs less, by the root of k."""

_GENERAL = 2.0
"""The start that a word such as "vehicle" gets, since exact names always fit better."""

_CONSISTENT = 0.6
"""A list is consistent if its best images' neighbours have this share of their lead."""

_SEEDS = 3
"""That is judged on so many of the best images."""

_KINDS, _SHOWN = 64, 4
"""So many kinds of small thing are seen, each in so many images, whose backgrounds then cancel."""

_ODDEST, _MOST_PARTS = 4, 12_000
"""They are sought among so many spots of each image, and so many parts in all."""

_LEAST = -7.0
"""Log odds below which a phrase fits nothing in a crop, even if no rival does better."""

_SLACK = 0.5
"""Log odds that tell nothing apart."""


class PhraseFinder:
    """Finds the phrases, which are embedded together since the model holds one tower at a time."""

    def __init__(self, pools: Pools, model: Siglip, phrases: Sequence[str]):
        self.pools, self.model = pools, model
        words = [*phrases, *(phrase.split()[-1] for phrase in phrases)]
        texts = embed_phrases(model, [*words, *uncoloured()], pools.runtime)
        self.texts, self.rivals = dict(zip(words, texts, strict=False)), texts[len(words) :]
        # A small "star" or "letter" is more often the sign than the thing, but may be either.
        drawn = embed_phrases(model, phrases, pools.runtime, DRAWN)
        self.small = dict(zip(phrases, (texts[: len(phrases)] + drawn) / 2, strict=True))

    def __call__(self, phrase: str) -> Detection:
        """Whole images are tried first, and parts if those do not give a consistent list."""
        if self.pools.dataset.views.own_regions:
            return self._in_parts(self.texts[phrase])
        scenes, consistent = self._in_scenes(phrase)
        if not consistent:
            parts = self._in_parts(self.small[phrase])
            # The part is the thing only if it is in most images that plainly show the thing,
            # unless those are too few to tell.
            both = np.count_nonzero(parts.present & scenes.present)
            if parts.present.any() and 2 * both >= scenes.present.sum() - _SEEDS:
                return parts
        return self.pools.with_regions(scenes)

    def _in_scenes(self, phrase: str) -> tuple[Detection, bool]:
        """The list, and whether the images that the phrase fits best resemble one another.

        "Red bus" beats every rival on a blue bus too, so it must also hold its own against "bus".
        """
        pool, images = self.pools[SCENES], self._scenes
        text, noun = self.texts[phrase], self.texts[phrase.split()[-1]]
        start = _GENERAL * (phrase in sections()["general"])
        vectors, leads = pool.vectors[:, 0], self._leads(images, text) + start
        whole, bare = self.model.logits(images, np.stack([text, noun])).T
        fitting = whole >= bare - _SLACK
        seeds = np.argsort(np.where(fitting, -leads, np.inf), kind="stable")[: 3 * _SEEDS]
        # The model's own likeness joins a drawing of a thing to its photos, which DINOv2 parts.
        joint = unit(np.hstack([vectors, unit(images - images.mean(axis=0))]))
        near = np.argsort(-joint[seeds] @ joint.T, kind="stable")
        # Leads count from an image without the thing. The median one has it, if most do.
        best = leads[near[:_SEEDS, :4]] - min(np.median(leads), 0)
        consistent = len(images) > 1 and best[:, 1:].mean() > _CONSISTENT * best[:, 0].mean()
        evidence = start + max(
            self._leads(images[near[:, :k]].mean(axis=1), text).max() - _DOUBT / np.sqrt(k)
            for k in (1, 4, 16)
            if k <= len(images)
        )
        # Where neighbours do not bear one another out, each image stands on its own lead.
        having = consistent_labels(joint, leads) if consistent else leads > _DOUBT
        having &= fitting
        if min(evidence, leads[seeds[0]]) <= 0 or not having.any():
            return self.pools.run(pool.detector(vectors[seeds[0]], NOTHING)), False
        if np.count_nonzero(~having) < 3:  # with nothing to set it apart from, take what they share
            raw = np.asarray(pool.view.vectors[pool.rows[having]], np.float32)[:, 0]
            found = self.pools.run(plain(pool.view, raw.mean(axis=0), 0.0))
            return found.cut_at(float(found.scores[pool.rows[having]].min()) - 1e-3), True
        return self.pools.run(teach(pool, having, np.ones(len(having)), vectors)), consistent

    def _in_parts(self, text: np.ndarray) -> Detection:
        """Grow a list from the kind of small thing that the phrase fits best, if it fits any."""
        pool, points, kinds = self._parts
        fits, leads = self.model.logits(kinds, text[None])[:, 0], self._leads(kinds, text, kinds)
        best = (fits + leads).argmax()
        if fits[best] < _LEAST or leads[best] < 0:
            return self.pools.run(pool.detector(points[best], NOTHING))
        return self.pools.run(expand(pool, points[best]))

    def _leads(
        self, crops: np.ndarray, text: np.ndarray, usual: np.ndarray | None = None
    ) -> np.ndarray:
        """By how much in log odds a phrase beats its rivals on (..., d) crops.

        Half of what each scores on the `usual` crops is taken off: a mark's background is no rival.
        """
        crops = crops if usual is None else crops - usual.mean(axis=0) / 2
        logits = self.model.logits(crops, np.vstack([text, self.rivals]))
        return logits[..., 0] - np.partition(logits[..., 1:], -_RIVALS)[..., -_RIVALS]

    @cached_property
    def _scenes(self) -> np.ndarray:
        pool = self.pools[SCENES]
        images = np.arange(len(pool.rows))
        return self._embed(pool, images, np.zeros_like(images), "Reading the images for phrases")

    @cached_property
    def _parts(self) -> tuple[Pool, np.ndarray, np.ndarray]:
        """The pool of parts, and the vectors in it and in the model of the kinds that recur."""
        pool = self.pools[DEEP if self.pools.dataset.views.own_regions else SPOTS]
        some = pool.vectors[:, :_ODDEST] if pool.view.scale == "spot" else pool.vectors
        points = recurring(some[: _MOST_PARTS // some.shape[1]], _KINDS)
        shown = []
        for scores, regions, _ in map(pool.best, points):
            nearest = np.argsort(-scores, kind="stable")[:_SHOWN]
            shown.append((nearest, regions[nearest]))
        images, regions = np.hstack(shown)
        crops = self._embed(pool, images, regions, "Reading small parts for phrases")
        return pool, points, crops.reshape(len(points), -1, crops.shape[1]).mean(axis=1)

    def _embed(self, pool: Pool, images: np.ndarray, regions: np.ndarray, stage: str) -> np.ndarray:
        crops = crops_of(pool.view, pool.rows[images], regions)
        return embed_crops(self.model, self.pools.dataset, crops, self.pools.runtime, stage)
