"""Diverse Density prototypes with an SVM on five multiple-instance sets, ten-fold.

    python -m benchmarks.mil DATA

Every setting that varies is chosen by a further cross-validation inside the training folds.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import Pipeline

from sidelight import DiverseDensity
from sidelight.learn.svm import KernelSVM

PUBLISHED_EM_DD = {"musk1": 84.9, "musk2": 86.9, "elephant": 77.1, "fox": 60.9, "tiger": 73.0}
GRID = {"prototypes__epsilon": [0.05, 0.5], "prototypes__max_iter": [3, 12]}
PAPER = {"epsilon": 0, "shrinkage": 0, "threshold": True, "min_separation": 0, "max_iter": 100}


def read_bags(data: Path, name: str) -> tuple[list[np.ndarray], np.ndarray]:
    """The bags and labels of a table whose columns are bag_label, bag_id and the features."""
    table = pl.read_csv(data / "mil" / f"{name}.csv.gz", infer_schema_length=None)
    bags = table.partition_by("bag_id", maintain_order=True)
    labels = np.array([bag["bag_label"][0] for bag in bags])
    return [bag.drop("bag_label", "bag_id").to_numpy() for bag in bags], labels


def classifier(**settings) -> Pipeline:
    return Pipeline([("prototypes", DiverseDensity(**settings)), ("svm", KernelSVM("rbf"))])


def percentages(scores: np.ndarray) -> str:
    """The mean of repeated runs' accuracies, with their standard deviation."""
    spread = f" ± {100 * scores.std(ddof=1):.1f}" if len(scores) > 1 else ""
    return f"{100 * scores.mean():.1f}{spread}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=options.repeats, random_state=0)
    models = [
        classifier(**PAPER),
        classifier(),
        GridSearchCV(classifier(), GRID, scoring="roc_auc", cv=4),
    ]
    print("| Set | EM-DD, published | Paper's objective | Defaults | Chosen in the folds |")
    print("|---|---|---|---|---|")
    for name, published in PUBLISHED_EM_DD.items():
        bags, labels = read_bags(options.data, name)
        cells = []
        for model in models:
            scores = cross_val_score(
                model, bags, labels, cv=folds, scoring="accuracy", error_score="raise"
            )
            cells.append(percentages(scores.reshape(options.repeats, -1).mean(axis=1)))
        print(f"| {name} | {published} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
