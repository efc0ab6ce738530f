"""Is a planted mark the top finding, with the right members?

It is on 25 of 500 photos, or 100 for a whole-image change. With --common it is on 60% of 150
photos against 20% of 150. Settings are chosen with --development, which uses other photos.
"""

import argparse
import tempfile

import numpy as np

import sidelight
from benchmarks.marks import LOCAL, WHOLE
from benchmarks.planting import DEVELOPMENT_MARKS, DEVELOPMENT_POOLS, REPORTED_POOLS, make_trial


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--kinds", nargs="+", default=[*LOCAL, *WHOLE])
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--first", type=int, default=0, help="the number of the first trial")
    parser.add_argument("--cues")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--common", action="store_true")
    options = parser.parse_args()
    pools = DEVELOPMENT_POOLS if options.development else REPORTED_POOLS

    goal = 0.9 if options.common else 0.8
    print(f"| Mark | Photos | F1 ≥ {goal} | Median F1 | Found | Each trial |")
    print("|---" * 6 + "|")
    for kind in options.kinds:
        marked, scores = 90 if options.common else 100 if kind in WHOLE else 25, []
        sizes = (30, 150) if options.common else ()
        for number in range(options.first, options.first + options.trials):
            with tempfile.TemporaryDirectory() as work:
                pool = pools[number % len(pools)]
                trial = make_trial(options.data, work, pool, kind, number, marked, *sizes)
                result = sidelight.diff(
                    trial.table, "group", cues=options.cues, name=False, jobs=options.jobs
                )
                scores.append(trial.top_f1(result))
        scores = np.array(scores)
        name = kind.replace("_", " ") + " *" * (kind in DEVELOPMENT_MARKS)
        print(
            f"| {name} | {marked} | {(scores >= goal).sum()}/{len(scores)}"
            f" | {np.median(scores):.2f} | {(scores >= 0.4).sum()}/{len(scores)}"
            f" | {' '.join(f'{s:.2f}' for s in scores)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
