"""A comparison as a folder of JSON, Parquet and NumPy files, and a pattern as one file."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from sidelight import __version__
from sidelight.comparison import (
    MASK_SCHEMA,
    MATCH_SCHEMA,
    Batch,
    Comparison,
    Example,
    Group,
    Original,
    Overall,
    PatternSummary,
)
from sidelight.exceptions import InputError
from sidelight.store import exports, outputs

FORMAT = 2
CSV = "matches.csv"
_SUMMARY = "summary.json"
_MATCHES = "matches.parquet"
_EXAMPLES = "examples.parquet"
_DETECTORS = "detectors.npz"
_SCORES = "scores.parquet"
_MASKS = "masks.parquet"
_FILES = (_SUMMARY, _MATCHES, _EXAMPLES, _DETECTORS, _SCORES, _MASKS)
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
        **_plain(comparison, "matches", "examples", "detectors", "scores"),
    }
    return json.loads(json.dumps(summary, allow_nan=False, default=_as_json))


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
    masks: pl.DataFrame | None = None,
    force: bool = False,
) -> None:
    """Write the folder, with the `extra` files by name, as `outputs.write_folder` does."""
    outputs.write_folder(folder, _KIND, _files(comparison, extra, masks), force=force)


def pack_result(comparison: Comparison, masks: pl.DataFrame) -> bytes:
    """What `write_result` would write, as one archive."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in _files(comparison, {}, masks).items():
            archive.writestr(name, data)
    return content.getvalue()


def unpack_result(packed: bytes) -> tuple[Comparison, pl.DataFrame]:
    """The comparison and its masks."""
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        folder, summary = cast(Path, zipfile.Path(archive)), json.loads(archive.read(_SUMMARY))
        return _read_comparison(folder, summary), pl.read_parquet(archive.read(_MASKS))


def _files(
    comparison: Comparison, extra: Mapping[str, bytes], masks: pl.DataFrame | None
) -> dict[str, bytes]:
    examples = pl.DataFrame([_plain(one) for one in comparison.examples], _EXAMPLE_SCHEMA)
    tables = {
        _MATCHES: comparison.matches,
        _EXAMPLES: examples,
        _SCORES: comparison.scores,
        _MASKS: masks,
    }
    files = {name: _parquet_bytes(table) for name, table in tables.items() if table is not None}
    files |= {_DETECTORS: _npz_bytes(comparison.detectors), **extra}
    summary = summarise(comparison) | {"files": [_SUMMARY, *files, outputs.RECEIPT]}
    files[_SUMMARY] = (json.dumps(summary, indent=1) + "\n").encode()
    return files


def read_result(folder: str | os.PathLike[str]) -> Comparison:
    """Open what `write_result` wrote. Fields that this version does not know are ignored."""
    return _read_comparison(Path(folder), _read_summary(Path(folder)))


def _read_comparison(folder: Path, summary: dict[str, Any]) -> Comparison:
    with _reading(folder / _MATCHES) as path:
        matches = pl.read_parquet(path.read_bytes())
        matches = matches.cast(dict(MATCH_SCHEMA))  # type: ignore[arg-type]
    with _reading(folder / _EXAMPLES) as path:
        rows = pl.read_parquet(path.read_bytes()).iter_rows(named=True)
        examples = tuple(_build(Example, row) for row in rows)
    with _reading(folder / _DETECTORS) as path, path.open("rb") as file:
        detectors = dict(np.load(file, allow_pickle=False))
    scores = _read_table(folder, summary, _SCORES)
    with _reading(folder / _SUMMARY):
        if summary["format"] == 1:
            _migrate_format_1(summary, matches)
        parts = {
            "groups": [_build(Group, group) for group in summary["groups"]],
            "patterns": [_read_pattern(pattern) for pattern in summary["patterns"]],
            "batches": [_build(Batch, batch) for batch in summary.get("batches", ())],
            "matches": matches,
            "examples": examples,
            "detectors": detectors,
            "scores": scores,
            "overall": summary.get("overall") and _build(Overall, summary["overall"]),
            "original": summary.get("original") and _read_original(summary["original"]),
        }
        return _build(Comparison, summary | parts)


def read_masks(folder: str | os.PathLike[str]) -> pl.DataFrame:
    """A result's table of masks, which is empty for one of format 1."""
    masks = _read_table(Path(folder), _read_summary(Path(folder)), _MASKS)
    return pl.DataFrame(schema=MASK_SCHEMA) if masks is None else masks


def write_pattern(
    pattern: PatternSummary,
    settings: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    path: str | os.PathLike[str],
    *,
    force: bool = False,
) -> None:
    """Write one ``.npz`` file: the detector's arrays, and the rest as JSON in "summary"."""
    summary = {"format": FORMAT, "sidelight": __version__, "settings": settings}
    text = json.dumps(summary | {"pattern": _plain(pattern)}, allow_nan=False)
    outputs.write_file(path, _npz_bytes({"summary": np.array(text), **arrays}), force=force)


def read_pattern(
    path: str | os.PathLike[str],
) -> tuple[PatternSummary, dict[str, Any], dict[str, np.ndarray]]:
    """The summary, settings and arrays that `write_pattern` wrote."""
    with (
        _reading(Path(path), "Give a file that `Pattern.save` wrote.") as file,
        file.open("rb") as opened,
    ):
        arrays = dict(np.load(opened, allow_pickle=False))
        summary = json.loads(arrays.pop("summary").item())
        parts = _read_pattern(summary["pattern"]), summary["settings"], arrays
    _check_format(file, summary)
    return parts


def _read_table(folder: Path, summary: dict[str, Any], name: str) -> pl.DataFrame | None:
    if name not in summary.get("files", ()):
        return None
    with _reading(folder / name) as path:
        return pl.read_parquet(path.read_bytes())


def _migrate_format_1(summary: dict[str, Any], matches: pl.DataFrame) -> None:
    """Format 1 had no counts, and said that groups were unchecked only by its verdict."""
    names = [group["name"] for group in summary["groups"]]
    counts = {(id, group): n for id, group, n in matches.group_by("pattern", "group").len().rows()}
    for pattern in summary["patterns"]:
        pattern["counts"] = {name: counts.get((pattern["id"], name), 0) for name in names}
    summary["unchecked"] = names if summary["verdict"] == "untested" else []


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
    _check_format(folder, summary)
    return summary


def _check_format(path: Path, summary: dict[str, Any]) -> None:
    if summary["format"] not in range(1, FORMAT + 1):
        raise InputError(
            f"{path} was written in format {summary['format']} by Sidelight"
            f" {summary['sidelight']}, and this version reads up to format {FORMAT}."
            " Upgrade Sidelight."
        )


@contextmanager
def _reading(
    path: Path,
    advice: str = "Copy the whole result again, or repeat the command that made it with --force.",
) -> Iterator[Path]:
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


def _as_json(value: Any) -> Any:
    return _plain(value) if is_dataclass(value) else value.tolist()


def _read_original(stored: dict[str, Any]) -> Original:
    return _build(Original, stored | {"groups": [_build(Group, g) for g in stored["groups"]]})


def _read_pattern(stored: dict[str, Any]) -> PatternSummary:
    intervals = {group: tuple(ends) for group, ends in stored["intervals"].items()}
    return _build(PatternSummary, stored | {"intervals": intervals})


def _build(kind: type, stored: dict[str, Any]) -> Any:
    return kind(**{f.name: _frozen(stored[f.name]) for f in fields(kind) if f.name in stored})


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
