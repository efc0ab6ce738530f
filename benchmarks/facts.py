"""With one to three facts planted, is there one leading finding for each, and no other?

Each fact is on 30%, 60% or all of one of two groups of 100 photos, independently of the others. A
finding stands for a fact if its members have an F1 of 0.7 and it is of the right sort: on the mark,
or found by the cue that measures the change.
"""

import argparse
import tempfile
import zlib
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

import sidelight
from benchmarks.marks import LOCAL, plant
from benchmarks.planting import DEVELOPMENT_MARKS, DEVELOPMENT_POOLS, REPORTED_POOLS, Trial, photos

GROUP = 100
CUES = {
    "resolution": {"resolution", "aspect"},
    "blur": {"sharpness"},
    "grey": {"saturation"},
    "compression": {"compression"},
}
"""The whole-image changes, in the order in which they are made, and the cues that measure each."""


def draw_facts(rng, count, marks):
    """Each fact's kind and share. A mark is twice as likely as each change."""
    slots = rng.choice([*CUES, "mark", "mark"], count, replace=False).tolist()
    others = iter(rng.permutation(marks).tolist())
    kinds = [next(others) if slot == "mark" else slot for slot in slots]
    order = ["resolution", "blur", "grey", *LOCAL, "compression"]
    return {kind: rng.choice([0.3, 0.6, 1.0]) for kind in sorted(kinds, key=order.index)}


def make_trials(paths, facts, style, rng, work):
    """A `Trial` for each fact, all with one table."""
    paths, boxes = list(map(str, rng.permutation(paths)[: 2 * GROUP])), {kind: {} for kind in facts}
    chosen = {}
    for kind, share in facts.items():  # one fact in three is in the second group
        within = np.r_[rng.permutation(GROUP) < share * GROUP, np.zeros(GROUP, bool)]
        chosen[kind] = within[::-1] if rng.random() < 1 / 3 else within
    for index in range(2 * GROUP):
        if kinds := [kind for kind in facts if chosen[kind][index]]:
            with Image.open(paths[index]) as opened:
                photo = opened.convert("RGB")
            paths[index] = str(Path(work) / f"{index}.png")
            for kind in kinds:
                photo, boxes[kind][paths[index]] = plant(kind, photo, style, rng)
            photo.save(paths[index], compress_level=1)
    table = pl.DataFrame({"path": paths, "group": ["a"] * GROUP + ["b"] * GROUP})
    return [Trial(kind, table, boxes[kind]) for kind in facts]


def stands_for(result, pattern, trial):
    if trial.kind not in CUES:
        return trial.f1(result, pattern) >= 0.7
    mirror = Trial(
        trial.kind, trial.table, dict.fromkeys(set(trial.table["path"]) - set(trial.boxes))
    )
    both = max(one.f1(result, pattern) for one in (trial, mirror))  # "sharp" says "blurred" too
    return pattern.cue in CUES[trial.kind] and both >= 0.7


def run(options, number):
    """The planted facts, the result, and how many of the facts have a leading finding."""
    pools = DEVELOPMENT_POOLS if options.development else REPORTED_POOLS
    pool = pools[number // 3 % len(pools)]
    rng = np.random.default_rng([zlib.crc32(pool.encode()), number])
    facts = draw_facts(
        rng, 1 + number % 3, DEVELOPMENT_MARKS if options.development else list(LOCAL)
    )
    with tempfile.TemporaryDirectory() as work:
        trials = make_trials(photos(options.data, pool), facts, number, rng, work)
        result = sidelight.diff(
            trials[0].table, "group", cues=options.cues, name=False, jobs=options.jobs
        )
    return facts, result, sum(any(stands_for(result, p, t) for p in result.leading) for t in trials)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--trials", type=int, default=60)
    parser.add_argument("--first", type=int, default=0, help="the number of the first trial")
    parser.add_argument("--cues")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()

    rows = []
    for number in range(options.first, options.first + options.trials):
        facts, result, found = run(options, number)
        rows.append((len(facts), len(result.leading) == len(facts), found == len(facts)))
        if not all(rows[-1]):
            said = [(p.cue, p.description, p.counts) for p in result.leading]
            print(f"trial {number}: planted {facts}; leading {said}", flush=True)
    print("| Facts | Trials | As many leading | None lost | Both |\n" + "|---" * 5 + "|")
    for count in (1, 2, 3, "all"):
        _, equal, kept = np.array([row for row in rows if count in (row[0], "all")]).T
        print(f"| {count} | {len(equal)} | {equal.sum()} | {kept.sum()} | {(equal & kept).sum()} |")


if __name__ == "__main__":
    main()
