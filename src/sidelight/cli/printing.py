"""A result as text for the terminal."""

from pathlib import Path
from typing import TYPE_CHECKING

from sidelight.cli.terminal import print_json, print_skipped, print_text
from sidelight.exceptions import InputError

if TYPE_CHECKING:
    from sidelight.results.result import Result

_PATTERNS_PRINTED = 10


def check_out(
    out: Path, csv: bool, coco: bool, force: bool, cache: str | None, given: Path | None = None
) -> None:
    """Refuse, before any work, a folder that `deliver` would, or the result that was `given`."""
    from sidelight.results.result import check_destination

    if given and out.resolve() == given.resolve():
        raise InputError(f"--out would replace the result {given} itself; choose another folder")
    check_destination(out, csv=csv, coco=coco, force=force, cache=cache)


def deliver(result: "Result", out: Path, csv: bool, coco: bool, force: bool, json: bool) -> None:
    """Save the result, and print it as text or as JSON."""
    result.save(out, csv=csv, coco=coco, force=force)
    if json:
        print_json(result.summary())
    else:
        print_result(result, out)


def print_result(result: "Result", out: Path) -> None:
    """The verdict, the leading patterns, and what the reader should know about the data."""
    from sidelight.report.text import lines
    from sidelight.report.wording import counted

    comparison = result.comparison
    for line in lines(comparison, _PATTERNS_PRINTED):
        print_text(line)

    notes = list(comparison.notes)
    if comparison.leaks:
        notes.append(f"Found in more than one group: {counted(len(comparison.leaks), 'picture')}.")
    if comparison.unknown:
        notes.append(f"Left out for a missing value: {counted(comparison.unknown, 'image')}.")
    for line in ["", *notes]:
        print_text(line)
    print_skipped(comparison.skipped)
    print_text(f"Report: {out / 'report.html'}")
