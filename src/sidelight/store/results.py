"""A comparison as a folder: ``summary.json``, Parquet tables and NumPy arrays, in format 1."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sidelight import __version__
from sidelight.comparison import MATCH_SCHEMA, Comparison, Example, Group, Pattern
from sidelight.errors import InputError
from sidelight.store import exports, outputs

FORMAT = 1
CSV = "matches.csv"
_SUMMARY = "summary.json"
_MATCHES = "matches.parquet"
_EXAMPLES = "examples.parquet"
_DETECTORS = "detectors.npz"
_FILES = (_SUMMARY, _MATCHES, _EXAMPLES, _DETECTORS)
_EXAMPLE_SCHEMA: dict[str, Any] = {
    "pattern": pl.String,
    "role": pl.String,
    "path": pl.String,
    "time": pl.Float64,
    "group": pl.String,
    "score": pl.Float64,
    "box": pl.List(pl.Float64),
    "window": pl.List(pl.Float64),
    "outline": pl.String,
    "crop": pl.Binary,
    "whole": pl.Binary,
}


def summarise(comparison: Comparison) -> dict[str, Any]:
    """Everything but the tables and arrays, as JSON values."""
    summary = {
        "format": FORMAT,
        "sidelight": __version__,
        **_plain(comparison, "matches", "examples", "detectors"),
        "groups": [_plain(group) for group in comparison.groups],
        "patterns": [_plain(pattern) for pattern in comparison.patterns],
    }
    return json.loads(json.dumps(summary, allow_nan=False, default=lambda value: value.tolist()))


def check_destination(
    folder: str | os.PathLike[str],
    extra: Iterable[str] = (),
    *,
    force: bool = False,
    cache: str | os.PathLike[str] | None = None,
) -> None:
    """Refuse, before any work, a folder that `write_result` would refuse or that holds `cache`."""
    outputs.check_cache_outside(folder, cache)
    outputs.check_folder(folder, _KIND, [*_FILES, *extra], force=force)


def write_result(
    comparison: Comparison,
    folder: str | os.PathLike[str],
    extra: Mapping[str, bytes],
    *,
    force: bool = False,
) -> None:
    """Write the folder, with the `extra` files by name, as `outputs.write_folder` does."""
    summary = summarise(comparison) | {"files": [*_FILES, *extra, outputs.RECEIPT]}
    examples = [_plain(example) for example in comparison.examples]
    files = {
        _SUMMARY: (json.dumps(summary, indent=1) + "\n").encode(),
        _MATCHES: _parquet_bytes(comparison.matches),
        _EXAMPLES: _parquet_bytes(pl.DataFrame(examples, _EXAMPLE_SCHEMA)),
        _DETECTORS: _npz_bytes(comparison.detectors),
        **extra,
    }
    outputs.write_folder(folder, _KIND, files, force=force)


def read_result(folder: str | os.PathLike[str]) -> Comparison:
    """Open what `write_result` wrote. Fields that this version does not know are ignored."""
    folder = Path(folder)
    summary = _read_summary(folder)
    with _reading(folder / _MATCHES) as path:
        matches = pl.read_parquet(path.read_bytes())
        matches = matches.cast(dict(MATCH_SCHEMA))  # type: ignore[arg-type]
    with _reading(folder / _EXAMPLES) as path:
        rows = pl.read_parquet(path.read_bytes()).iter_rows(named=True)
        examples = tuple(_build(Example, row) for row in rows)
    with _reading(folder / _DETECTORS) as path, path.open("rb") as file:
        detectors = dict(np.load(file, allow_pickle=False))
    with _reading(folder / _SUMMARY):
        parts = {
            "groups": [_build(Group, group) for group in summary["groups"]],
            "patterns": [_read_pattern(pattern) for pattern in summary["patterns"]],
            "matches": matches,
            "examples": examples,
            "detectors": detectors,
        }
        return _build(Comparison, summary | parts)


def _read_summary(folder: Path) -> dict[str, Any]:
    advice = "Give the folder that `sidelight diff` or `sidelight match` wrote."
    if not folder.exists():
        raise InputError(f"{folder} does not exist. {advice}")
    if not (folder / _SUMMARY).is_file():
        raise InputError(f"{folder} is not a result: it holds no {_SUMMARY}. {advice}")
    with _reading(folder / _SUMMARY) as path:
        summary = json.loads(path.read_bytes())
    if not (isinstance(summary, dict) and {"format", "sidelight", "patterns"} <= summary.keys()):
        raise InputError(f"{folder} is not a result: its {_SUMMARY} is something else. {advice}")
    if summary["format"] != FORMAT:
        raise InputError(
            f"{folder} was written in format {summary['format']} by Sidelight"
            f" {summary['sidelight']}, and this version reads format {FORMAT}. Upgrade Sidelight."
        )
    return summary


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    advice = "Copy the whole result again, or repeat the command that made it with --force."
    try:
        yield path
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing. {advice}") from error
    except (
        AttributeError,
        EOFError,
        KeyError,
        TypeError,
        ValueError,
        pl.exceptions.PolarsError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{path} is damaged ({error}). {advice}") from error


def _recognise(folder: Path) -> outputs.Checksums:
    """The files that a summary lists. One printed by ``--json`` lists none, so is no result."""
    try:
        names = _read_summary(folder).get("files")
    except InputError:
        return {}
    written: dict[str, str | None] = dict.fromkeys(names) if isinstance(names, list) else {}
    if CSV in written:  # it follows from the matches, so its checksum can be worked out
        with suppress(InputError):
            written[CSV] = outputs.checksum(exports.csv_bytes(read_result(folder).matches))
    return written


_KIND = outputs.FolderKind("result", _recognise)


def _parquet_bytes(table: pl.DataFrame) -> bytes:
    table.write_parquet(content := io.BytesIO())
    return content.getvalue()


def _npz_bytes(arrays: Mapping[str, np.ndarray]) -> bytes:
    """As `numpy.savez`, but it refuses to pickle, and equal arrays give equal bytes."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
                np.lib.format.write_array(file, np.asarray(array), allow_pickle=False)
    return content.getvalue()


def _plain(record: Any, *without: str) -> dict[str, Any]:
    return {f.name: getattr(record, f.name) for f in fields(record) if f.name not in without}


def _read_pattern(stored: dict[str, Any]) -> Pattern:
    intervals = {group: tuple(ends) for group, ends in stored["intervals"].items()}
    return _build(Pattern, stored | {"intervals": intervals})


def _build(kind: type, stored: dict[str, Any]) -> Any:
    return kind(**{f.name: _frozen(stored[f.name]) for f in fields(kind) if f.name in stored})


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
