"""A drawn collection with known differences, taken through the real pipeline."""

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Unpack

import numpy as np

import sidelight
from sidelight.execution.runtime import Progress, Runtime, RuntimeOptions, silent
from sidelight.results.result import Result
from sidelight.store import atomic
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


def demo(out: str | os.PathLike[str], seed: int = 0, **runtime: Unpack[RuntimeOptions]) -> Result:
    """Draw the collection in ``<out>/images``, compare its groups, and save the result in `out`.

    Only an earlier demo to which nothing has been added is replaced.
    """
    progress = Runtime(**runtime).progress
    with atomic.replace_folder(out, _is_demo) as draft:
        truth = draw_collection(draft / _FOLDER, seed=seed, progress=progress)
        marks = {f"{_FOLDER}/{name}": boxes for name, boxes in truth.items()}
        (draft / _KEY).write_text(json.dumps({"sidelight-demo": 1, "marks": marks}), "utf-8")

    result = sidelight.diff(Path(out, _FOLDER), cues="classic", seed=seed, **runtime)

    # The result records where the images are, so they had to be in place first, and `save`
    # rightly refuses a folder with other things in it. The summary, which lists the files, leads.
    with tempfile.TemporaryDirectory() as saved:
        result.save(saved)
        for name in _result_files(Path(saved)):
            atomic.write_file(Path(out, name), Path(saved, name).read_bytes())
    return result


def _result_files(folder: Path) -> list[str]:
    summary = folder / "summary.json"
    return json.loads(summary.read_bytes())["files"] if summary.exists() else []


def _is_demo(folder: Path) -> bool:
    try:
        key = json.loads((folder / _KEY).read_bytes())
        ours = {_KEY, *key["marks"], *_result_files(folder)}
    except (OSError, ValueError, KeyError, TypeError):
        return False
    files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return "sidelight-demo" in key and all(p.relative_to(folder).as_posix() in ours for p in files)
