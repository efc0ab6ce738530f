"""Whatever the user names, read into one collection."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sidelight.collection import files
from sidelight.collection.collection import Collection, Rows
from sidelight.collection.digests import Memo
from sidelight.collection.keys.values import Column, key_name, texts
from sidelight.collection.sources.companions import describe_companions, find_companions
from sidelight.collection.sources.excluding import Exclusion
from sidelight.collection.sources.memory import IMAGE_FIELDS, is_image
from sidelight.collection.sources.part import ABSENT, Part, check_count
from sidelight.collection.sources.readers import read_cells, read_files, read_folder, read_samples
from sidelight.collection.sources.tables import (
    from_columns,
    from_frame,
    from_records,
    is_frame,
    read_table,
)
from sidelight.collection.video.keyframes import open_videos
from sidelight.errors import InputError
from sidelight.execution.runtime import Progress, Runtime, silent

_KINDS = "a folder, a video, or a table (CSV, TSV, Parquet or JSON Lines) with a 'path' column"


def read_collection(
    source: Any,
    progress: Progress = silent,
    *,
    memo: Memo | None = None,
    threads: int = 1,
    exclude: Sequence[str] = (),
) -> Collection:
    """List the images of one source or several. Videos are scanned, and companions left out.

    Parameters
    ----------
    source : a folder, video, image or table, by path or fsspec URL; a data frame; a stack of
        arrays; a sequence or map-style dataset of images, ``(image, label)`` or dicts; a list of
        any of these; or a dict of them by name.
    progress : receives the progress of each stage.
    memo : keeps what is found in videos, so that the next run need not scan them.
    threads : for scanning videos and reading metadata.
    exclude : globs of the files to leave out.
    """
    files.start_run()
    named = _name_sources(source)
    exclusion = Exclusion(exclude)
    companions: list[tuple[str, str]] = []
    parts: list[Part] = []
    sizes = []
    for name, one in named.items():
        members = _members(one) or [[]]
        labels = [name] if len(members) == 1 else [f"{name}/{i + 1}" for i in range(len(members))]
        read = []
        for member, label in zip(members, labels, strict=True):
            root = files.absolute(os.fspath(member)) if _is_path(member) else None
            part = _read(member, label, progress)
            folder = root is not None and files.is_folder(root)
            part = exclusion.apply(part, root if folder or not root else files.split(root)[0])
            if not part.items:
                raise InputError(f"--exclude leaves nothing of {label}")
            if folder:  # a file that a table or the user names is wanted, whatever it is
                found = find_companions(part, memo, Runtime(threads, progress=progress))
                companions += [(kind, part.items[index].path) for index, kind in found.items()]
                part = part.without(set(found))
            read.append(part)
        parts += read
        sizes.append(sum(len(part.items) for part in read))
        check_count(sum(sizes), "the collection")
    ends = np.cumsum([0, *(len(part.items) for part in parts)])
    _check_regions(parts)

    entries = [item for part in parts for item in part.items]
    skipped = [entry for part in parts for entry in part.skipped]
    items, origins, shots = open_videos(entries, skipped, progress, memo, threads)
    check_count(len(items), "the collection")
    levels = [level for part in parts for level in part.levels]
    columns = _join_columns(parts)
    if len(items) > len(entries):
        levels = [levels[i] for i in origins]
        columns = {key: [column[i] for i in origins] for key, column in columns.items()}
    rows = [
        row + start if row >= 0 else -1
        for part, start in zip(parts, ends.tolist(), strict=False)
        for row in (range(len(part.items)) if part.rows is None else part.rows)
    ]
    return Collection(
        items=items,
        skipped=skipped,
        columns=columns,
        source_names=list(named),
        sources=np.repeat(np.arange(len(sizes)), sizes)[origins],
        levels=levels,
        shots=np.array(shots, np.intp),
        rows=Rows(rows, origins),
        progress=progress,
        threads=threads,
        notes=(*describe_companions(companions), *exclusion.notes()),
    )


def _name_sources(source: Any) -> dict[str, Any]:
    if isinstance(source, Mapping) and not _is_columns(source):
        names = [name or "source" for name in texts(source)]
        members = list(source.values())
    else:
        members = _members(source)
        names = _short_names(members)
    if not members:
        raise InputError(f"no source was given; a source is {_KINDS}")
    named: dict[str, Any] = {}
    for name, member in zip(names, members, strict=True):
        numbered = (f"{name} ({number})" for number in range(2, len(names) + 2))
        named[name if name not in named else next(n for n in numbered if n not in named)] = member
    return named


def _members(source: Any) -> list[Any]:
    """The sources in a list of sources; or the one source, which may be a list of images."""
    if _is_path(source) or is_frame(source) or isinstance(source, Mapping):
        return [source]
    if isinstance(source, Iterable) and not _is_indexed(source) and not is_image(source):
        source = sorted(source, key=str) if isinstance(source, set) else list(source)
    elif getattr(source, "ndim", 0) == 1 or type(source).__name__ == "Series":
        source = list(source)
    if not isinstance(source, list | tuple):
        return [source]
    if not source:
        return []
    if all(map(_is_path, source)):
        kinds = [files.kind_of(os.fspath(path)) for path in source]
        loose = [p for p, kind in zip(source, kinds, strict=True) if kind in ("image", "foreign")]
        if len(loose) == len(source) or (loose and None not in kinds and "table" not in kinds):
            return [list(source)]
        others = [
            p for p, kind in zip(source, kinds, strict=True) if kind not in ("image", "foreign")
        ]
        return [*others, loose] if loose else others
    return list(source) if all(map(_is_source, source)) else [source]


def _is_source(value: Any) -> bool:
    """Whether a member of a list is a source of its own, as opposed to one sample."""
    if _is_path(value) or is_frame(value):
        return True
    if isinstance(value, list):
        return bool(value) and (_is_path(value[0]) or is_image(value[0]))
    return _is_indexed(value) and not isinstance(value, tuple | Mapping) and not is_image(value)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_indexed(value: Any) -> bool:
    return hasattr(value, "__getitem__") and hasattr(value, "__len__")


def _is_columns(source: Mapping[Any, Any]) -> bool:
    """Whether a dict is a table, as opposed to sources by name."""
    keys = ("path", "image")
    return any(key_name(key) in keys and not _is_path(value) for key, value in source.items())


def _short_names(members: list[Any]) -> list[str]:
    """Each source's own name, with as much of its path as tells it from the others."""
    choices = []
    for position, member in enumerate(members, 1):
        if not _is_path(member):
            choices.append(["images" if len(members) == 1 else f"source {position}"])
            continue
        path = files.absolute(os.fspath(member))
        *above, name = [part for part in files.parts_of(files.printable(path)) if part] or [path]
        stem = posixpath.splitext(name)[0] if files.kind_of(name) else name
        longer = ["/".join([*above[start:], stem]) for start in range(len(above), -1, -1)]
        choices.append([*longer, name])
    shared = Counter(name for names in choices for name in set(names))
    names = [next((name for name in names if shared[name] == 1), names[0]) for names in choices]
    return [name or "source" for name in texts(names)]


