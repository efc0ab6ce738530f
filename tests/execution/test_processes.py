import os
import sys

import pytest

from sidelight.execution.processes import in_processes


class Doubler:
    def __call__(self, value):
        return os.getpid(), 2 * value


def test_work_is_done_elsewhere_until_the_block_ends():
    with in_processes(Doubler(), 1) as double:
        process, doubled = double(b"a" * 3_000_000)
        assert process != os.getpid() and doubled == b"a" * 6_000_000
        with pytest.raises(TypeError, match="NoneType"):
            double(None)
        assert double(2) == (process, 4)
        os.kill(process, 9)
        assert double(3) == double(3) == (os.getpid(), 6)
    assert double(4) == (os.getpid(), 8)


def test_work_is_done_here_if_no_process_can_start(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with in_processes(Doubler(), 2) as double:
        assert double(1) == (os.getpid(), 2)
