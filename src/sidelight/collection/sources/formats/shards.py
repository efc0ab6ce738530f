"""Parquet files that hold the images' bytes, as Hugging Face publishes them."""

import json
import posixpath
from collections.abc import Mapping
from typing import Any

from sidelight.collection import files
from sidelight.collection.annotations.label_maps import LabelMap
from sidelight.collection.annotations.names import ClassNames
from sidelight.collection.archives import open_parquet
from sidelight.collection.keys.splits import split_of
from sidelight.collection.keys.values import key_name
from sidelight.collection.sources.boxes import CLASS_COLUMNS, MAP_COLUMNS, OBJECTS, name_objects
from sidelight.collection.sources.context import Context
from sidelight.collection.sources.limits import check_count
from sidelight.collection.sources.memory import IMAGE_FIELDS
from sidelight.collection.sources.part import Part
from sidelight.collection.sources.rows import read_cells
from sidelight.collection.sources.tables import from_columns
from sidelight.exceptions import InputError

_MAP_FIELDS = (*MAP_COLUMNS, "label", "mask")
_LONGEST_ROW = 2048  # bytes of one column; more is an embedding or a picture, and no key


def read_shard(path: str, context: Context) -> Part | None:
    """The rows of a shard, whose images stay in the file. None for any other file."""
    if files.suffix_of(path) not in ("parquet", "pq") or not files.can_read_in_place(path):
        return None
    import pyarrow as pa

    name = files.printable(path)
    try:
        with files.open_file(path, large=True) as file:
            shard = open_parquet(file)
            schema, count = shard.schema_arrow, shard.metadata.num_rows
            check_count(count, name)
            pictures = [field.name for field in schema if _holds_files(field.type)]
            maps = [key for key in pictures if key_name(key) in _MAP_FIELDS]
            images = sorted(set(pictures) - set(maps), key=lambda k: (k not in IMAGE_FIELDS, k))
            if not images or not count or not _has_bytes(shard, images[0]):
                return None
            wanted = [key for key in schema.names if key not in pictures and _is_small(shard, key)]
            cells = from_columns(shard.read(wanted, use_threads=False).to_pydict().items(), name)
            cells["path"] = _members(shard, path, images[0])
            label_maps = _members(shard, path, maps[0]) if maps else None
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} is not a readable Parquet file ({error})") from error

    for typed, feature in _features(schema).items():
        key, names = key_name(typed), _class_names(feature)
        if key == OBJECTS and key in cells:
            cells[key] = [name_objects(cell, names) for cell in cells[key]]
        elif key in cells and "names" in feature:  # -1 is a label that is withheld
            cells[key] = [names.numbers.get(c) if isinstance(c, int) else c for c in cells[key]]
    part = read_cells(cells, name, context, None)
    if label_maps:
        names = context.class_names(path)
        part.set_label_maps({i: LabelMap(one, names) for i, one in enumerate(label_maps)})
    part.levels = [()] * count
    part.splits = [split_of([files.split(path)[1]])] * count
    return part


def _holds_files(kind: Any) -> bool:
    import pyarrow as pa

    if pa.types.is_struct(kind):
        return kind.get_field_index("bytes") >= 0
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view())


def _has_bytes(shard: Any, column: str) -> bool:
    """Whether the first rows hold images, and not only their paths or some other bytes."""
    from sidelight.collection.decode.images import is_image_file

    cells = next(shard.iter_batches(16, columns=[column], use_threads=False)).column(0).to_pylist()
    return any(is_image_file((c["bytes"] if isinstance(c, dict) else c) or b"") for c in cells)


def _is_small(shard: Any, column: str) -> bool:
    group = shard.metadata.row_group(0)
    parts = (group.column(index) for index in range(group.num_columns))
    own = [part for part in parts if part.path_in_schema.partition(".")[0] == column]
    size = sum(part.total_uncompressed_size for part in own)
    return key_name(column) in (OBJECTS, "masks", "mask") or size <= _LONGEST_ROW * group.num_rows


def _members(shard: Any, path: str, column: str) -> list[str]:
    """The path of each row's file in the shard, which ends in its original name if it has one."""
    kind, count = shard.schema_arrow.field(column).type, shard.metadata.num_rows
    names = [None] * count
    if kind.num_fields and kind.get_field_index("path") >= 0:
        table = shard.read([f"{column}.path"], use_threads=False)
        names = table.flatten().column(0).to_pylist()
    tails = (posixpath.basename((name or "").replace("\\", "/")) for name in names)
    named = (tail if files.kind_of(tail) == "image" else column for tail in tails)
    return [f"{path}/{column}/{row:07}_{name}" for row, name in enumerate(named)]


def _features(schema: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    except (TypeError, KeyError, ValueError):
        return {}


def _class_names(feature: Any) -> ClassNames:
    """Those of a ClassLabel, which may lie in a list or in the class field of a list of objects."""
    if isinstance(feature, list) and feature:
        return _class_names(feature[0])
    if not isinstance(feature, Mapping):
        return ClassNames()
    if isinstance(feature.get("names"), list):
        return ClassNames.listed(feature["names"])
    return _class_names(next(filter(None, map(feature.get, ("feature", *CLASS_COLUMNS))), None))
