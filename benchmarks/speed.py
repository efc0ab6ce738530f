"""Time every command through the CLI and the Python API, then each part beside its peer.

Each feature cache starts empty. Compiled kernels and the model are fetched beforehand, as they
are after a user's first run.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import sidelight

PEERS = ["extraction", "backbone", "solver", "local_speed", "video"]


def cli(*arguments):
    """Seconds and peak GB of one command."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "sidelight", *map(str, arguments)]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read().decode())
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def api(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def row(name, by_cli, by_api=None):
    by_api = "" if by_api is None else f"{by_api:.1f}"
    print(f"| {name} | {by_cli[0]:.2f} | {by_api} | {by_cli[1]:.2f} |", flush=True)


def write_table(paths, file):
    """The photos, with their folder, its initial and a random column as side information."""
    noise = np.random.default_rng(0).integers(2, size=len(paths))
    folders = [path.parent.name for path in paths]
    halves = ["A to L" if folder < "m" else "M to Z" for folder in folders]
    table = {"path": map(str, paths), "group": folders, "initial": halves, "random": noise}
    pl.DataFrame(table).write_csv(file)
    return file


def decisions(table, result, work, cache):
    """`errors` of a model that fails more in winter, and `probe` and `balance` of one pattern."""
    rows, rng = pl.read_csv(table), np.random.default_rng(0)
    losses = rng.random(len(rows)) + 0.3 * (rows["group"] == "winter").to_numpy()
    rows.with_columns(loss=losses).write_csv(scored := work / "scored.csv")
    warm, other = ("--cache", cache), ("--out", work / "other")
    by_cli = cli("errors", scored, "--loss", "loss", *other, *warm)
    row("`errors`, warm", by_cli, api(sidelight.errors, scored, loss="loss", cache=cache))
    (work / "idle.py").write_text("def predict(images):\n    return [[0, 1]] * len(images)\n")
    id = next(one.id for one in sidelight.load(result).leading if one.scope == "region")
    model = f"{work / 'idle.py'}:predict"
    by_cli = cli("probe", result, "--model", model, "--pattern", id, *other, *warm)
    row("`probe` of one pattern", by_cli, api(sidelight.probe, result, model, id, cache=cache))
    by_cli = cli("balance", result, "--pattern", id, "--out", work / "weights.csv")
    row("`balance`", by_cli, api(sidelight.balance, result, id))
    by_cli = cli("diff", table, "--sample", 200, *other, "--cache", work / "sample")
    by_api = api(sidelight.diff, table, sample=200, cache=work / "sample-api")
    row("`diff --sample 200`, cold", by_cli, by_api)


def commands(data, work, large):
    seasons = sorted((data / "yosemite").glob("*/*.jpg"))
    flowers = sorted((data / "flowers102" / "test").glob("*/*.jpg"))
    flowers = [flowers[index] for index in np.random.default_rng(0).permutation(len(flowers))]
    out, few = work / "result", write_table(seasons[::13], work / "few.csv")
    cli("diff", few, "--out", out, "--cache", work / "first")

    print("| Task | CLI, s | API, s | CLI peak, GB |\n|---|---|---|---|")
    row("`--help`", min(cli("--help") for _ in range(5)))
    row("`demo`", cli("demo", "--out", work / "demo", "--cache", work / "demo-cache"))
    table = write_table(seasons, work / "yosemite.csv")
    for source, name, cues in [
        (few, "99 photos", "default"),
        (table, "`yosemite`", "classic"),
        (table, "`yosemite`", "default"),
    ]:
        cache = work / f"{source.stem}-{cues}"
        by_cli = cli("diff", source, "--cues", cues, "--out", out, "--cache", cache)
        by_api = api(sidelight.diff, source, cues=cues, cache=work / f"{cache.name}-api")
        row(f"`diff` of {name}, {cues} cues, cold", by_cli, by_api)
    warm, other = ("--cache", cache), ("--out", work / "other")
    row(
        "The same, warm", cli("diff", table, *other, *warm), api(sidelight.diff, table, cache=cache)
    )
    by_cli = cli("diff", table, "--by", "random", *other, *warm)
    row("Another `--by`, warm", by_cli, api(sidelight.diff, table, "random", cache=cache))
    decisions(table, out, work, cache)
    by_cli = cli("match", out, table, *other, *warm)
    row("`match`, warm", by_cli, api(sidelight.match, out, table, cache=cache))
    row("`survey`, warm", cli("survey", table, *warm), api(sidelight.survey, table, cache=cache))

    corel = sorted((data / "corel1000").glob("*/*.jpg"))
    seen, fresh = (write_table(corel[i::5], work / f"corel-{i}.csv") for i in range(2))
    model, elsewhere = work / "model", work / "models-api"
    by_cli = cli("train", seen, "--out", model, *warm)
    row("`train`, 200 photos, cold", by_cli, api(sidelight.train, seen, cache=elsewhere))
    by_api = api(sidelight.load_model(model).evaluate, fresh, cache=elsewhere)
    row("`evaluate`, 200 photos, cold", cli("evaluate", model, fresh, *warm), by_api)

    if large:
        table, warm = write_table(flowers[:large], work / "large.csv"), ("--cache", work / "large")
        row(
            f"`diff` of {large:,} flowers, cold",
            cli("diff", table, "--by", "random", *other, *warm),
        )
        by_cli = cli("diff", table, "--by", "initial", *other, *warm)
        by_api = api(sidelight.diff, table, "initial", cache=warm[1])
        row("Another `--by`, warm", by_cli, by_api)
        table = write_table(flowers[: large + large // 100], work / "larger.csv")
        row("`index` with 1% more", cli("index", table, *warm))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--large", type=int, default=5000, help="0 to leave it out")
    parser.add_argument("--peers", nargs="*", default=PEERS, choices=PEERS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        commands(options.data.absolute(), Path(work), options.large)
    for peer in options.peers:
        print(f"\n{peer}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{peer}", options.data], check=True)


if __name__ == "__main__":
    main()
