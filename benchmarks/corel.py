"""Diverse Density prototypes with an SVM on COREL-2000's region features, 10 and 20 classes.

    python -m benchmarks.corel DATA

Each run trains on a random half of every class and tests on the rest. Every setting that varies is
chosen by cross-validation on the training half.
"""

import argparse
from pathlib import Path

from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit, cross_val_score
from sklearn.preprocessing import StandardScaler

from benchmarks.mil import PAPER, classifier, percentages, read_bags


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    bags, labels = read_bags(options.data, "corel2000")
    halves = StratifiedShuffleSplit(options.repeats, test_size=0.5, random_state=0)
    scaled = classifier()
    scaled.steps.insert(1, ("scale", "passthrough"))
    grid = {"prototypes__min_separation": [0, 0.4], "scale": ["passthrough", StandardScaler()]}
    models = classifier(**PAPER), classifier(), GridSearchCV(scaled, grid, cv=3)
    print("| Classes | Paper's objective | Defaults | Chosen on the training half |")
    print("|---|---|---|---|")
    for classes in (10, 20):
        kept = labels < classes
        subset = [bag for bag, keep in zip(bags, kept, strict=True) if keep]
        cells = [
            percentages(
                cross_val_score(model, subset, labels[kept], cv=halves, error_score="raise")
            )
            for model in models
        ]
        print(f"| {classes} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
