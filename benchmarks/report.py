"""The report's size and loading time, for made-up results of growing size over real photos.

    python -m benchmarks.report DATA

Pictures come from ``DATA/flowers102``. File names are random, which compresses worst.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import Browser, sync_playwright

from sidelight.collection import Item
from sidelight.comparison import MATCH_SCHEMA, Comparison, Group, PatternSummary
from sidelight.execution.runtime import Runtime
from sidelight.results.examples import ExampleRequest, example_budget, make_examples
from sidelight.results.result import Result

SIZES = [(1_000, 2, 20), (10_000, 10, 60), (100_000, 50, 300)]  # images, groups, patterns
PREVALENCE = 0.05


def made_up(photos: list[Path], n_images: int, n_groups: int, n_patterns: int) -> Comparison:
    rng = np.random.default_rng(0)
    names = [f"group {number}" for number in range(n_groups)]
    images = pl.DataFrame(
        {
            "path": [f"/photos/{rng.bytes(16).hex()}.jpg" for _ in range(n_images)],
            "group": rng.choice(names, n_images),
        }
    )
    fixed = {"time": None, "score": 1, "x0": 0, "y0": 0, "x1": 9, "y1": 9, "width": 9, "height": 9}
    unused = iter(rng.permutation(len(photos)))
    patterns, requests, matches = [], [], []
    for rank in range(n_patterns):
        id, group = f"pattern-{rank}", names[rank % n_groups]
        shares = dict(zip(names, rng.uniform(0.1, 0.9, n_groups).tolist(), strict=True))
        intervals = {name: (share - 0.05, share + 0.05) for name, share in shares.items()}
        patterns.append(
            PatternSummary(
                id, "unique", group, "deep", "content", "region", True, 0.01, shares, intervals
            )
        )
        rows = images.sample(fraction=PREVALENCE, seed=rank)
        matches.append(rows.with_columns(pattern=pl.lit(id), **fixed))
        members, lookalikes = example_budget(n_patterns, rank)
        for role in ["member"] * members + ["lookalike"] * lookalikes:
            item = Item(str(photos[next(unused)]))
            requests.append(ExampleRequest(id, role, item, group, 1.0, (0.3, 0.3, 0.7, 0.7)))
    return Comparison(
        "diff",
        "different",
        tuple(Group(name, n_images // n_groups, n_images // n_groups) for name in names),
        tuple(patterns),
        pl.concat(matches).select(MATCH_SCHEMA.names()).cast(MATCH_SCHEMA),
        make_examples(requests, Runtime()),
        {},
    )


def seconds_to_show(browser: Browser, report: Path) -> float:
    """From asking for the file until its script has run and a frame has been drawn."""
    page = browser.new_page(offline=True)
    page.goto(report.as_uri())
    milliseconds = page.evaluate(
        "new Promise(end => requestAnimationFrame(() => setTimeout(() => end(performance.now()))))"
    )
    page.close()
    return milliseconds / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    photos = sorted((parser.parse_args().data / "flowers102").glob("*/*/*.jpg"))
    print("| Images | Groups | Patterns | Report, MB | Pictures, s | Saving, s | Shown after, s |")
    print("|---|---|---|---|---|---|---|")
    with sync_playwright() as driver, tempfile.TemporaryDirectory() as folder:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        for images, groups, patterns in SIZES:
            start = time.perf_counter()
            comparison = made_up(photos, images, groups, patterns)
            made = time.perf_counter()
            report = Result(comparison).save(folder)
            saved = time.perf_counter()
            shown = np.median([seconds_to_show(browser, report) for _ in range(3)])
            print(
                f"| {images:,} | {groups} | {patterns} | {report.stat().st_size / 1e6:.1f}"
                f" | {made - start:.1f} | {saved - made:.1f} | {shown:.2f} |"
            )


if __name__ == "__main__":
    main()
