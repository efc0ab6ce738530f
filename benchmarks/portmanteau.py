"""The Portmanteau poster's table on flowers102 or birds200, with 500 words.

Every setting is chosen on a held-out third of the training images. One pass over the images
finds the words of all the chosen rows, and is cached.
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sidelight.execution.runtime import Runtime
from sidelight.execution.threads import single_threaded_libraries
from sidelight.features.extraction import open_collection
from sidelight.learn.fusion import ColourAttention, LateFusion
from sidelight.learn.metrics import score_classes
from sidelight.learn.portmanteau.estimator import Portmanteau
from sidelight.learn.portmanteau.word_encoder import WordEncoder
from sidelight.vision.backbone import DEFAULT_BACKBONE
from sidelight.vision.local.cues import CLASSIC, DEEP, PAPER
from sidelight.workflows.classify.local_classifier import LocalClassifier, parse_cues
from sidelight.workflows.classify.local_words import LocalImages, find_words
from sidelight.workflows.classify.vocabularies import learn_vocabularies

TRAINING = {"flowers102": ("train", "val"), "birds200": ("train",)}


class Row(NamedTuple):
    title: str
    cues: Sequence[str]
    encoder: WordEncoder
    published: tuple[float, float] | None = None


def hard(**parameters) -> Portmanteau:
    return Portmanteau(softness=0, **parameters)


ROWS = {
    "portmanteau": Row("Independent + α + β", PAPER, hard(), (73.3, 22.4)),
    "classic": Row("Hand-made cues (`--cues classic`)", CLASSIC, Portmanteau()),
    "deep": Row("Deep cue (the default)", [DEEP], Portmanteau()),
    "deep-100": Row("Deep cue, 100 words", [DEEP], Portmanteau(100)),
    "alpha": Row("Independent + α", PAPER, hard(beta=1), (66.4, 21.6)),
    "independent": Row("Independent", PAPER, hard(alpha=0.5, beta=2), (63.5, 19.8)),
    "empirical": Row("Direct empirical", PAPER, hard(joint="empirical"), (64.6, 18.9)),
    "shape": Row("Shape only", ["sift"], LateFusion(), (60.7, 12.9)),
    "colour": Row("Colour only", ["colour-names"], LateFusion(), (48.5, 16.8)),
    "early": Row("Early fusion", parse_cues(PAPER, "early-fusion"), LateFusion(), (70.5, 17.0)),
    "late": Row("Late fusion", PAPER, LateFusion()),
    "late-classic": Row(
        "Late fusion of the `classic` cues", CLASSIC, LateFusion(alpha=[1] * 4, pyramid="centre")
    ),
    "opponent": Row("OpponentSIFT", ["opponent-sift"], LateFusion(), (69.2, 14.0)),
    "c-sift": Row("C-SIFT", ["c-sift"], LateFusion(), (65.9, 13.9)),
    "attention": Row("Colour attention", PAPER, ColourAttention()),
}


class Split(NamedTuple):
    images: LocalImages
    labels: np.ndarray


def read_splits(data: Path, name: str, cues: Sequence[str], runtime: Runtime) -> list[Split]:
    """The training and test images as words, from vocabularies that saw only the former."""
    splits, vocabularies = [], None
    for folders in (TRAINING[name], ("test",)):
        collection = open_collection([data / name / folder for folder in folders], runtime)
        labels = collection.grouping("folder").codes
        vocabularies = vocabularies or learn_vocabularies(
            collection.items, labels, cues, 0, runtime
        )
        images = find_words(collection.items, cues, vocabularies, DEFAULT_BACKBONE, runtime)
        splits.append(Split(images, labels[images.features.kept]))
    return splits


def accuracy(
    encoder: WordEncoder, cues: Sequence[str], train: Split, test: Split, runtime: Runtime
) -> tuple[float, LocalClassifier]:
    """Mean class accuracy in percent, and the classifier."""
    known, count = train.images.only(cues), len(train.labels)
    fitted = LocalClassifier.fit(
        known, train.labels, np.arange(count), np.ones(count), encoder, DEFAULT_BACKBONE, runtime
    )
    scores = fitted.class_scores(test.images.only(fitted.cues))
    return 100 * score_classes(test.labels, scores).mean_class_accuracy, fitted


def describe_setting(encoder: WordEncoder) -> str:
    cues = zip(encoder.reader_.cues, encoder.alpha_, strict=True)
    return (
        ", ".join(f"{cue} {weight:.2f}" for cue, weight in cues)
        + f"; β {encoder.beta_:g}; softness {encoder.softness_:g}; pyramid {encoder.pyramid_}"
    )


def measure(row: Row, train: Split, test: Split, name: str, runtime: Runtime) -> None:
    started = time.process_time()
    found, fitted = accuracy(row.encoder, row.cues, train, test, runtime)
    published = row.published[list(TRAINING).index(name)] if row.published else ""
    print(
        f"| {row.title} | {found:.1f} | {published} | {fitted.shape[1]:,}"
        f" | {describe_setting(fitted.encoder)} | {time.process_time() - started:.0f} |",
        flush=True,
    )


def measure_probe(train: Split, test: Split) -> None:
    """The peer: scikit-learn's logistic regression, with C chosen by cross-validation."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV

    started = time.process_time()
    grid = {"C": [10, 100, 1000, 10_000]}
    probe = GridSearchCV(LogisticRegression(max_iter=300, tol=1e-5), grid, cv=3)
    probe.fit(train.images.embeddings(), train.labels)
    scores = score_classes(test.labels, probe.decision_function(test.images.embeddings()))
    print(
        f"| Linear probe | {100 * scores.mean_class_accuracy:.1f} | | {probe.n_features_in_}"
        f" | C {probe.best_params_['C']} | {time.process_time() - started:.0f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=TRAINING)
    parser.add_argument("--rows", nargs="+", choices=[*ROWS, "probe"], default=[*ROWS, "probe"])
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()

    runtime = Runtime(jobs=options.jobs)
    used = {cue for key in options.rows for cue in (ROWS[key].cues if key in ROWS else [DEEP])}
    train, test = read_splits(options.data, options.name, sorted(used), runtime)
    print(f"{options.name}: {len(train.labels):,} training and {len(test.labels):,} test images\n")
    print("| Method | Mean class accuracy | Published | Length | Setting | CPU seconds |")
    print("|---|---|---|---|---|---|", flush=True)
    with single_threaded_libraries():
        for key in options.rows:
            if key == "probe":
                measure_probe(train, test)
            else:
                measure(ROWS[key], train, test, options.name, runtime)


if __name__ == "__main__":
    main()
