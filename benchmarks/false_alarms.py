"""How often does a random split give a finding? At most 5% of the time, within sampling error.

The search never sees the groups, so it runs once for each collection; the test, the selection and
the groups are fresh for every split. Near-copies are found from the pixels, as in any diff.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import binomtest

from benchmarks.jitter import burst
from benchmarks.planting import dataset_of, photos
from benchmarks.sequences import fixed_cameras, frame_sequences
from sidelight.execution.runtime import Runtime
from sidelight.features.units import count_units
from sidelight.learn.codes import combine, representatives
from sidelight.learn.scan.permutation import ALPHA
from sidelight.workflows.diff.breakage import scan_flaws
from sidelight.workflows.diff.discovery import Question, judge
from sidelight.workflows.diff.proposals import propose


def in_shares(*shares):
    return lambda rng, families: rng.choice(len(shares), families.max() + 1, p=shares)[families]


def in_halves(rng, sources):
    return (rng.permutation(sources.max() + 1) % 2)[sources]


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

    def differs(self, groups, controls, rng):
        """Whether `diff` would say so: by a pattern, by a flaw or by the overall test."""
        dataset, count = self.dataset, groups.max() + 1
        units = count_units(dataset.likeness, groups, dataset.unit_keys, "image", False)
        dataset = replace(
            dataset, groups=groups, controls=controls, units=units, names=[""] * count
        )
        strata, everything = combine(controls, units.backgrounds), np.ones(len(groups), bool)
        question = Question(groups, strata, units.units, self.rows, everything, count)
        flaws = scan_flaws(dataset, None, rng, self.runtime)
        found = judge(
            dataset, np.arange(len(groups)), question, self.families, flaws, rng, self.runtime
        )
        assert found.testable.any()
        overall = found.overall is not None and found.p_value(found.overall) <= ALPHA
        return bool(found.findings or found.flaws or overall)

    def report(self, name, draw, families, controls=None):
        """`draw(rng, families)` gives the groups."""
        controls, alarms = np.zeros(len(families), int) if controls is None else controls, 0
        for split in range(self.splits):
            rng = np.random.default_rng([split, *name.encode()])
            groups = draw(rng, families)
            alarms += self.differs(groups[self.dataset.kept], controls[self.dataset.kept], rng)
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
    for name, build in [("fixed cameras", fixed_cameras), ("frame sequences", frame_sequences)]:
        with tempfile.TemporaryDirectory() as work:
            frames, sources = build(options.data, work)
            Collection(frames, options).report(name, in_halves, np.asarray(sources))


if __name__ == "__main__":
    main()
