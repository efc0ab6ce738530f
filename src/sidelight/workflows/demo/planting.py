"""A drawn collection with known differences, taken through the real pipeline."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

import numpy as np

import sidelight
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Progress, Runtime, RuntimeOptions, check_seed, silent
from sidelight.results.result import Result, check_destination
from sidelight.store import atomic, outputs
from sidelight.workflows.demo.landscapes import Box, draw_scene

IMAGES = 80
PLANTED = {"training": {"logo": 0.35}, "production": {"balloon": 0.45, "blur": 0.3}}
"""For each group, the share of its images that get each mark."""

_WORDS = {
    "logo": "have a logo in the bottom right corner",
    "balloon": "show a hot-air balloon",
    "blur": "are out of focus",
}
_FOLDER, _KEY = "images", "planted.json"


def draw_collection(
    folder: str | os.PathLike[str],
    planted: Mapping[str, Mapping[str, float]] = PLANTED,
    images: int = IMAGES,
    seed: int = 0,
    progress: Progress = silent,
) -> dict[str, dict[str, Box]]:
    """Write `images` landscapes as ``<folder>/<group>/<number>.jpg`` for each group of `planted`.

    Returns, by each file's path within `folder`, its marks and their boxes as fractions.
    """
    rng = np.random.default_rng(seed)
    truth: dict[str, dict[str, Box]] = {}
    for group, shares in planted.items():
        Path(folder, group).mkdir(parents=True)
        has = {mark: rng.permutation(images) < round(s * images) for mark, s in shares.items()}
        for number in range(images):
            name = f"{group}/{number:03}.jpg"
            image, truth[name] = draw_scene(rng, [mark for mark in has if has[mark][number]])
            image.save(Path(folder, name), quality=92)
            progress("Drawing", len(truth), images * len(planted))
    return truth


def planted_sentences() -> list[str]:
    return [
        f"{round(share * IMAGES)} of the {IMAGES} {group} images ({share:.0%}) {_WORDS[mark]}."
        for group, shares in PLANTED.items()
        for mark, share in shares.items()
    ]


def demo(
    out: str | os.PathLike[str],
    seed: int = 0,
    *,
    force: bool = False,
    **runtime: Unpack[RuntimeOptions],
) -> Result:
    """Draw the collection in ``<out>/images``, compare its groups, and save the result in `out`.

    Only an earlier demo in which nothing was added or edited is replaced. With `force`, whatever
    has the name of one of the demo's files, or of its ``images`` folder, is.
    """
    running, seed = Runtime(**runtime), check_seed(seed)
    folder = Path(out)
    if not force and folder.is_dir() and any(folder.iterdir()) and not _is_unedited_demo(folder):
        raise InputError(
            f"{out} holds other files, or edited ones, which will not be overwritten;"
            " choose a new or empty folder, or give --force"
        )
    # The files of an earlier demo's result stay on record, in case this run is interrupted.
    earlier = [] if force else [path.name for path in folder.glob("[!.]*.*") if path.name != _KEY]
    check_destination(out, force=True, cache=running.cache)
    with atomic.replace_folder(folder / _FOLDER, lambda _: True) as draft:
        truth = draw_collection(draft, seed=seed, progress=running.progress)
    marks = {f"{_FOLDER}/{name}": boxes for name, boxes in truth.items()}
    _write_key(folder, marks, earlier)

    result = sidelight.diff(folder / _FOLDER, cues="classic", seed=seed, **runtime)
    result.save(out, force=True)
    _write_key(folder, marks, json.loads((folder / "summary.json").read_bytes())["files"])
    return result


def _write_key(folder: Path, marks: Mapping[str, Any], saved: list[str]) -> None:
    """The planted marks, and a checksum of each of the demo's files."""
    sums = {name: outputs.checksum((folder / name).read_bytes()) for name in [*marks, *saved]}
    key = {"sidelight-demo": 1, "marks": marks, "sha256": sums}
    atomic.write_file(folder / _KEY, json.dumps(key).encode())


def _is_unedited_demo(folder: Path) -> bool:
    files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    try:
        sums = json.loads((folder / _KEY).read_bytes())["sha256"]
        return all(
            sums[path.relative_to(folder).as_posix()] == outputs.checksum(path.read_bytes())
            for path in files
            if path not in (folder / _KEY, folder / outputs.RECEIPT)
        )
    except (OSError, ValueError, KeyError, TypeError):
        return False