def _read(source: Any, name: str, progress: Progress) -> Part:
    if _is_path(source):
        return _read_path(os.fspath(source))
    if is_frame(source):
        return read_cells(from_frame(source, name), name, None)
    if isinstance(source, Mapping):
        if not _is_columns(source):
            raise InputError(f"{name} is a dict with no 'path' or 'image'; sources do not nest")
        return read_cells(from_columns(((k, list(v)) for k, v in source.items()), name), name, None)
    shape: Any = getattr(source, "shape", ())
    if is_image(source) and (len(shape) != 3 or shape[2] <= 4):
        source = [source]
    if not _is_indexed(source):
        raise InputError(
            f"cannot read images from a {type(source).__name__}; give {_KINDS}, a data frame,"
            " or a sequence of images"
        )
    if not len(source):
        raise InputError(f"{name} holds no images")
    if isinstance(source, list) and all(map(_is_path, source)):
        return read_files([files.absolute(os.fspath(path)) for path in source])
    first = source[0]
    is_record = isinstance(first, Mapping) and "bytes" not in first
    if is_record and not any(key_name(key) in IMAGE_FIELDS for key in first):
        return read_cells(from_records((source[i] for i in range(len(source))), name), name, None)
    return read_samples(source, name, progress)


def _read_path(typed: str) -> Part:
    path, typed = files.absolute(typed), files.printable(typed)
    if not typed or not files.exists(path):
        raise InputError(f"{typed!r} does not exist; a source is {_KINDS}")
    if files.is_folder(path):
        return read_folder(path)
    kind = files.kind_of(path)
    if kind == "table":
        return read_cells(read_table(path), typed, files.split(path)[0])
    if kind is None:
        sheet = files.suffix_of(path) in ("xlsx", "xls", "ods", "numbers")
        advice = "save the sheet as 'CSV UTF-8'" if sheet else f"a source is {_KINDS}"
        raise InputError(f"cannot read {typed}; {advice}")
    return read_files([path])


def _check_regions(parts: list[Part]) -> None:
    if len({any(item.regions for item in part.items) for part in parts}) > 1:
        raise InputError(
            "some sources have masks or boxes and others have none, which would itself look like"
            " a difference; give them for every source, or rename their columns"
        )


def _join_columns(parts: list[Part]) -> dict[str, Column]:
    columns: dict[str, Column] = {key: [] for part in parts for key in part.columns}
    for key, column in columns.items():
        for part in parts:
            column += part.columns.get(key) or [ABSENT] * len(part.items)
    return columns
