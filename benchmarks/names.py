"""The names that `diff --name` gives on real photos, and the time that naming adds.

python -m benchmarks.names DATA [--only tennis] [--out DIR]

Whether a name fits has to be judged from the pictures: `--out` keeps the reports.
"""

import argparse
import time
from pathlib import Path

import sidelight

KEYS = {"tennis": None, "yosemite": None, "office_caltech": "folder2", "corel1000": None}
STAGE = "Naming patterns"


def run(source, by, jobs):
    """The result, and the seconds from the stage before naming to the last region named."""
    last = {}

    def progress(stage, done, total):
        if stage == STAGE:
            last["named"] = time.perf_counter()
        elif "named" not in last:
            last["before"] = time.perf_counter()

    result = sidelight.diff(source, by, name=True, jobs=jobs, progress=progress)
    return result, last["named"] - last["before"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=KEYS)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    for name in [options.only] if options.only else KEYS:
        result, seconds = run(options.data / name, KEYS[name], options.jobs)
        asked = [pattern for pattern in result.patterns if pattern.scope == "region"]
        named = sum(pattern.name is not None for pattern in asked)
        print(f"\n{name}: {named} of {len(asked)} region patterns named in {seconds:.1f} s")
        for group in dict.fromkeys(pattern.group for pattern in asked):
            names = [pattern.name or "-" for pattern in asked if pattern.group == group]
            print(f"  {group or 'common'}: {', '.join(names)}")
        print("  first ten:", ", ".join(f"{p.id} {p.name or '-'}" for p in asked[:10]))
        if options.out:
            result.save(options.out / name)


if __name__ == "__main__":
    main()
