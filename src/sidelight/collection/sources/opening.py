"""Whatever the user names, read into one collection."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sidelight.collection import files
from sidelight.collection.annotations.objects import describe_problems
from sidelight.collection.collection import Collection, Rows
from sidelight.collection.decode.dicom import is_dicom
from sidelight.collection.digests import Memo
from sidelight.collection.keys.values import key_name, texts
from sidelight.collection.sources.companions import describe_companions
from sidelight.collection.sources.context import Context
from sidelight.collection.sources.excluding import Exclusion
from sidelight.collection.sources.folders import read_folder
from sidelight.collection.sources.limits import check_count
from sidelight.collection.sources.locating import Locator
from sidelight.collection.sources.memory import IMAGE_FIELDS, is_image
from sidelight.collection.sources.part import Part, concatenate
from sidelight.collection.sources.patients import with_patients
from sidelight.collection.sources.registry import read_file
from sidelight.collection.sources.rows import read_cells, read_files, read_samples
from sidelight.collection.sources.tables import from_columns, from_frame, from_records, is_frame
from sidelight.collection.video.keyframes import open_videos
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Progress, Runtime, silent

_KINDS = (
    "a folder, a zip or tar archive, a video, a table (CSV, TSV, Parquet, JSON Lines or Excel),"
    " COCO JSON or YOLO's YAML"
)


def read_collection(
    source: Any,
    progress: Progress = silent,
    *,
    memo: Memo | None = None,
    threads: int = 1,
    exclude: Sequence[str] = (),
    path: str | None = None,
) -> Collection:
    """List the images of one source or several. Videos are scanned, and companions left out.

    Parameters
    ----------
    source : a folder, archive, video, image, table or file of annotations, by path or fsspec URL;
        a data frame; a stack of arrays; a sequence or map-style dataset of images,
        ``(image, label)`` or dicts; a list of any of these; or a dict of them by name.
    progress : receives the progress of each stage.
    memo : keeps what is found in videos, so that the next run need not scan them.
    threads : for scanning videos and reading metadata.
    exclude : globs of the files to leave out.
    path : the column of a table that names its files, or a template such as "{dir}/{id}.jpg".
    """
    files.start_run()
    named = _name_sources(source)
    exclusion, context = Exclusion(exclude), Context(template=path)
    runtime = Runtime(threads, progress=progress)
    parts: list[Part] = []
    sizes = []
    for name, one in named.items():
        members = _members(one) or [[]]
        labels = [name] if len(members) == 1 else [f"{name}/{i + 1}" for i in range(len(members))]
        for member, label in zip(members, labels, strict=True):
            if _is_path(member):
                parts.append(_read_path(os.fspath(member), context, exclusion, memo, runtime))
            else:
                parts.append(exclusion.apply(_read(member, label, context, progress), None))
            if not parts[-1].items:
                raise InputError(f"--exclude leaves nothing of {label}")
        sizes.append(sum(len(part.items) for part in parts[-len(members) :]))
        check_count(sum(sizes), "the collection")
    _check_regions(parts)

    whole = concatenate(parts)
    items, origins, shots = open_videos(whole.items, whole.skipped, progress, memo, threads)
    check_count(len(items), "the collection")

    def spread(values: Any) -> Any:
        return [values[i] for i in origins] if len(items) > len(whole.items) else values

    collection = Collection(
        items=items,
        skipped=whole.skipped,
        columns={key: spread(column) for key, column in whole.columns.items()},
        source_names=list(named),
        sources=np.repeat(np.arange(len(sizes)), sizes)[origins],
        levels=spread(whole.levels),
        shots=np.array(shots, np.intp),
        rows=Rows(list(range(len(whole.items))) if whole.rows is None else whole.rows, origins),
        progress=progress,
        threads=threads,
        notes=(*_notes(whole, context), *exclusion.notes()),
        splits=whole.splits and spread(whole.splits),
        folders_first=whole.folders_first,
    )
    return with_patients(collection, runtime)


def _notes(whole: Part, context: Context) -> Iterator[str]:
    yield from describe_problems(list(dict.fromkeys(context.problems)))
    yield from describe_companions(whole.companions)
    if names := list(dict.fromkeys(files.split(path)[1] for path in whole.described_by)):
        more = f" and {len(names) - 4:,} more" if len(names) > 4 else ""
        yield f"Read with the images: {', '.join(map(files.printable, names[:4]))}{more}."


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
        stem = files.without_suffix(name).removesuffix(".json")
        longer = ["/".join([*above[start:], stem]) for start in range(len(above), -1, -1)]
        choices.append([*longer, name])
    shared = Counter(name for names in choices for name in set(names))
    names = [next((name for name in names if shared[name] == 1), names[0]) for names in choices]
    return [name or "source" for name in texts(names)]


def _read(source: Any, name: str, context: Context, progress: Progress) -> Part:
    """A source that is not a path."""
    locator = Locator(None, name)
    if is_frame(source):
        return read_cells(from_frame(source, name), name, context, locator)
    if isinstance(source, Mapping):
        if not _is_columns(source):
            raise InputError(f"{name} is a dict with no 'path' or 'image'; sources do not nest")
        cells = from_columns(((key, list(column)) for key, column in source.items()), name)
        return read_cells(cells, name, context, locator)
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
        cells = from_records((source[i] for i in range(len(source))), name)
        return read_cells(cells, name, context, locator)
    return read_samples(source, name, context, progress)


def _read_path(
    typed: str, context: Context, exclusion: Exclusion, memo: Memo | None, runtime: Runtime
) -> Part:
    """A file that the user or a table names is wanted, even if it looks like a companion."""
    path, typed = files.absolute(typed), files.printable(typed)
    if not typed or not files.exists(path):
        raise InputError(f"{typed!r} does not exist; a source is {_KINDS}")
    if (archive := files.is_archive(path)) and not files.can_read_in_place(path):
        raise InputError(f"{typed} is in another archive or behind a signed URL; save it as a file")
    if archive or files.is_folder(path):
        return read_folder(path, replace(context, root=path), exclusion, memo, runtime)
    folder = files.split(path)[0]
    if parts := read_file(path, replace(context, root=folder)):
        return exclusion.apply(concatenate(parts), folder)
    if files.kind_of(path) is None and not is_dicom(path):
        labels = files.suffix_of(path) in ("xml", "txt")
        advice = "give the data set's folder" if labels else f"a source is {_KINDS}"
        raise InputError(f"cannot read {typed}; {advice}")
    return exclusion.apply(read_files([path]), folder)


def _check_regions(parts: list[Part]) -> None:
    if len({any(item.regions for item in part.items) for part in parts}) > 1:
        raise InputError(
            "some sources have masks or boxes and others have none, which would itself look like"
            " a difference; give them for every source, or rename their columns"
        )
