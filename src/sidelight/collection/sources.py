"""Whatever the user names, read into one collection."""

import os
from pathlib import Path
from typing import Any

from sidelight.collection.collection import Collection
from sidelight.collection.item import Item
from sidelight.errors import InputError
from sidelight.runtime import Progress, silent


def read_collection(
    source: Any, progress: Progress = silent, *, memo: Any = None, threads: int = 1
) -> Collection:
    """List the images of one source or several."""
    rows: list[dict[str, Any]] = []
    for name in [source] if isinstance(source, str | os.PathLike) else source:
        root = Path(name).absolute()
        if root.is_dir():
            for path in sorted(root.rglob("*")):
                if path.suffix.lower() in (".jpg", ".jpeg", ".png"):
                    levels = path.relative_to(root).parts[:-1] or (root.name,)
                    keys = {f"folder{i + 1}" if i else "folder": v for i, v in enumerate(levels)}
                    rows.append({"path": str(path), "source": root.name, **keys})
        elif root.is_file():
            import polars as pl

            for row in pl.read_csv(root, infer_schema=False).iter_rows(named=True):
                path = root.parent / row["path"]
                keys = {"source": root.stem, "folder": path.parent.name}
                rows.append({**keys, **row, "path": str(path)})
        else:
            raise InputError(f"{name} does not exist")
    names = dict.fromkeys(key for row in rows for key in row if key != "path")
    columns = {key: [row.get(key) for row in rows] for key in names}
    return Collection([Item(row["path"]) for row in rows], [], columns)
