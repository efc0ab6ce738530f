"""docs/mending.md, run as it is written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import sidelight

PAGE = Path(__file__).parents[2] / "docs" / "mending.md"


def test_the_page_takes_a_tainted_data_set_to_a_mended_model(tmp_path):
    printed, programs = "", {"python": [], "sidelight": ["-m", "sidelight"]}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        if language == "python":
            (tmp_path / block.split()[1]).write_text(block)
            continue
        for program, *arguments in map(shlex.split, block.splitlines()):
            command = [sys.executable, *programs[program], *arguments]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
            assert done.returncode == 0, done.stderr
            printed += done.stdout.decode(errors="replace")

    before, after = (sidelight.load(tmp_path / n).pattern("apples-1") for n in ("before", "after"))
    assert (before.nature, before.counts) == ("overlay", {"apples": 85, "pears": 15})
    assert before.reliance["relies"] and not after.reliance["relies"]
    assert "effective sample size is 102 of 200" in printed
    first, second = map(int, re.findall(r"Worst-group accuracy: (\d+)%", printed))
    assert second >= first + 15
