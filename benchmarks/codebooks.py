"""When side information helps a region codebook, on Office-Caltech.

    python -m benchmarks.codebooks DATA sizes | tags | confounded

The concept is a photo's class. Half of each source's photos of each class are for training, and
every setting is chosen on those; the rest test.

sizes       All the training photos have a label, and the side information is the source.
tags        Five of each class have a label, and all have a tag that is made from the class, or not.
confounded  Through ``train``: of two sources, each class comes almost wholly from one.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import train_test_split

import sidelight
from sidelight.collection import Item
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import extract, open_collection
from sidelight.learn.d2c2.classifier import CodebookClassifier, Examples
from sidelight.learn.d2c2.presets import kmeans_codebook
from sidelight.learn.folds import balanced_sample
from sidelight.learn.metrics import score_classes
from sidelight.vision.cues import PAPER
from sidelight.vision.describe import Describer
from sidelight.vision.settings import VisionSettings

ROWS = {
    "bow": "k-means words, histogram",
    "bow-max": "k-means words, greatest similarity",
    "k-means": "k-means words, encoded as D2C2's are",
    "paper": "unique + common, the paper's settings",
    "d2c2-unique": "unique",
    "d2c2-common": "common",
    "d2c2": "unique + common",
}
LABEL_FREE = ("bow", "bow-max", "k-means")


def split_photos(data: Path, runtime: Runtime) -> list[pl.DataFrame]:
    """The training and test halves: path, source, label, and the last two as codes."""
    paths = [Path(item.path) for item in open_collection(data / "office_caltech", runtime).items]
    photos = pl.DataFrame(
        [(str(path), *path.parts[-3:-1]) for path in paths],
        ["path", "source", "label"],
        orient="row",
    ).with_columns(pl.col("source", "label").rank("dense").cast(int).sub(1).name.suffix("_code"))
    strata = (100 * photos["source_code"] + photos["label_code"]).to_numpy()
    halves = train_test_split(range(len(photos)), test_size=0.5, stratify=strata, random_state=0)
    return [photos[sorted(rows)] for rows in halves]


def read_examples(photos: pl.DataFrame, runtime: Runtime) -> Examples:
    items = [Item(path) for path in photos["path"]]
    features = extract(items, Describer(VisionSettings.parse(PAPER)), runtime)
    cues = {cue: features.stack(f"cue.{cue}") for cue in PAPER}
    labels, sources = photos["label_code"].to_numpy(), photos["source_code"].to_numpy()
    return Examples(cues, labels, sources, np.arange(len(items)), np.ones(len(items)))


def learn(method: str, words: int, seed: int, train: Examples) -> CodebookClassifier:
    if method == "k-means":
        return CodebookClassifier.on(kmeans_codebook(train.cues, words, seed), train, seed)
    if method != "paper":
        return CodebookClassifier.fit(method, train, words, seed)
    model = sidelight.D2C2(
        words // 2 // len(set(train.groups)),
        words // 2,
        epsilon=0,
        shrinkage=0,
        exemplars="members",
        cue_weights=dict.fromkeys(train.cues, 1),
        common_order="kmeans",
        random_state=seed,
    ).fit(train.cues, groups=train.groups)
    return CodebookClassifier.on(model.codebook_, train._replace(groups=None), seed)


def mean_average_precision(
    method: str, words: int, seed: int, train: Examples, test: Examples
) -> float:
    return score_classes(test.labels, learn(method, words, seed, train).class_scores(test.cues)).map


def print_row(title: str, cells: Iterable[list[float]], digits: int = 3) -> None:
    """Each cell's mean and its standard error."""
    texts = [
        f"{np.mean(runs):.{digits}f} ± {np.std(runs) / max(1, len(runs) - 1) ** 0.5:.{digits}f}"
        for runs in cells
    ]
    print(f"| {title} | {' | '.join(texts)} |", flush=True)


def print_head(*titles: str) -> None:
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")


def sizes(train: Examples, test: Examples, options: argparse.Namespace) -> None:
    print_head("MAP", *(f"{words} words" for words in options.words))
    for method in options.methods:
        known = train._replace(groups=None) if method in LABEL_FREE else train
        runs = (
            [mean_average_precision(method, words, s, known, test) for s in range(options.seeds)]
            for words in options.words
        )
        print_row(ROWS[method], runs)


def tags(train: Examples, test: Examples, options: argparse.Namespace) -> None:
    def run(method: str, tag: str | None, words: int, seed: int) -> float:
        rng, truth = np.random.default_rng(seed), train.labels
        labels, chosen = np.full_like(truth, -1), balanced_sample(truth, 5 * 10, rng)
        labels[chosen] = truth[chosen]
        random = rng.integers(10, size=len(truth))
        noisy = np.where(rng.random(len(truth)) < 0.5, random, truth)
        groups = {"coarse": truth // 2, "noisy": noisy, "random": random, "source": train.groups}
        known = train._replace(labels=labels, groups=groups.get(tag))
        return mean_average_precision(method, words, seed, known, test)

    print_head("MAP", *(f"{words} words" for words in options.words))
    rows = [(method, None) for method in LABEL_FREE]
    rows += [("d2c2", tag) for tag in ("coarse", "noisy", "random", "source")]
    for method, tag in [*rows, ("k-means", "coarse"), ("k-means", "noisy")]:
        runs = ([run(method, tag, w, seed) for seed in range(options.seeds)] for w in options.words)
        print_row(f"{ROWS[method]}; {tag or 'no'} tag", runs)


def confounded(train: pl.DataFrame, test: pl.DataFrame, options: argparse.Namespace) -> None:
    def worst(sources: list[str], own: int, other: int, by: str | None, seed: int) -> float:
        homes = pl.Series(np.random.default_rng(seed).permutation(sources * 5))
        photos = train.filter(pl.col("source").is_in(sources)).sample(
            fraction=1, shuffle=True, seed=seed
        )
        most = np.where(photos["source"] == homes[photos["label_code"]], own, other)
        photos = photos.filter(pl.int_range(pl.len()).over("source", "label") < pl.Series(most))
        model = sidelight.train(
            photos, "label", by=by, method="d2c2", cues=options.cues, seed=seed, jobs=options.jobs
        )
        halves = (test.filter(source=source) for source in sources)
        return 100 * min(
            (model.predict(half, jobs=options.jobs)["label"] == half["label"]).mean()
            for half in halves
        )

    pairs = [["amazon", other] for other in options.against]
    print_head("Accuracy in the worse source", *map(" and ".join, pairs))
    for title, *design in (
        ("Confounded", 15, 1, None),
        ("Confounded, `--by source`", 15, 1, "source"),
        ("Not confounded", 8, 8, None),
    ):
        print_row(title, ([worst(p, *design, s) for s in range(options.seeds)] for p in pairs), 1)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("table", choices=["sizes", "tags", "confounded"])
    parser.add_argument("--words", type=int, nargs="+", default=[200], help="for sizes and tags")
    parser.add_argument("--methods", nargs="+", choices=ROWS, default=ROWS, help="for sizes")
    parser.add_argument("--cues", default=",".join(PAPER), help="for confounded")
    parser.add_argument("--against", nargs="+", default=["webcam", "caltech"], help="likewise")
    parser.add_argument("--seeds", type=int, default=5, help="runs to average over")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()

    runtime = Runtime(jobs=options.jobs)
    halves = split_photos(options.data, runtime)
    if options.table == "confounded":
        confounded(*halves, options)
    else:
        table = sizes if options.table == "sizes" else tags
        table(*(read_examples(half, runtime) for half in halves), options)


if __name__ == "__main__":
    main()
