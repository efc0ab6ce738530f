"""Do prevalences hold on fresh images? `diff` sees some photos, and `match` counts the rest.

The held-out share is itself an estimate, so an interval is judged against it in two ways: as it
stands, which even a perfect interval would fail at times, and widened by the held-out sampling
error, which is the figure to compare with 95%.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import sidelight
from benchmarks.planting import make_trial


def labelled(folder, pattern, level):
    paths = sorted(Path(folder).absolute().glob(pattern))
    groups = [path.parents[level].name for path in paths]
    return pl.DataFrame({"path": map(str, paths), "group": groups})


def compare(table, seen, seed, options):
    """By finding and group: the expected share, its interval, the held-out share and count."""
    table = table.sample(fraction=1, shuffle=True, seed=seed)
    running = {"seed": seed, "jobs": options.jobs}
    result = sidelight.diff(table[:seen], "group", cues=options.cues, name=False, **running)
    fresh = sidelight.match(result, table[seen:], "group", **running)
    return [
        (
            p.expected[g.name],
            *p.intervals[g.name],
            fresh.pattern(p.id).prevalence[g.name],
            g.units,
            g.name == p.group,
        )
        for p in result.leading
        for g in fresh.groups
    ]


def report(name, rows):
    estimate, low, high, fresh, count, own = np.array(rows, float).T
    error = 1.96 * np.sqrt(fresh * (1 - fresh) / count)
    reach = np.where(fresh < estimate, estimate - low, high - estimate)
    gap = estimate - fresh
    print(
        f"| {name} | {len(rows)} | {np.mean((low <= fresh) & (fresh <= high)):.0%}"
        f" | {np.mean(abs(gap) <= np.hypot(reach, error)):.0%} | {abs(gap).mean():.3f}"
        f" | {gap[own > 0].mean():+.3f} | {gap[own == 0].mean():+.3f} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=8)
    parser.add_argument("--cues")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    yosemite = labelled(options.data / "yosemite", "*/*.jpg", 0)
    office = labelled(options.data / "office_caltech", "*/*/*.jpg", 1)
    shops = office.filter(pl.col("group").is_in(["amazon", "caltech"]))

    print(
        "| Data | Intervals | Hold the held-out share | Allowing for its error | Mean gap", end=""
    )
    print(" | Bias in its group | Bias in the others |\n" + "|---" * 7 + "|")
    for name, table, seen in [
        ("`yosemite`, halves", yosemite, len(yosemite) // 2),
        ("`yosemite`, 160 seen", yosemite, 160),
        ("Amazon against Caltech, 300 seen", shops, 300),
    ]:
        report(
            name, [r for seed in range(options.trials) for r in compare(table, seen, seed, options)]
        )
    rows = []
    for seed in range(options.trials):
        with tempfile.TemporaryDirectory() as work:
            trial = make_trial(options.data, work, "flowers102", "watermark", seed, 50)
            rows += compare(trial.table, 500, seed, options)
    report("a watermark on 10%, halves", rows)


if __name__ == "__main__":
    main()
