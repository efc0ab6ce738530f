"""Download some of the tensors of a safetensors file, by HTTP range requests."""

import io
import json
import os
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from platformdirs import user_cache_path

_TYPES = {"F16": "<f2", "F32": "<f4"}
_REQUEST = 32 * 2**20
"""Neighbouring tensors are asked for together, up to about this many bytes."""


class OnlyWhole(Exception):
    """The file cannot be had in parts, or there is nowhere to keep them."""


def weights_folder() -> Path:
    return user_cache_path("sidelight", appauthor=False) / "weights"


def fetch_tensors(
    url: str, prefix: str, folder: Path, progress: Callable[[int, int], None]
) -> dict[str, Path]:
    """The ``.npy`` file in `folder` of each tensor whose name starts with `prefix`.

    Only missing ones are fetched, so a download that broke off goes on from where it was.
    `progress` receives the megabytes done and due.
    """
    nearest = next(one for one in (folder, *folder.parents) if one.exists())
    if nearest != folder and not os.access(nearest, os.W_OK):
        raise OnlyWhole
    start, entries = _header(url, folder / "header.json")
    paths = {n: folder / f"{quote(n, safe='')}.npy" for n in entries if n.startswith(prefix)}
    if any(entries[name]["dtype"] not in _TYPES for name in paths):
        raise OnlyWhole
    spans: list[Any] = sorted(
        (*entries[n]["data_offsets"], n) for n in paths if not paths[n].exists()
    )
    runs: list[list[tuple[int, int, str]]] = []
    for span in spans:
        if not runs or span[0] != runs[-1][-1][1] or span[1] - runs[-1][0][0] > _REQUEST:
            runs.append([])
        runs[-1].append(span)
    done, due = 0, sum(end - begin for begin, end, _ in spans)
    for run in runs:
        first = run[0][0]
        data = _read(url, start + first, start + run[-1][1])
        for begin, end, name in run:
            values = np.frombuffer(
                data[begin - first : end - first], _TYPES[entries[name]["dtype"]]
            )
            np.save(content := io.BytesIO(), values.reshape(entries[name]["shape"]))
            _keep(paths[name], content.getvalue())
        done += len(data)
        if due >= 1e6:
            progress(done // 10**6, due // 10**6)
    return paths


def _header(url: str, path: Path) -> tuple[int, dict[str, Any]]:
    """Where the tensors start, and each one's type, shape and offsets. It is kept at `path`."""
    if not path.exists():
        (length,) = struct.unpack("<Q", _read(url, 0, 8))
        json.loads(text := _read(url, 8, 8 + length))
        _keep(path, text)
    text = path.read_bytes()
    return 8 + len(text), json.loads(text)


def _read(url: str, start: int, stop: int) -> bytes:
    import huggingface_hub as hub
    from huggingface_hub.utils import build_hf_headers

    headers = build_hf_headers() | {"Range": f"bytes={start}-{stop - 1}"}
    timeout = hub.constants.HF_HUB_DOWNLOAD_TIMEOUT
    with hub.get_session().stream(
        "GET", url, headers=headers, follow_redirects=True, timeout=timeout
    ) as response:
        response.raise_for_status()
        if response.status_code != 206:
            raise OnlyWhole
        data = response.read()
    if len(data) != stop - start:
        raise OSError(f"got {len(data):,} of {stop - start:,} bytes")
    return data


def _keep(path: Path, data: bytes) -> None:
    """A file that exists is whole, whatever stops a run or runs beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}.partial")
    with draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
