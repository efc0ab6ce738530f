"""Items together with what is known about each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sidelight.collection.grouping import Grouping, group_values
from sidelight.collection.item import Item
from sidelight.errors import InputError


@dataclass
class Collection:
    items: list[Item]
    skipped: list[dict[str, str]]
    columns: dict[str, list[str | None]]

    def keys(self) -> list[str]:
        return list(self.columns)

    def grouping(self, keys: str | Sequence[Any] | None = None) -> Grouping:
        if keys is None or len(keys) == 0:
            keys = "source" if len(set(self.columns["source"])) > 1 else "folder"
        keys = [keys] if isinstance(keys, str) else list(keys)
        if not all(key in self.columns for key in keys):
            if len(keys) == len(self.items):
                return group_values(keys, "group")
            raise InputError(f"no key {keys}; the keys are {', '.join(self.columns)}")
        rows: list[Any] = list(zip(*(self.columns[key] for key in keys), strict=True))
        return group_values([None if None in r else " × ".join(r) for r in rows], " × ".join(keys))

    def natural_units(self, grouping: Grouping) -> tuple[np.ndarray, str]:
        return np.arange(len(self.items)), "image"
