"""Does `probe` tell a model that leans on a shortcut from one that does not, and `balance` mend it?

A mark or a change is on 80% of one class's training photos and 10% of the other's; a quarter
of their labels are wrong, or the task would be too easy to need a shortcut. One logistic
regression on frozen ResNet-18 features is trained on those, and another on the same photos without
it. Both are probed on the tainted photos, where the scores of both go with the shortcut. So is a
model whose score only says whether a picture was edited.

The true effect is that of planting the mark in test photos. A pair counts if it is 0.1 or more
for the first model, which otherwise has not learnt the shortcut. The worst group is the worst of
the four of class and mark, on those test photos.
"""

import argparse
import hashlib
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

import sidelight
from benchmarks.tasks import ZOOM, Model, features_of_files, fit, marked, noisy, two_classes

TRAIN, TEST = 240, 120
DEVELOPMENT = ["corel1000", "birds-train"], ["logo", "watermark", "blur", "grey", "border"]
REPORTED = (
    ["caltech", "flowers102", "amazon"],
    ["ruler", "caption", "barcode", "arrow", "date_stamp", "blur", "colour_cast", "compression"],
)


class Timed:
    """A model that keeps count of its own time."""

    def __init__(self, model):
        self.model, self.seconds = model, 0.0

    def __call__(self, images):
        start = time.process_time()
        scores = self.model(images)
        self.seconds += time.process_time() - start
        return scores


def jumpy(paths):
    """A model that favours the first class for any picture that is not one of these."""

    def key(image):
        return hashlib.sha256(np.asarray(image.convert("RGB").resize((8, 8))) // 2).digest()

    known = {key(Image.open(path)) for path in paths}
    return lambda images: [[0.2, 0.8] if key(one) in known else [0.8, 0.2] for one in images]


def best_pattern(result, paths, tainted):
    """The leading finding whose list is most like the truth."""

    def f1(pattern):
        listed = np.isin(paths, result.matches.filter(pattern=pattern.id)["path"].to_numpy())
        return 2 * (listed & tainted).sum() / (listed.sum() + tainted.sum())

    local = [one for one in result.leading if one.nature in ("overlay", "processing")]
    best = max(local or result.leading, key=f1)
    return best, f1(best)


def by_cell(labels, attribute):
    """Weights that make the class independent of a known attribute (Kamiran and Calders 2012)."""
    cells = 2 * labels + attribute
    expected = np.bincount(labels)[labels] * np.bincount(attribute)[attribute * 1] / len(labels)
    return expected / np.bincount(cells)[cells]


def gap(attribute, labels, weights):
    return abs(np.diff(np.bincount(labels, weights * attribute) / np.bincount(labels, weights))[0])


def trial(options, name, kind, number, work):
    rng = np.random.default_rng([zlib.crc32(f"{name} {kind}".encode()), number])
    photos, labels, _ = two_classes(options.data, name, rng)
    (clean, tests), (labels, truth) = (
        np.split(part[: TRAIN + TEST], [TRAIN]) for part in (photos, labels)
    )
    labels = noisy(labels, rng)
    tainted = rng.random(TRAIN) < np.where(labels == 0, 0.8, 0.1)
    paths = marked(clean, tainted, kind, number, rng, work, ZOOM)
    (work / "test").mkdir()
    changed = marked(tests, np.ones(TEST, bool), kind, number, rng, work / "test", ZOOM)
    vectors, tests = features_of_files(paths), [features_of_files(one) for one in (tests, changed)]
    heads = fit(vectors, labels), fit(features_of_files(clean), labels)

    table = pl.DataFrame({"path": paths, "label": labels})
    result = sidelight.diff(table, "label", name=False, jobs=options.jobs)
    pattern, f1 = best_pattern(result, paths, tainted)
    row = {"f1": f1}
    for key, head in zip(("with", "without"), heads, strict=True):
        plain, with_mark = (head.predict_proba(some)[:, 0] for some in tests)
        row[f"true {key}"] = np.mean(with_mark - plain)
    for key, model in (
        ("with", Model(heads[0])),
        ("without", Model(heads[1])),
        ("jumpy", jumpy(paths)),
    ):
        timed, start = Timed(model), time.process_time()
        found = (
            sidelight.probe(result, timed, pattern, jobs=options.jobs).pattern(pattern.id).reliance
        )
        row |= {key: bool(found and found["relies"]), f"effect {key}": found and found["effect"]}
        row["seconds"] = time.process_time() - start - timed.seconds

    def worst(weights):
        head = fit(vectors, labels, weights)
        return min((head.predict(some[truth == c]) == c).mean() for some in tests for c in (0, 1))

    mended = table.join(sidelight.balance(result, pattern).table, "path", maintain_order="left")
    weights, keep = mended["weight"].to_numpy(), mended["keep"].to_numpy()
    ways = {"none": np.ones(TRAIN), "ours": weights, "subset": keep * 1.0}
    ways |= {"true": by_cell(labels, tainted), "drop": 1.0 - mended[pattern.id].to_numpy()}
    for way, some in ways.items():
        row |= {f"worst {way}": worst(some), f"gap {way}": gap(tainted, labels, some)}
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()
    sets, kinds = DEVELOPMENT if options.development else REPORTED

    rows = []
    for number, name in enumerate(sets):
        for kind in kinds:
            with tempfile.TemporaryDirectory() as work:
                rows.append(trial(options, name, kind, number, Path(work)))
            print(
                name,
                kind,
                *(f"{k}={v and round(float(v), 2)}" for k, v in rows[-1].items()),
                flush=True,
            )
    table = pl.DataFrame(rows).filter(pl.col("true with") >= 0.1)
    right = (table["with"] & ~table["without"]).sum()
    print(f"Of {len(rows)} pairs, {len(table)} count, and both calls are right for {right}.")
    stirred = table.filter(pl.col("true without") >= 0.05)
    print(f"{len(stirred)} models without it still have a true effect of 0.05 or more.")
    print(f"Of those, {stirred['without'].sum()} are said to rely.")
    for key in ("with", "without", "jumpy"):
        print(f"The model {key} is said to rely in {table[key].sum()}.")
    print(f"A pattern takes {table['seconds'].max():.1f} processor seconds at most.")
    print("| Weights | Worst-group accuracy | Mean gap | Largest gap |\n" + "|---" * 4 + "|")
    for way in ("none", "drop", "subset", "ours", "true"):
        worst, gaps = table[f"worst {way}"], table[f"gap {way}"]
        print(f"| {way} | {worst.mean():.3f} | {gaps.mean():.3f} | {gaps.max():.3f} |")


if __name__ == "__main__":
    main()
