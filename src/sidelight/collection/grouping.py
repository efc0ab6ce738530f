"""Values of side information as numbered groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Grouping:
    """The group of each item."""

    codes: np.ndarray
    names: list[str]
    ordered: bool = False
    key: str = ""


def group_values(values: Sequence[object], key: str) -> Grouping:
    names = sorted({str(value) for value in values if value is not None})
    code = {name: index for index, name in enumerate(names)}
    codes = [-1 if value is None else code[str(value)] for value in values]
    return Grouping(np.array(codes, np.intp), names, False, key)
