"""Region codebooks by name: D2C2's three, and the k-means baselines that they are judged by."""

from typing import Any, Literal

import numpy as np

from sidelight.exceptions import InputError
from sidelight.learn.bags import bag_sizes, sample_evenly
from sidelight.learn.d2c2.codebook import Codebook, leaning_shares
from sidelight.learn.d2c2.conventions import check_count, encode_groups
from sidelight.learn.d2c2.cue_space import CueSpace, any_cue, check_cues
from sidelight.learn.d2c2.estimator import D2C2
from sidelight.learn.kmeans import kmeans

_D2C2_PARTS: dict[str, Literal["unique", "common", "both"]] = {
    "d2c2": "both",
    "d2c2-unique": "unique",
    "d2c2-common": "common",
}
METHODS = (*_D2C2_PARTS, "bow", "bow-max")

_SAMPLED_REGIONS = 32_000
_DECAY = 0.75


def fit_codebook(
    method: str,
    cues: Any,
    groups: np.ndarray | None = None,
    *,
    words: int = 200,
    seed: int = 0,
    jobs: int | None = None,
) -> Codebook:
    """Learn about ``words`` words from cue name -> (images, regions, features) arrays.

    "d2c2" has half unique and half common words, and every group gets at least one. "bow" and
    "bow-max" share k-means words and ignore ``groups``, the side information; the first encodes
    by a histogram, the second by the paper's greatest similarity.
    """
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}; got {method!r}.")
    check_count("words", words)
    cues = check_cues(cues)
    if method in _D2C2_PARTS:
        part = _D2C2_PARTS[method]
        count = len(encode_groups(groups, len(any_cue(cues)), "groups")[0])
        each = max(1, words // (count if part == "unique" else 2 * count))
        common = {"unique": 0, "common": words, "both": max(1, words - each * count)}[part]
        model = D2C2(
            each,
            common,
            codebook=part,
            decay=_DECAY,
            common_order="kmeans",
            n_jobs=jobs,
            random_state=seed,
        )
        return model.fit(cues, groups=groups).codebook_
    plain = kmeans_codebook(cues, words, seed)
    centres = list(plain.exemplars.regions[:, None])
    return Codebook.of(plain.space, centres, histogram=method == "bow")


def kmeans_codebook(cues: Any, words: int, seed: int = 0) -> Codebook:
    """k-means words, encoded as "d2c2" encodes: the best codebook without side information."""
    sizes, rng = bag_sizes(any_cue(cues)), np.random.default_rng(seed)
    sample = sample_evenly(np.zeros_like(sizes), int(_SAMPLED_REGIONS / sizes.mean()), rng)
    space = CueSpace.fit(cues, sample)
    centres = kmeans(space.pack(cues, sample).regions, words, rng)
    shares = leaning_shares(np.arange(len(centres)), len(cues))
    return Codebook.of(space, list(centres[:, None]), shares, decay=_DECAY)
