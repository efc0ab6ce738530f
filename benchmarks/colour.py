"""Does binding colour to deep words help, on tasks where colour should matter?

    python -m benchmarks.colour DATA

Each run trains on 60 random photos of each class and tests on up to 150 others, with and without
the colour cue.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

import sidelight
from benchmarks.codebooks import print_head, print_row

TASKS = {
    "Summer or winter": ("yosemite/summer", "yosemite/winter"),
    "DSLR or webcam": ("office_caltech/dslr", "office_caltech/webcam"),
}
CUES = ("deep", "deep,colour-moments")
TRAINING, TESTING = 60, 150


def accuracies(folders: list[Path], seed: int, jobs: int | None) -> list[float]:
    rng = np.random.default_rng(seed)
    rows = [
        (str(path), folder.name, number < TRAINING)
        for folder in folders
        for number, path in enumerate(rng.permutation(sorted(folder.rglob("*.jpg"))))
        if number < TRAINING + TESTING
    ]
    photos = pl.DataFrame(rows, ["path", "label", "trains"], orient="row")
    train, test = photos.filter("trains"), photos.filter(~pl.col("trains"))
    models = (sidelight.train(train, cues=cues, seed=seed, jobs=jobs) for cues in CUES)
    return [100 * model.evaluate(test, jobs=jobs).mean_class_accuracy for model in models]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()

    print_head("Task", *(f"`{cues}`" for cues in CUES), "Gain")
    for title, names in TASKS.items():
        folders = [options.data / name for name in names]
        runs = [accuracies(folders, seed, options.jobs) for seed in range(options.seeds)]
        alone, bound = np.transpose(runs)
        print_row(title, [alone, bound, bound - alone], 1)


if __name__ == "__main__":
    main()
