"""The program in surroundings that are not a developer's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sidelight


def run(*arguments, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True)


PRINTING = """
from sidelight.cli import app, terminal

@app.app.command()
def say():
    '''Tell if p \\u2264 0.05.'''
    terminal.print_text("p \\u2264 0.001 in \\u96ea")
    raise app.InputError("\\u96ea \\u2265 2")

app.main()
"""


@pytest.mark.parametrize(
    ("encoding", "at_most", "snow"), [("cp1252", "<=", r"\u96ea"), ("utf-8", "≤", "雪")]
)
def test_piped_output_suits_its_encoding(encoding, at_most, snow):
    said = run("-c", PRINTING, "say", PYTHONIOENCODING=encoding)
    assert said.returncode == 2
    assert said.stdout.decode(encoding).strip() == f"p {at_most} 0.001 in {snow}"
    assert said.stderr.decode(encoding).startswith(f"Error: {snow}")
    helped = run("-c", PRINTING, "--help", PYTHONIOENCODING=encoding)
    assert f"p {at_most} 0.05" in helped.stdout.decode(encoding)


def test_kernels_run_where_nothing_can_be_written(tmp_path):
    """Files stand where the folders would go, which stops even an administrator."""
    package = tmp_path / "site/sidelight"
    shutil.copytree(
        Path(sidelight.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    program = (
        "import numpy, sidelight.vision.describe, sidelight.learn.kernels as kernels;"
        "print(kernels.__file__, kernels.chi2_distances(numpy.eye(2, dtype='f4'))[0, 0])"
    )
    ran = run(
        "-c", program, PYTHONPATH=package.parent, HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR=""
    )
    assert ran.stdout.decode().startswith(str(package)), ran.stderr.decode()
    assert ran.stdout.split()[-1] == b"0.0"


def test_features_go_to_a_temporary_cache_without_a_writable_home(tmp_path):
    (home := tmp_path / "home").touch()
    program = (
        "from sidelight.store.cache import Cache;"
        "Cache().put('key', b'kept'); print(Cache().get('key').decode(), Cache().location)"
    )
    ran = run("-c", program, HOME=home, XDG_CACHE_HOME=home, SIDELIGHT_CACHE="", TMPDIR=tmp_path)
    note, folder = ran.stdout.decode().split()
    assert note == "kept"
    assert Path(folder).parent == tmp_path and not Path(folder).exists()
