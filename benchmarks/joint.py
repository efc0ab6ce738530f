"""The poster's Jensen-Shannon plot: two estimates of p(shape, colour | class) against the truth.

The truth is the joint counted over the test images. The estimates are the poster's, from raw
counts in a few training images: counted directly, or as the product of the two marginals.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import entr

from benchmarks.portmanteau import TRAINING, Split, read_splits
from sidelight.execution.runtime import Runtime
from sidelight.vision.local.cues import PAPER

IMAGES = (1, 2, 3, 5, 10, 15, 20)


def joint_counts(split: Split, indices: np.ndarray) -> np.ndarray:
    sizes = [len(split.images.vocabularies[cue]) for cue in PAPER]
    images = [split.images[index] for index in indices]
    words = [np.concatenate([image[cue] for image in images]) for cue in PAPER]
    return np.bincount(np.ravel_multi_index(words, sizes), minlength=np.prod(sizes)).reshape(sizes)


def jensen_shannon(truth: np.ndarray, estimate: np.ndarray) -> float:
    """In bits. Where only one of the two has mass, that mass adds half a bit."""
    both = (truth > 0) & (estimate > 0)
    p, q = truth[both] / truth.sum(), estimate[both] / estimate.sum()
    shared = np.sum(entr((p + q) / 2) - (entr(p) + entr(q)) / 2) / np.log(2)
    return float(shared + (2 - p.sum() - q.sum()) / 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=TRAINING)
    parser.add_argument("--plot", type=Path, default="jensen-shannon.png")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()

    train, test = read_splits(options.data, options.name, PAPER, Runtime(jobs=options.jobs))
    counts = [count for count in IMAGES if count <= np.bincount(train.labels).min()]
    rng = np.random.default_rng(0)
    divergences = []
    for label in np.unique(train.labels):
        truth = joint_counts(test, np.flatnonzero(test.labels == label))
        members = rng.permutation(np.flatnonzero(train.labels == label))
        for count in counts:
            direct = joint_counts(train, members[:count])
            independent = np.outer(direct.sum(axis=1), direct.sum(axis=0))
            divergences.append([jensen_shannon(truth, joint) for joint in (direct, independent)])
    means = np.reshape(divergences, (-1, len(counts), 2)).mean(axis=0)

    print("| Training images a class | Direct empirical | Independent |\n|---|---|---|")
    for count, (direct, independent) in zip(counts, means, strict=True):
        print(f"| {count} | {direct:.3f} | {independent:.3f} |")
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(counts, means, "o-", label=["direct empirical", "independent"])
    axes.set(xlabel="Training images a class", ylabel="Jensen-Shannon divergence (bits)")
    axes.set(title=options.name, xticks=counts)
    axes.legend()
    figure.savefig(options.plot)


if __name__ == "__main__":
    main()
