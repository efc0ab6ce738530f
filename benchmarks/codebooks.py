"""D2C2's codebooks against k-means words on Office-Caltech, with the paper's six cues.

    python -m benchmarks.codebooks DATA [--words 100 200 300 400 500]

The side information is a photo's source and the concept is its class. Half of each source's photos
of each class train the codebook and the SVM, whose penalty is chosen on that half; the rest test.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from sidelight import D2C2
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import extract, open_collection
from sidelight.learn.d2c2.presets import Codebook, fit_codebook
from sidelight.learn.metrics import score_classes
from sidelight.learn.svm import KernelSVM
from sidelight.vision.cues import PAPER
from sidelight.vision.describe import Describer
from sidelight.vision.settings import VisionSettings

ROWS = {
    "bow": "k-means words, histogram",
    "bow-max": "k-means words, max similarity",
    "bow-leaning": "k-means words, max similarity, each leaning on one cue",
    "paper": "unique + common, the paper's settings",
    "d2c2-unique": "unique",
    "d2c2-common": "common",
    "d2c2": "unique + common",
}

Photos = tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]
"""Cues, sources and classes."""


def read_halves(data: Path, runtime: Runtime) -> tuple[Photos, Photos]:
    items = open_collection(data / "office_caltech", runtime).items
    features = extract(items, Describer(VisionSettings.parse(PAPER)), runtime)
    folders = np.array([Path(item.path).parts[-3:-1] for item in features.items])
    sources, classes = (np.unique(names, return_inverse=True)[1] for names in folders.T)
    strata = sources * (classes.max() + 1) + classes
    halves = train_test_split(range(len(strata)), test_size=0.5, stratify=strata, random_state=0)
    train, test = (
        ({cue: features.stack(f"cue.{cue}")[rows] for cue in PAPER}, sources[rows], classes[rows])
        for rows in map(np.sort, halves)
    )
    return train, test


def learn(method: str, words: int, seed: int, cues: dict, sources: np.ndarray) -> Codebook:
    if method == "paper":
        model = D2C2(
            words // 2 // len(set(sources)),
            words // 2,
            epsilon=0,
            shrinkage=0,
            exemplars="members",
            cue_weights=dict.fromkeys(cues, 1),
            common_order="kmeans",
            random_state=seed,
        )
        return model.fit(cues, groups=sources).codebook_
    if method == "bow-leaning":
        # The uneven cue weights of unique words, handed out in turn with no side information.
        codebook = fit_codebook("bow-max", cues, words=words, seed=seed)
        turns = np.eye(len(cues), dtype=np.float32)[np.arange(len(codebook)) % len(cues)]
        return replace(codebook, shares=(codebook.shares + turns) / 2)
    return fit_codebook(method, cues, sources, words=words, seed=seed)


def mean_average_precision(
    method: str, words: int, seed: int, train: Photos, test: Photos
) -> float:
    codebook = learn(method, words, seed, *train[:2])
    known, unknown = codebook.encode(train[0]), codebook.encode(test[0])
    if not codebook.histogram:
        scaler = StandardScaler().fit(known)
        known, unknown = scaler.transform(known), scaler.transform(unknown)
    svm = KernelSVM("chi2" if codebook.histogram else "rbf").fit(known, train[2])
    return score_classes(test[2], svm.class_scores(unknown)).map


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--words", type=int, nargs="+", default=[200])
    parser.add_argument("--methods", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--seeds", type=int, default=1, help="codebooks to average over")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()

    train, test = read_halves(options.data, Runtime(jobs=options.jobs))
    print(f"MAP; {len(train[1])} training and {len(test[1])} test photos\n")
    print(f"| Codebook | {' | '.join(f'{words} words' for words in options.words)} |")
    print("|---" * (1 + len(options.words)) + "|")
    for method in options.methods:
        cells = []
        for words in options.words:
            runs = [
                mean_average_precision(method, words, seed, train, test)
                for seed in range(options.seeds)
            ]
            spread = f" ± {np.std(runs, ddof=1):.3f}" if len(runs) > 1 else ""
            cells.append(f"{np.mean(runs):.3f}{spread}")
        print(f"| {ROWS[method]} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
