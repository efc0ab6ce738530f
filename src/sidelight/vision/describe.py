"""From a picture to its record: regions, and every cue for them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from sidelight.exceptions import InputError, UnreadableError
from sidelight.execution.runtime import Progress, silent
from sidelight.picture import Picture
from sidelight.resampling import by_area
from sidelight.vision.backbone import load_backbone
from sidelight.vision.cues import CLASSIC, Cue, get_cue
from sidelight.vision.fingerprint import fingerprint
from sidelight.vision.ignoring import MARGIN, outside, paint_over
from sidelight.vision.regions.masks import Regions
from sidelight.vision.regions.segmentation import segment
from sidelight.vision.regions.spots import PATCHES_PER_SPOT, find_spots
from sidelight.vision.scene import Scene
from sidelight.vision.settings import DETAILS, VisionSettings

VERSION = 7
"""Part of the cache key. Raise it whenever regions, spots, or code that cues share change."""

SHORTEST_SIDE = 16
_LARGEST = float(np.finfo(np.float16).max)


class Describer:
    """Turns a `Picture` into a record of arrays. Picklable and thread-safe.

    The record has R regions whatever the image; one with fewer repeats them.

    ================  =========================================================================
    ``size``          (2,) width and height of the full-size image
    ``boxes``         (R, 4) x0, y0, x1, y1 as fractions of the frame
    ``areas``         (R,) share of the frame
    ``mask.*``        what `region_mask` needs; the shapes vary from image to image
    ``fingerprint``   for finding copies
    ``embedding``     (d,) the backbone's vector for the whole image, if the deep cue is on
    ``spots``         (S, d) int8 and ``spot_boxes`` (S, 4), if it is on; see `find_spots`
    ``cue.<name>``    (R, d), or (1, d) for a whole-image cue; float16, or int8 for "deep"
    ================  =========================================================================

    Attributes
    ----------
    key : changes whenever the records would.
    size : the longer side that pictures should be decoded at.
    is_light : whether it holds no model, and no code of the user's, which another process might
        not import as this one did.
    """

    def __init__(
        self, settings: VisionSettings, device: str = "cpu", progress: Progress = silent
    ) -> None:
        self.settings = settings
        self.detail = DETAILS[settings.detail]
        self.size = self.detail.decoded
        self.cues = tuple(get_cue(name) for name in settings.cues)
        self.backbone = (
            load_backbone(settings.backbone, device, progress) if "deep" in settings.cues else None
        )
        self.is_light = set(settings.cues) <= set(CLASSIC)
        identity = [
            VERSION,
            self.detail,
            sorted(cue.key for cue in self.cues),
            sorted(settings.ignore),
            self.backbone.key if self.backbone else None,
        ]
        self.key = "regions-" + hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]

    def __call__(self, picture: Picture) -> dict[str, np.ndarray]:
        return self.many([picture])[0]

    def many(self, pictures: Sequence[Picture]) -> list[dict[str, np.ndarray]]:
        """The same records, a step at a time for all the pictures.

        A step's code then stays in the processor's cache, which saves a third on tiny images.
        """
        scenes = [self.look(picture) for picture in pictures]
        rows = [np.arange(self.detail.regions) % len(scene.regions) for scene in scenes]
        records = [
            {
                "size": np.array([scene.picture.width, scene.picture.height], np.int32),
                "fingerprint": fingerprint(scene.picture.pixels),
            }
            for scene in scenes
        ]
        each = list(zip(records, scenes, rows, strict=True))
        for record, scene, some in each:
            record |= scene.regions.to_record(some)
            if scene.layers:
                record["embedding"] = scene.layers.embedding.astype(np.float16)
                record["spots"], record["spot_boxes"] = find_spots(
                    scene.layers.middle,
                    scene.regions.covered(),
                    self.detail.patches // PATCHES_PER_SPOT,
                )
        for cue in self.cues:
            for record, scene, some in each:
                values = compute_cue(cue, scene)
                record[f"cue.{cue.name}"] = values[some] if cue.scope == "region" else values
        return records

    def look(self, picture: Picture) -> Scene:
        """Paint over the ignored areas, run the backbone and find the regions."""
        ignore = self.settings.ignore
        shape = _working_shape(picture.pixels.shape, self.detail.working)
        valid = outside(ignore, shape)
        if ignore:
            if not (valid.any() and outside(ignore, picture.pixels.shape, MARGIN).any()):
                raise UnreadableError("nothing is left of it outside the ignored areas")
            picture = replace(picture, pixels=paint_over(picture.pixels, ignore))
        pixels = by_area(picture.pixels, (shape[1], shape[0]))
        layers = (
            self.backbone.layers(picture.pixels, self.detail.patches) if self.backbone else None
        )
        if picture.regions is None:
            regions = segment(pixels, valid, self.detail.regions, layers.last if layers else None)
        else:
            regions = _own_regions(picture.regions, valid, self.detail.regions)
        return Scene(pixels, regions, picture, layers, ignore)


def _working_shape(shape: tuple[int, ...], side: int) -> tuple[int, int]:
    """Shrink the longer side to `side`, but leave a panorama at least half that high."""
    height, width = shape[:2]
    scale = min(1, max(side / max(height, width), side / 2 / min(height, width)))
    return max(round(height * scale), SHORTEST_SIDE), max(round(width * scale), SHORTEST_SIDE)


def _own_regions(masks: np.ndarray, valid: np.ndarray, limit: int) -> Regions:
    """The user's masks at the working size, less the ignored areas."""
    kept = []
    for mask in masks:
        cover = cv2.resize(mask.astype(np.float32), valid.shape[::-1], interpolation=cv2.INTER_AREA)
        cover *= valid
        if cover.any():
            # Relative to the peak, so that a mask thinner than a working pixel survives.
            kept.append(cover >= cover.max() / 2)
    if not kept:
        raise UnreadableError("its masks or boxes are empty, or lie in the ignored areas")
    if len(kept) > limit:
        raise UnreadableError(
            f"it has {len(kept)} masks or boxes; the limit is {DETAILS['normal'].regions},"
            f" or {DETAILS['fine'].regions} with detail 'fine'"
        )
    return Regions.from_masks(np.array(kept))


def compute_cue(cue: Cue, scene: Scene) -> np.ndarray:
    """A cue's values as they are stored. The checks are for cues that users write."""
    values = np.asarray(cue.compute(scene))
    rows = len(scene.regions) if cue.scope == "region" else 1
    shape = values.shape
    if values.ndim < 2:
        values = values.reshape((-1, 1) if cue.scope == "region" else (1, -1))
    columns = len(cue.measures) or values.shape[-1]
    if values.shape != (rows, columns) or not columns:
        raise InputError(
            f"the cue {cue.name!r} must return shape ({rows}, {len(cue.measures) or 'd'}),"
            f" a row for each {cue.scope}; got {shape}"
        )
    if values.dtype == np.int8:
        return values
    if not np.abs(values).max() <= _LARGEST:
        raise InputError(
            f"the cue {cue.name!r} returned NaN or a value beyond ±65504; scale it to about 1"
        )
    return values.astype(np.float16)
