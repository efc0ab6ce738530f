"""Table files and data frames as columns of cells."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import IO, Any

from sidelight.collection.files import kind_of, open_file, printable, suffix_of
from sidelight.collection.keys.values import key_name
from sidelight.collection.sources.part import check_count
from sidelight.errors import InputError, UnreadableError

PATH_COLUMNS = (
    *("path", "filepath", "file_path", "image_path", "img_path", "video_path"),
    *("file", "filename", "file_name", "image"),
)
_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 100
_LONGEST_LINE = 1 << 24  # characters

Cells = dict[str, list[Any]]


def read_table(path: str) -> Cells:
    """The columns of a CSV, TSV, JSON Lines or Parquet file, by `key_name`."""
    location, path = path, printable(path)
    try:
        with open_file(location) as file:
            if suffix_of(path) in ("parquet", "pq"):
                return _read_parquet(file, path)
            lines = _lines(io.TextIOWrapper(file, encoding="utf-8-sig", newline=""), path)
            if suffix_of(path) in ("jsonl", "ndjson"):
                return from_records(_json_records(lines, path), path)
            return _read_delimited(lines, path)
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text; save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')"
        ) from error
    except UnreadableError as error:
        raise InputError(f"cannot read {path}: {error}") from error


def is_frame(source: Any) -> bool:
    """Whether this is a pandas, Polars or Arrow table."""
    library = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    tabular = hasattr(source, "collect_schema") or hasattr(type(source), "columns")
    return tabular and bool(library & {"pandas", "polars", "pyarrow"})


def from_frame(frame: Any, name: str) -> Cells:
    if hasattr(type(frame), "collect"):
        frame = frame.collect()
    check_count(len(frame), name)
    if hasattr(type(frame), "iloc"):
        levels = [level for level in frame.index.names if level and level not in frame.columns]
        frame = frame.reset_index(levels) if levels else frame
        return from_columns(((key, column.tolist()) for key, column in frame.items()), name)
    if hasattr(frame, "to_pydict"):
        return from_columns(frame.to_pydict().items(), name)
    return from_columns(((column.name, _polars_cells(column)) for column in frame), name)


def from_columns(columns: Iterable[tuple[Any, list[Any]]], name: str) -> Cells:
    """Columns by `key_name`. Those without a name, such as a saved index, are dropped."""
    cells: Cells = {}
    for typed, column in columns:
        key = key_name(typed)
        if key in cells and list(map(str, cells[key])) != list(map(str, column)):
            raise InputError(f"{name} has two different columns named {key!r}; rename one")
        if key and not re.fullmatch(r"unnamed:_\d+|index_level_\d+", key):
            cells[key] = column
    if len({len(column) for column in cells.values()}) > 1:
        lengths = ", ".join(f"{key} has {len(column)}" for key, column in cells.items())
        raise InputError(f"the columns of {name} differ in length: {lengths}")
    return cells


def from_records(records: Iterable[Mapping[Any, Any]], name: str) -> Cells:
    """Columns from one dict a row. A field that a row lacks is blank."""
    cells: Cells = {}
    keys: dict[Any, str] = {}
    count = 0
    for count, record in enumerate(records, 1):
        check_count(count, name)
        for typed, value in record.items():
            key = keys.get(typed) or keys.setdefault(typed, key_name(typed))
            column = cells.setdefault(key, [])
            if len(column) == count:
                raise InputError(f"row {count} of {name} has two fields named {key!r}; rename one")
            column.extend([None] * (count - 1 - len(column)))
            column.append(value)
    return {key: column + [None] * (count - len(column)) for key, column in cells.items() if key}


def _lines(text: IO[str], path: str) -> Iterator[str]:
    while line := text.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise InputError(f"{path} has a line of over {_LONGEST_LINE:,} characters")
        if "\0" in line:
            raise UnicodeDecodeError("utf-8", b"\0", 0, 1, "null character")
        yield line


def _read_delimited(lines: Iterator[str], path: str) -> Cells:
    head = list(islice(lines, _LINES_ABOVE_HEADER))
    start, separator = _find_header(head, path)
    reader = csv.reader(
        chain(head[start:], lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    shared: dict[str, str] = {}
    line = start
    try:
        header = next(reader)
        columns: list[list[Any]] = [[] for _ in header]
        line = start + reader.line_num
        for row in reader:
            if any(map(str.strip, row[len(header) :])):
                raise InputError(
                    f"line {line + 1} of {path} has {len(row)} cells and the header has"
                    f" {len(header)}; put quotes around cells that hold {separator!r}"
                )
            line = start + reader.line_num
            if row != header and any(map(str.strip, row)):
                row += [""] * (len(header) - len(row))
                for column, cell in zip(columns, row, strict=False):
                    column.append(shared.setdefault(cell, cell) if len(cell) < 16 else cell)
                check_count(len(columns[0]), path)
    except csv.Error as error:
        raise InputError(
            f"cannot read line {line + 1} of {path} ({error}); check its quotes"
        ) from error
    return from_columns(zip(header, columns, strict=True), path)


def _find_header(lines: list[str], path: str) -> tuple[int, str]:
    """The line and the separator that give the most column names, one of them the paths'."""
    candidates = []
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            try:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            except csv.Error:
                continue
            names = {key_name(cell) for cell in cells} - {""}
            is_data = any(kind_of(name) for name in names)
            if not is_data and names.intersection(PATH_COLUMNS):
                candidates.append((len(names), -number, separator))
    if not candidates:
        first = next((line.strip() for line in lines if line.strip()), None)
        found = f"its first line is {first[:200]!r}" if first else "it is empty"
        raise InputError(f"{path} needs a header with a 'path' column; {found}")
    _, number, separator = max(candidates, key=lambda candidate: candidate[:2])
    return -number, separator


def _json_records(lines: Iterator[str], path: str) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", error)
                raise InputError(
                    f"line {number} of {path} is not JSON ({reason}); put one object on each line"
                ) from error
            if not isinstance(record, dict):
                raise InputError(
                    f'line {number} of {path} is not an object such as {{"path": ...}}'
                )
            yield record


def _read_parquet(file: IO[bytes], path: str) -> Cells:
    import polars as pl

    try:
        check_count(pl.scan_parquet(file).select(pl.len()).collect().item(), path)
        file.seek(0)
        return from_frame(pl.read_parquet(file), path)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{path} is not a readable Parquet file ({error})") from error


def _polars_cells(column: Any) -> list[Any]:
    import polars as pl

    if column.dtype == pl.Float32 or len(getattr(column.dtype, "shape", ())) > 1:
        return list(column.to_numpy())
    return column.to_list()
