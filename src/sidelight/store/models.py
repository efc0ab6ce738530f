"""A trained model as a folder: ``model.json`` and ``arrays.npz``, in format 2.

Format 1 has the same layout, with fewer arrays; the classifiers fill in what it lacks. A model
holds no pickle and no picture, so it is safe to load and to share.
"""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sidelight import __version__
from sidelight.exceptions import InputError
from sidelight.store import outputs

FORMAT = 2
_DESCRIPTION = "model.json"
_ARRAYS = "arrays.npz"
_ADVICE = "Give the folder that `sidelight train` wrote."

Parts = dict[str, dict[str, np.ndarray]]
"""The named arrays of each named part of a model."""


def check_destination(
    folder: str | os.PathLike[str],
    *,
    force: bool = False,
    cache: str | os.PathLike[str] | None = None,
) -> None:
    """Refuse, before any work, a folder that `write_model` would refuse or that holds `cache`."""
    outputs.check_cache_outside(folder, cache)
    outputs.check_folder(folder, _KIND, [_DESCRIPTION, _ARRAYS], force=force)


def write_model(
    folder: str | os.PathLike[str],
    description: Mapping[str, Any],
    parts: Parts,
    *,
    force: bool = False,
) -> None:
    """Write the folder as `outputs.write_folder` does."""
    head = {"format": FORMAT, "sidelight": __version__, **description}
    arrays: dict[str, Any] = {
        f"{part}/{name}": array for part, named in parts.items() for name, array in named.items()
    }
    np.savez(packed := io.BytesIO(), **arrays)
    text = json.dumps(head, indent=1, allow_nan=False) + "\n"
    files = {_DESCRIPTION: text.encode(), _ARRAYS: packed.getvalue()}
    outputs.write_folder(folder, _KIND, files, force=force)


@contextmanager
def read_model(folder: str | os.PathLike[str]) -> Iterator[tuple[dict[str, Any], Parts]]:
    """Give the description and the arrays. What fails to fit together is reported as damage."""
    folder = Path(folder)
    if not folder.exists():
        raise InputError(f"{folder} does not exist. {_ADVICE}")
    if not (folder / _DESCRIPTION).is_file():
        raise InputError(f"{folder} is not a model: it holds no {_DESCRIPTION}. {_ADVICE}")
    try:
        description = _read_description(folder)
        parts: Parts = {}
        with (folder / _ARRAYS).open("rb") as file:
            for key, array in np.load(file, allow_pickle=False).items():
                part, name = key.split("/")
                parts.setdefault(part, {})[name] = array
        yield description, parts
    except InputError:
        raise
    except (
        AttributeError,
        EOFError,
        FileNotFoundError,
        LookupError,
        TypeError,
        ValueError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(
            f"the model {folder} is damaged ({type(error).__name__}: {error})."
            " Copy the whole folder again, or train again with --force."
        ) from error


def _read_description(folder: Path) -> dict[str, Any]:
    description = json.loads((folder / _DESCRIPTION).read_bytes())
    if not (isinstance(description, dict) and {"format", "sidelight"} <= description.keys()):
        raise InputError(
            f"{folder} is not a model: its {_DESCRIPTION} is something else. {_ADVICE}"
        )
    if (found := description.pop("format")) not in range(1, FORMAT + 1):
        raise InputError(
            f"{folder} was written in format {found} by Sidelight {description['sidelight']},"
            f" and this version reads formats up to {FORMAT}. Upgrade Sidelight."
        )
    del description["sidelight"]
    return description


def _recognise(folder: Path) -> outputs.Checksums:
    try:
        _read_description(folder)
    except (OSError, ValueError):
        return {}
    return dict.fromkeys([_DESCRIPTION, _ARRAYS])


_KIND = outputs.FolderKind("model", _recognise, exclusive=True)
