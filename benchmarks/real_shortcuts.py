"""What classifiers of two real data sets lean on, and what `balance` does about it.

On `chest_xrays`, a classifier of COVID against no findings is probed for every leading finding. On
`actions`, whose test photos lack each action's usual place, it is trained again under the weights
for each class's first finding that is a setting. Its errors are then sliced.
"""

import argparse
from pathlib import Path

import polars as pl

import sidelight
from benchmarks.tasks import features_of_files, fit, train_on


def table_of(folder, pattern):
    paths = sorted(folder.absolute().glob(pattern))
    return pl.DataFrame({"path": map(str, paths), "label": [path.parent.name for path in paths]})


def chest_xrays(options):
    table = table_of(options.data / "chest_xrays", "*/*").filter(pl.col("label") != "pneumonia")
    model = train_on(table["path"], table["label"])
    result = sidelight.diff(table, "label", jobs=options.jobs)
    probed = sidelight.probe(result, model, jobs=options.jobs)
    probed.save(options.out / "chest_xrays")
    print(probed)
    for one in probed.leading:
        print(one.id, one.counts, one.reliance or one.not_probed)


def actions(options):
    train, test = (table_of(options.data / "actions" / split, "*/*") for split in ("train", "test"))
    result = sidelight.diff(train, "label", jobs=options.jobs)
    settings = {one.group: one for one in reversed(result.leading) if one.nature == "setting"}
    balanced = sidelight.balance(result, list(settings.values()))
    print(result, balanced, sep="\n")
    weights = train.join(balanced.table, "path", maintain_order="left")["weight"].to_numpy()
    vectors, tests = (features_of_files(table["path"]) for table in (train, test))
    for way, some in {"the weights": weights, "no weights": None}.items():
        guesses = fit(vectors, train["label"], some).predict(tests)
        right = test.with_columns(right=guesses == test["label"].to_numpy())
        worst = right.group_by("label").agg(pl.mean("right"))["right"].min()
        print(f"With {way}: accuracy {right['right'].mean():.3f}, worst class {worst:.3f}")
    slices = sidelight.errors(test.with_columns(guess=guesses), "label", "guess", jobs=options.jobs)
    slices.save(options.out / "actions")
    print(slices)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("reports"))
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    chest_xrays(options)
    actions(options)


if __name__ == "__main__":
    main()
