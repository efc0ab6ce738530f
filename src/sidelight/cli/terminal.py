"""Progress on standard error; text and JSON on standard output."""

import codecs
import io
import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Any

import typer

from sidelight.execution.runtime import Progress

_SKIPS_SHOWN = 5
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_PLAIN = {"≤": "<=", "≥": ">=", "−": "-", "–": "-", "×": "x", "“": '"', "”": '"', "…": "..."}


def tolerate_any_encoding() -> None:
    """Have both streams spell out what their encoding lacks, as a pipe on Windows lacks "≤"."""
    codecs.register_error("sidelight.spell", _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="sidelight.spell")


def _spell(error: Any) -> tuple[str, int]:
    letters = error.object[error.start : error.end]
    return "".join(_PLAIN.get(letter) or ascii(letter)[1:-1] for letter in letters), error.end


def print_text(line: str) -> None:
    """Print a line that may hold users' names, with any control characters spelt out."""
    typer.echo(_CONTROLS.sub(lambda found: repr(found[0])[1:-1], line))


def print_skipped(skipped: Sequence[dict[str, str]]) -> None:
    for skip in skipped[:_SKIPS_SHOWN]:
        print_text(f"Skipped {skip['path']}: {skip['reason']}")
    if len(skipped) > _SKIPS_SHOWN:
        print_text(f"Skipped {len(skipped) - _SKIPS_SHOWN:,} more; --json lists them all.")


def print_json(summary: Any) -> None:
    typer.echo(json.dumps(summary, indent=2, allow_nan=False))


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Draw a bar for each stage on a terminal; elsewhere, log each stage every ten seconds."""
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
    logged: dict[str, float] = {}

    def update(stage: str, done: int, total: int) -> None:
        if stage not in logged or monotonic() - logged[stage] > 10:
            typer.echo(f"{stage}: {done}/{total}" if stage in logged else stage, err=True)
            logged[stage] = monotonic()

    return update
