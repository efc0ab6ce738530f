"""A table as one file, in the format that its name asks for."""

import io
import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from sidelight.exceptions import InputError
from sidelight.store import outputs
from sidelight.store.exports import csv_bytes

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def check_table_destination(
    path: str | os.PathLike[str], sources: Iterable[str] = (), force: bool = False
) -> None:
    """Refuse, before any work, a file of an unknown kind, a source, or the user's own."""
    path = Path(path)
    if path.is_dir() or path.suffix.lower() not in (*_SEPARATORS, ".parquet"):
        raise InputError(f"cannot write a table to {path}; name a .csv, .tsv or .parquet file")
    if path.exists() and any(Path(s).exists() and path.samefile(s) for s in sources):
        raise InputError(f"{path} is a source, and will not be overwritten; choose another name")
    outputs.check_file(path, force=force)


def write_table(table: pl.DataFrame, path: str | os.PathLike[str], force: bool = False) -> None:
    """Write CSV, TSV or Parquet, as the name's extension says."""
    check_table_destination(path, force=force)
    if separator := _SEPARATORS.get(Path(path).suffix.lower()):
        outputs.write_file(path, csv_bytes(table, separator), force=force)
    else:
        table.write_parquet(file := io.BytesIO())
        outputs.write_file(path, file.getvalue(), force=force)
