"""Real logos, watermarks and copyright lines of many kinds: how much of them do the findings list?

The set's own labels are the truth, though some are wrong. A photo counts as listed if any leading
finding for the marked group has it. The patterns are also matched on photos that were held out.
"""

import argparse
from pathlib import Path

import polars as pl

import sidelight
from benchmarks.intervals import labelled


def scores(result, ids):
    """The precision, recall and F1 of the patterns' members together."""
    listed = result.matches.filter(pl.col("pattern").is_in(ids)).unique("path")
    hits, marked = (listed["group"] == "marked").sum(), result.groups[-1].images
    figures = hits / max(len(listed), 1), hits / marked, 2 * hits / (len(listed) + marked)
    return " | ".join(f"{figure:.2f}" for figure in figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=600)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    table = labelled(options.data / "shop_marks", "*/*", 0).sample(fraction=1, shuffle=True, seed=0)
    seen, fresh = table[: options.photos], table[options.photos : 2 * options.photos]
    result = sidelight.diff(seen, "group", name=False, jobs=options.jobs)
    later = sidelight.match(result, fresh, "group", jobs=options.jobs)
    if options.out:
        result.save(options.out)
    own = [pattern for pattern in result.leading if pattern.group == "marked"]
    print("| Findings | Photos | Precision | Recall | F1 |\n" + "|---" * 5 + "|")
    for name, patterns in [
        ("the first", own[:1]),
        (
            f"the {sum(p.nature == 'overlay' for p in own)} overlays",
            [p for p in own if p.nature == "overlay"],
        ),
        (f"all {len(own)}", own),
    ]:
        for which, outcome in [("seen", result), ("held out", later)]:
            print(f"| {name} | {which} | {scores(outcome, [p.id for p in patterns])} |")


if __name__ == "__main__":
    main()
