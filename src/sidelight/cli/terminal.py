"""Progress on standard error; text and JSON on standard output."""

import codecs
import io
import json
import re
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from time import monotonic
from typing import Any

import typer

from sidelight.execution.runtime import DESCRIBING, Progress

_SKIPS_SHOWN = 5
_LEAST_TIMED, _LONG_WAIT = 8, 180  # seconds
_LEAST_SAMPLE = 200  # images; fewer show only gross differences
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
def progress_bars(can_sample: bool = False) -> Iterator[Progress]:
    """Draw a bar for each stage on a terminal; elsewhere, log each stage every ten seconds.

    Both show the time left. If the command `can_sample`, a long wait is a reason to say so.
    """
    with _bars() if sys.stderr.isatty() else nullcontext((_log(), _echo)) as (update, say):
        clock = _Clock()

        def advising(stage: str, done: int, total: int) -> None:
            nonlocal can_sample
            update(stage, done, total)
            if can_sample and stage == DESCRIBING:
                left = clock.seconds_left(stage, done, total)
                if left is not None and left > _LONG_WAIT:
                    can_sample = False
                    say(_advice(left, total - done))

        yield advising


class _Clock:
    """Times each stage from its first step, which may have had a model to load."""

    def __init__(self) -> None:
        self._starts: dict[str, tuple[float, int]] = {}
        self._done: dict[str, int] = {}

    def seconds_left(self, stage: str, done: int, total: int) -> float | None:
        """None until the stage has run long enough to tell."""
        if done == 0 or done < self._done.get(stage, 0):  # it has started again
            self._starts.pop(stage, None)
        self._done[stage] = done
        if done == 0:
            return None
        start, first = self._starts.setdefault(stage, (monotonic(), done))
        if monotonic() - start < _LEAST_TIMED or not first < done < total:
            return None
        return (monotonic() - start) / (done - first) * (total - done)


def _advice(seconds: float, images: int) -> str:
    """The sample is about a minute's worth of the `images` that are left, in round figures."""
    sample = max(int(float(f"{60 * images / seconds:.1g}")), min(images // 2, _LEAST_SAMPLE))
    return (
        f"This will take about {_duration(seconds)} more. For a first answer sooner, stop and add"
        f" --sample {sample}. What has been described is kept for a full run."
    )


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _echo(line: str) -> None:
    typer.echo(line, err=True)


@contextmanager
def _bars() -> Iterator[tuple[Progress, Callable[[str], None]]]:
    """The bars, and a way to print a line above them."""
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True, highlight=False),
    )
    tasks: dict[str, progress.TaskID] = {}

    def update(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total)

    with bars:
        yield update, bars.console.print


def _log() -> Progress:
    """Name each stage once. Only a step that leaves work to do, and is news, gets a line."""
    logged: dict[str, float] = {}
    clock, lock, last = _Clock(), threading.Lock(), ""

    def update(stage: str, done: int, total: int) -> None:
        nonlocal last
        with lock:
            left = clock.seconds_left(stage, done, total)
            if stage not in logged or (0 < done < total and monotonic() - logged[stage] > 10):
                to_go = "" if left is None else f", about {_duration(left)} left"
                line = f"{stage}: {done}/{total}{to_go}" if stage in logged else stage
                if line != last:
                    _echo(last := line)
                logged[stage] = monotonic()

    return update
