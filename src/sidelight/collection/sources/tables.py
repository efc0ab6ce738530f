"""Table files and data frames as columns of cells."""

import csv
import io
import json
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, MutableSequence, Sequence
from itertools import chain, islice
from typing import IO, Any, TypeVar

from sidelight.collection.files import SHEET_SUFFIXES, kind_of, open_file, printable, suffix_of
from sidelight.collection.keys.values import key_name
from sidelight.collection.sources.limits import check_count
from sidelight.collection.sources.path_columns import Cells, NoPathsError, path_fields
from sidelight.exceptions import InputError, UnreadableError

T = TypeVar("T")

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 100
_LONGEST_LINE = 1 << 24  # characters
_LONGEST_VALUE = 200  # characters; more is a caption or an encoded file, and no key


def read_table(path: str, template: str | None = None) -> tuple[Cells, Sequence[int]]:
    """The columns of a table's file by `key_name`, and the line of each row, if it has lines.

    `template` is the user's `--path`, whose columns tell the header from a title.
    """
    location, path = path, printable(path)
    numbers, fields = array("L"), path_fields(template)
    try:
        with open_file(location) as file:
            if suffix_of(path) in ("parquet", "pq"):
                return _read_parquet(file, path), numbers
            if suffix_of(path) in SHEET_SUFFIXES:
                return _read_sheet(file, path, fields), numbers
            lines = _lines(io.TextIOWrapper(file, encoding="utf-8-sig", newline=""), path)
            if suffix_of(path) in ("jsonl", "ndjson"):
                return from_records(_json_records(lines, path, numbers), path), numbers
            return _read_delimited(lines, path, fields, numbers), numbers
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text; save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')"
        ) from error
    except UnreadableError as error:
        raise InputError(f"cannot read {path}: {error}") from error


def scalars(record: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a JSON object that can be keys."""
    return {
        key: value
        for key, value in record.items()
        if isinstance(value, int | float)
        or (isinstance(value, str) and len(value) <= _LONGEST_VALUE)
    }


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


def _read_delimited(
    lines: Iterator[str], path: str, fields: Sequence[str], numbers: MutableSequence[int]
) -> Cells:
    head = list(islice(lines, _LINES_ABOVE_HEADER))
    readings = {one: [_cells(line, one) for line in head] for one in _SEPARATORS}
    separator, start = _find_header(readings, fields, path)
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
                numbers.append(line)
                check_count(len(numbers), path)
    except csv.Error as error:
        raise InputError(
            f"cannot read line {line + 1} of {path} ({error}); check its quotes"
        ) from error
    return from_columns(zip(header, columns, strict=True), path)


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _find_header(
    readings: Mapping[T, Sequence[Sequence[str]]], fields: Sequence[str], path: str
) -> tuple[T, int]:
    """Among several readings of a table's first rows, the one with its header, and that row.

    The header is the row with the most names, one of them among `fields`. If there is none such,
    it is the first row that is about as full as most.
    """
    candidates = []
    for reading, rows in readings.items():
        named = [{key_name(cell) for cell in row} - {""} for row in rows]
        widths = Counter(len(row) for row, names in zip(rows, named, strict=True) if names)
        filled = [sum(map(bool, map(str.strip, row))) for row in rows]
        usual = Counter(filter(None, filled)).most_common(1)[0][0] if widths else 0
        for number, names in enumerate(named):
            if not names or any(kind_of(name) for name in names):
                continue
            if names.intersection(fields):
                candidates.append(((True, len(names), -number), reading))
            elif len(names) + (not rows[number][0].strip()) >= usual:
                candidates.append(((False, usual, -number), reading))
    if not candidates:
        rows = next(iter(readings.values()), ())
        first = next((",".join(row) for row in rows if any(map(str.strip, row))), None)
        found = f"its first line is {first[:200]!r}" if first else "it is empty"
        raise NoPathsError(f"{path} needs a header with a 'path' column; {found}")
    (_, _, number), reading = max(candidates, key=lambda candidate: candidate[0])
    return reading, -number


def _read_sheet(file: IO[bytes], path: str, fields: Sequence[str]) -> Cells:
    """The visible sheet of a workbook that has the best header, as `_find_header` judges."""
    import fastexcel

    try:
        book = fastexcel.read_excel(file.read())
        sheets = (book.load_sheet(n, header_row=None, dtypes="string") for n in book.sheet_names)
        frames = [sheet.to_polars().fill_null("") for sheet in sheets if sheet.visible == "visible"]
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path} is not a readable workbook ({reason})") from error
    heads = {number: frame.head(_LINES_ABOVE_HEADER).rows() for number, frame in enumerate(frames)}
    number, start = _find_header(heads, fields, path)
    frame = frames[number][start + 1 :]
    check_count(len(frame), path)
    columns = (column.str.strip_suffix(" 00:00:00").to_list() for column in frame)
    return from_columns(zip(heads[number][start], columns, strict=True), path)


def _json_records(
    lines: Iterator[str], path: str, numbers: MutableSequence[int]
) -> Iterator[dict[str, Any]]:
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
            numbers.append(number)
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
