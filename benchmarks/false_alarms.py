"""How often does a random split give a finding? At most 5% of the time, within sampling error.

The search never sees the groups, so it runs once for each collection; the test, the selection and
the groups are fresh for every split. Near-copies are found from the pixels, as in any diff.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import binomtest

from benchmarks.jitter import burst
from benchmarks.planting import dataset_of, photos
from sidelight.execution.runtime import Runtime
from sidelight.learn.codes import representatives
from sidelight.workflows.diff.discovery import Question, judge
from sidelight.workflows.diff.proposals import propose


def in_shares(*shares):
    return lambda rng, families: rng.choice(len(shares), families.max() + 1, p=shares)[families]


def confounded(rng, classes):
    """Each class leans 80 to 20 towards a random group; within a class the groups are random."""
    leaning = rng.choice([0.2, 0.8], classes.max() + 1)
    return (rng.random(len(classes)) < leaning[classes]).astype(int)


def make_bursts(paths, work):
    """Three shots of each photo: itself, and two with everything slightly changed."""
    rng, shots = np.random.default_rng(0), []
    for number, path in enumerate(paths):
        shots += [path, *(str(Path(work) / f"{number}-{shot}.jpg") for shot in range(2))]
        with Image.open(path) as photo:
            for copy in shots[-2:]:
                burst(photo.convert("RGB"), rng).save(copy, quality=92)
    return shots


class Collection:
    def __init__(self, paths, options):
        self.runtime, self.splits = Runtime(jobs=options.jobs), options.splits
        self.dataset = dataset_of(paths, options.cues, self.runtime)
        units = self.dataset.units
        self.rows = representatives(units.bursts, np.random.default_rng(0))
        self.families = propose(self.dataset.views, self.rows, units.units, 0, self.runtime)

    def report(self, name, draw, families, controls=None):
        """`draw(rng, families)` gives the groups."""
        count, dataset, alarms = len(families), self.dataset, 0
        controls = np.zeros(count, int) if controls is None else controls
        for split in range(self.splits):
            rng = np.random.default_rng([split, *name.encode()])
            groups, everything = draw(rng, families), np.ones(count, bool)
            question = Question(
                dataset.views, groups, controls, dataset.units.units, self.rows, everything
            )
            alarms += bool(judge(self.families, question, rng, self.runtime).found)
        low, high = binomtest(alarms, self.splits).proportion_ci()
        share = f"{alarms / self.splits:.1%} ({low:.1%} to {high:.1%})"
        print(f"| {name} | {alarms}/{self.splits} | {share} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--splits", type=int, default=200)
    parser.add_argument("--cues")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    paths = photos(options.data, "caltech")
    each = np.arange(len(paths))
    classes = np.unique([Path(path).parent.name for path in paths], return_inverse=True)[1]

    print("| Split | With a finding | Share (95% interval) |\n|---|---|---|")
    plain = Collection(paths, options)
    plain.report("two equal groups", in_shares(0.5, 0.5), each)
    plain.report("10% against 90%", in_shares(0.1, 0.9), each)
    plain.report("five groups", in_shares(*[0.2] * 5), each)
    plain.report("class confounded, with `--control`", confounded, classes, classes)
    plain.splits = min(10, options.splits)
    plain.report("class confounded, without it (should differ)", confounded, classes)
    with tempfile.TemporaryDirectory() as work:
        shots = Collection(make_bursts(photos(options.data, "flowers102")[:333], work), options)
        shots.report("bursts of three", in_shares(0.5, 0.5), np.arange(999) // 3)


if __name__ == "__main__":
    main()
