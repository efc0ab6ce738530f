"""Progress on standard error; text and JSON on standard output."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

from sidelight.runtime import Progress

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def print_text(line: str) -> None:
    """Print a line that may hold users' names, with any control characters spelt out."""
    typer.echo(_CONTROLS.sub(lambda found: repr(found[0])[1:-1], line))


def print_json(summary: Any) -> None:
    typer.echo(json.dumps(summary, indent=2, allow_nan=False))


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Draw a bar for each stage on a terminal; elsewhere, log each stage by tenths."""
    if not sys.stderr.isatty():
        yield _progress_log()
        return

    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
    )
    tasks: dict[str, progress.TaskID] = {}

    def update(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total)

    with bars:
        yield update


def _progress_log() -> Progress:
    logged: dict[str, int] = {}

    def update(stage: str, done: int, total: int) -> None:
        tenth = 10 * done // max(total, 1)
        if logged.get(stage) != tenth and (total >= 1000 or stage not in logged):
            logged[stage] = tenth
            typer.echo(f"{stage}: {done}/{total}" if total >= 1000 else stage, err=True)

    return update
