import sys
from itertools import pairwise

import pytest

from sidelight.cli import terminal
from sidelight.execution.runtime import DESCRIBING


@pytest.fixture
def report(monkeypatch, capsys):
    """What is printed in the first 30 seconds of a stage of 20 steps a second."""

    def run(total, stage=DESCRIBING, can_sample=True):
        now = [0.0]
        monkeypatch.setattr(terminal, "monotonic", lambda: now[0])
        with terminal.progress_bars(can_sample) as progress:
            progress(stage, 0, total)
            now[0] = 500.0  # a model is downloaded
            for done in range(1, 601):
                progress(stage, done, total)
                now[0] += 0.05
        return " ".join(capsys.readouterr().err.split())

    return run


@pytest.mark.parametrize(
    ("total", "left"), [(1000, "40 s"), (24_000, "20 min"), (720_000, "10.0 h")]
)
def test_a_log_gives_the_time_left(report, total, left):
    assert f"/{total}, about {left} left" in report(total)


@pytest.mark.parametrize("on_a_terminal", [False, True])
def test_a_long_extraction_mentions_sampling_once(report, monkeypatch, on_a_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_a_terminal)
    printed = report(24_000)
    assert printed.count("--sample 1000.") == 1
    assert "about 20 min more" in printed


def test_a_stage_that_starts_again_is_timed_afresh(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(terminal, "monotonic", lambda: now[0])
    with terminal.progress_bars() as progress:
        for time, done, total in [(0, 16, 32), (1, 32, 32), (900, 16, 64), (920, 48, 64)]:
            now[0] = time
            progress("Looking", done, total)
    assert capsys.readouterr().err.endswith("48/64, about 10 s left\n")


def test_a_log_repeats_no_line(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(terminal, "monotonic", lambda: now[0])
    with terminal.progress_bars() as progress:
        for done in (0, 16, 36, 16, 16, 36, 36):
            progress("Looking", done, 36)
            now[0] += 11
    lines = capsys.readouterr().err.splitlines()
    assert lines[:2] == ["Looking", "Looking: 16/36"]
    assert all(one != other for one, other in pairwise(lines))


def test_sampling_is_not_mentioned_where_it_would_not_help(report):
    assert "--sample" not in report(2000)
    assert "--sample" not in report(24_000, can_sample=False)
    assert "--sample" not in report(24_000, "Searching")
