"""Are the patterns the right ones? Held-out AUC on `yosemite`, and the courts of `tennis`.

With --out, the reports are saved there to be looked at.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import sidelight
from benchmarks.intervals import labelled

COURT = (0.36, 0.42, 0.64, 0.7)
"""A part of the frame that lies on the playing surface in every broadcast."""


def held_out_auc(table, seed, cues, method, jobs):
    """The AUC, on one half, of the pattern that the other half ranks first."""
    table = table.sample(fraction=1, shuffle=True, seed=seed)
    seen, fresh = table[: len(table) // 2], table[len(table) // 2 :]
    result = sidelight.diff(
        seen, "group", cues=cues, method=method, name=False, seed=seed, jobs=jobs
    )
    scores = result.patterns[0].score(fresh, jobs=jobs)["score"]
    return roc_auc_score(fresh["group"] == result.patterns[0].group, scores)


def court_rank(result, event):
    """The place, among an event's patterns, of the first that is its court and no other's."""
    own = [p for p in result.patterns if p.group == event and p.scope == "region"]
    for rank, pattern in enumerate(own, 1):
        masks = result.matches.with_row_index().filter(pl.col("pattern") == pattern.id)["index"]
        masks = [mask for row in masks[:10] if (mask := result.mask_of(row)) is not None]
        elsewhere = max(share for name, share in pattern.prevalence.items() if name != event)
        if masks and np.median([court_share(mask) for mask in masks]) > 0.5 and elsewhere < 0.1:
            return rank
    return None


def court_share(mask):
    x0, y0, x1, y1 = (np.array(COURT) * (2 * mask.shape[::-1])).astype(int)
    return 0 if mask.all() else mask[y0:y1, x0:x1].mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    table = labelled(options.data / "yosemite", "*/*.jpg", 0)

    print("| Cues | Method | Held-out AUC, mean | Each split |\n|---|---|---|---|")
    for cues, method in [("default", "scan"), ("classic", "scan"), ("default", "d2c2")]:
        scores = [held_out_auc(table, s, cues, method, options.jobs) for s in range(options.splits)]
        each = " ".join(f"{score:.3f}" for score in scores)
        print(f"| {cues} | {method} | {np.mean(scores):.3f} | {each} |", flush=True)
    for cues in ("default", "classic"):
        tennis = sidelight.diff(options.data / "tennis", cues=cues, jobs=options.jobs)
        ranks = {group.name: court_rank(tennis, group.name) for group in tennis.groups}
        print(f"tennis, {cues} cues, place of the court: {ranks}")
        if options.out:
            tennis.save(options.out / f"tennis-{cues}")
            seasons = sidelight.diff(table, "group", cues=cues, jobs=options.jobs)
            seasons.save(options.out / f"yosemite-{cues}")


if __name__ == "__main__":
    main()
