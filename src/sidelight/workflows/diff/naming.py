"""Suggest a name for each pattern, with an image-text model that runs on this machine."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sidelight.collection import Item, read_picture
from sidelight.errors import InputError, UnreadableError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.learn.names import choose_name
from sidelight.results.illustration import Located, typical_members
from sidelight.store.cache import Cache
from sidelight.vision.backbone.encoder import graph_folder
from sidelight.vision.ignoring import Box, cover
from sidelight.vision.language.siglip import DEFAULT_MODEL, Siglip
from sidelight.vision.language.vocabulary import Names, read_vocabulary
from sidelight.vision.settings import VisionSettings

_PROMPT = "a photo of {}"
_MEMBERS = 5
_OTHERS = 24
_MARGINS = (1.1, 3.0)  # the region by itself, and in its surroundings
_CROP_SIDE = 224
_LARGEST_DECODE = 2048


class Region(NamedTuple):
    """A box in an image: x0, y0, x1, y1 as fractions of its width and height."""

    item: Item
    box: Box


class Naming:
    """Names patterns. Make it before the long work: a bad vocabulary or model is refused at once.

    Parameters
    ----------
    vocabulary : a text file with a name on each line, or the names; None for the built-in ones.
    model : Hugging Face name or folder of a SigLIP model.
    ignore : boxes that are covered in every image before the model sees it.

    Attributes
    ----------
    notes : sentences for the result, which say why naming failed if it did.
    """

    def __init__(
        self,
        vocabulary: Names = None,
        model: str | os.PathLike[str] | None = None,
        ignore: tuple[Box, ...] = (),
        wanted: bool = True,
    ):
        self.vocabulary = read_vocabulary(vocabulary)
        self.model = os.fspath(model or DEFAULT_MODEL)
        self.ignore = ignore
        self.wanted = wanted
        self.notes: list[str] = []

    @classmethod
    def parse(
        cls,
        name: bool | None,
        vocabulary: Names,
        model: str | os.PathLike[str] | None,
        vision: VisionSettings,
    ) -> "Naming":
        """Validate the arguments of `diff`."""
        if name is False and vocabulary is not None:
            raise InputError("a vocabulary is for naming, which is turned off; drop one of the two")
        wanted = ("deep" in vision.cues or vocabulary is not None) if name is None else name
        if wanted and model is not None:
            Siglip(os.fspath(model))
        return cls(vocabulary, model, vision.ignore, wanted)

    def titled(
        self, dataset: Dataset, patterns: Sequence[Located], seed: int, runtime: Runtime
    ) -> tuple[list[Located], list[str]]:
        """The patterns with their names, and notes for the result."""
        if not self.wanted:
            return list(patterns), []
        items, boxes = dataset.features.items, dataset.views.arrays["boxes"]
        members = {
            pattern.summary.id: [
                Region(items[row], tuple(pattern.detection.boxes[row].tolist()))
                for row in typical_members(dataset, pattern)[:24]
            ]
            for pattern in patterns
            if pattern.summary.description is None and pattern.summary.parent is None
        }
        drawn = np.random.default_rng(seed).integers(boxes.shape[:2], size=(48, 2)).tolist()
        others = [Region(items[row], tuple(boxes[row][region].tolist())) for row, region in drawn]
        names = self.names(members, others, runtime)
        named = [
            p._replace(summary=replace(p.summary, name=names.get(p.summary.id))) for p in patterns
        ]
        return named, self.notes

    def names(
        self, members: Mapping[str, Sequence[Region]], others: Sequence[Region], runtime: Runtime
    ) -> dict[str, str | None]:
        """A name for each pattern, or None where no name fits well.

        Names are not worth a search, so a failure gives no names and a note, and never raises.

        Parameters
        ----------
        members : each pattern's regions, the most typical first.
        others : regions drawn at random from all the groups, from which a name must set a
            pattern apart.
        """
        if not members:
            return {}
        sets = [others[:_OTHERS], *(_spread(regions) for regions in members.values())]
        try:
            background, *logits = self.logits(sets, runtime)
            chosen = [choose_name(one, background) for one in logits]
        except Exception as error:  # a download, the tokenizer or the runtime: no common base class
            cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
            self.notes.append(f"The patterns have no names, since naming failed: {cause}.")
            logging.getLogger(__name__).warning(self.notes[-1])
            return {}
        return {
            pattern: None if index is None else self.vocabulary[index]
            for pattern, index in zip(members, chosen, strict=True)
        }

    def logits(self, sets: Sequence[Sequence[Region]], runtime: Runtime) -> list[np.ndarray]:
        """For each set, the (regions, 2, names) log odds that a name goes with a view of a region.

        A region whose image can no longer be read has no row.
        """
        runtime = replace(runtime, cluster=None)
        model = Siglip(self.model, runtime.progress)
        texts = _embed_names(model, self.vocabulary, runtime)
        regions = [region for some in sets for region in some]
        vectors = []
        embed = partial(_embed_region, ignore=self.ignore)
        for vector in parallel_map(embed, regions, runtime, shared=model):
            vectors.append(vector)
            runtime.progress("Naming patterns", len(vectors), len(regions))
        stream = iter(vectors)
        rows = [[v for _ in some if (v := next(stream)) is not None] for some in sets]
        shape = (-1, len(_MARGINS), texts.shape[1])
        return [model.logits(np.reshape(some, shape), texts) for some in rows]


def _spread(regions: Sequence[Region]) -> Sequence[Region]:
    """A few members from the more typical half, since the very first are often much alike."""
    step = max(len(regions) // (2 * _MEMBERS), 1)
    return regions[::step][:_MEMBERS]


def _embed_names(model: Siglip, names: Sequence[str], runtime: Runtime) -> np.ndarray:
    """(names, d). They belong to the model, not to any images, so are kept beside its graphs."""
    cache = Cache(graph_folder().parent)
    keys = {name: f"{model.key} {_PROMPT.format(name)}" for name in names}
    stored = {name: cache.get(key) or b"" for name, key in keys.items()}
    missing = [name for name in names if not stored[name]]
    vectors = parallel_map(model.embed_text, map(_PROMPT.format, missing), runtime)
    for done, (name, vector) in enumerate(zip(missing, vectors, strict=True), 1):
        stored[name] = vector.astype("<f4").tobytes()
        cache.put(keys[name], stored[name])
        runtime.progress("Learning the names (first use only)", done, len(missing))
    return np.stack([np.frombuffer(stored[name], "<f4") for name in names])


def _embed_region(model: Siglip, region: Region, ignore: tuple[Box, ...]) -> np.ndarray | None:
    x0, y0, x1, y1 = region.box
    size = min(round(_CROP_SIDE / max(min(x1 - x0, y1 - y0), 0.01)), _LARGEST_DECODE)
    try:
        pixels = cover(read_picture(region.item, size), ignore)
    except UnreadableError:
        return None
    return np.stack([model.embed_image(_crop(pixels, region.box, margin)) for margin in _MARGINS])


def _crop(pixels: np.ndarray, box: Box, margin: float) -> np.ndarray:
    """The box enlarged by `margin`, widened where it is a sliver or only a few pixels across."""
    frame = np.array(pixels.shape[1::-1])
    start, end = np.reshape(box, (2, 2)) * frame
    size = end - start
    size = np.minimum(margin * np.maximum(size, max(size.max() / 3, 36)), frame)
    left, top = np.clip((start + end - size) / 2, 0, frame - size).astype(int)
    width, height = np.ceil(size).astype(int)
    return pixels[top : top + height, left : left + width]
