"""Phrases as vectors. Those of the built-in names come with the package.

So naming needs neither the text tower, which is more than half of the download, nor the half
minute that it takes over the list. Run this module to embed the built-in names again.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.store.cache import Cache
from sidelight.vision import language
from sidelight.vision.backbone.encoder import graph_folder
from sidelight.vision.language.siglip import Siglip
from sidelight.vision.language.vocabulary import read_vocabulary

PHOTO, DRAWN = "a photo of {}", "a small {} drawn on a photo"
"""The captions that a phrase is put in."""

_BUILT_IN = Path(language.__file__).with_name("names.npz")


def embed_phrases(
    model: Siglip, phrases: Sequence[str], runtime: Runtime, prompt: str = PHOTO
) -> np.ndarray:
    """(phrases, d) unit vectors. They belong to the model, so are kept beside its graphs."""
    known, cache = built_in(model.key) if prompt == PHOTO else {}, Cache(graph_folder().parent)
    keys = {one: f"{model.key} {prompt.format(one)}" for one in phrases if one not in known}
    known |= {
        one: np.frombuffer(kept, "<f4") for one, key in keys.items() if (kept := cache.get(key))
    }
    missing = [one for one in keys if one not in known]
    vectors = parallel_map(model.embed_text, map(prompt.format, missing), runtime)
    for done, (one, vector) in enumerate(zip(missing, vectors, strict=True), 1):
        known[one] = vector.astype("<f4")
        cache.put(keys[one], known[one].tobytes())
        runtime.progress("Reading new phrases", done, len(missing))
    return np.stack([known[one] for one in phrases])


def built_in(key: str) -> dict[str, np.ndarray]:
    """The vectors that come with the package, if they are those of the model with this key."""
    with np.load(_BUILT_IN) as stored:
        if stored["model"] != key:
            return {}
        vectors = stored["levels"] * stored["steps"] + stored["mean"]
        return dict(zip(stored["names"].tolist(), vectors, strict=True))


def _write_built_in() -> None:
    model, names = Siglip(), read_vocabulary()
    vectors = embed_phrases(model, names, Runtime())
    mean = vectors.mean(axis=0)
    steps = np.abs(vectors - mean).max(axis=0) / 127
    levels = np.rint((vectors - mean) / steps).astype(np.int8)
    np.savez_compressed(
        _BUILT_IN, model=model.key, names=names, mean=mean, steps=steps, levels=levels
    )


if __name__ == "__main__":
    _write_built_in()
