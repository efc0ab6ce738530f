"""A mark drifts in over five periods of 200 photos. Is its pattern labelled new?"""

import argparse
import tempfile

import numpy as np
import polars as pl

import sidelight
from benchmarks.planting import REPORTED_POOLS, make_trial

MARKED = {2021: 0, 2022: 0, 2023: 10, 2024: 25, 2025: 45}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    years = [year for year, count in MARKED.items() for _ in range(count)]
    years += [year for year, count in MARKED.items() for _ in range(200 - count)]

    print("| Mark | Photos | F1 | Trend | Prevalence by year |\n" + "|---" * 5 + "|")
    for pool, kind in zip(REPORTED_POOLS, ["caption", "watermark", "ruler"], strict=True):
        with tempfile.TemporaryDirectory() as work:
            trial = make_trial(options.data, work, pool, kind, 0, sum(MARKED.values()))
            table = trial.table.with_columns(year=pl.Series(years))
            result = sidelight.diff(table, "year", name=False, jobs=options.jobs)
        top = result.patterns[0]
        shares = np.round(list(top.prevalence.values()), 2).tolist()
        print(f"| {kind} | `{pool}` | {trial.top_f1(result):.2f} | {top.trend} | {shares} |")


if __name__ == "__main__":
    main()
