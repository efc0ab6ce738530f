"""Values of side information as numbered groups, in their natural order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidelight.collection.keys.values import Column, key_name

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
SEASONS = ("spring", "summer", "autumn", "winter")
CROSS = " × "

_MANY_VALUES = 24  # more than the hours of a day
_FEW_ITEMS = 7  # a group with fewer cannot be tested
_MONTH_NUMBERS = {name.lower()[:n]: i for i, name in enumerate(MONTHS) for n in (3, None)}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_IN_SEQUENCE = re.compile(
    r"(v|ver|version|release|rev|epoch|step|round|stage|phase|gen|day|week|month|year|q)?[ _.-]?"
    r"\d+(s|([ _.:/T-]+[QW]?\d+)*)",
    re.IGNORECASE,
)
"""Names whose numbers give an order, as "v10" and "2024-Q1" do and "camera 3" does not."""

_CLASS_KEY = re.compile(
    r"(.*_)?(label|class|category|target|cluster|pred|prediction|predicted)s?"
    r"(_?(id|idx|index|no|num|number|code))?|(.*_)?id|group|source|parent|folder\d*"
)
"""Keys whose whole numbers only name things, unless they are years or dates."""
_YEAR_OR_DATE = re.compile(r"(1[89]|20)\d\d((0[1-9]|1[0-2])([0-3]\d)?)?")


@dataclass(frozen=True, eq=False)
class Grouping:
    """The group of each item.

    Attributes
    ----------
    codes : (n,) index into `names`; -1 where the value is unknown.
    names : the groups that have an item, in natural order.
    ordered : whether that order means something, as with years, bins or versions.
    key : what the groups were made by.
    cyclic : whether the last group leads back to the first, as with months or hours.
    """

    codes: np.ndarray
    names: list[str]
    ordered: bool = False
    key: str = ""
    cyclic: bool = False

    @property
    def continuous(self) -> bool:
        """Whether the groups are many numbers with few items each, as a measurement's are."""
        few_each = int(np.count_nonzero(self.codes >= 0)) < _FEW_ITEMS * len(self.names)
        many = self.ordered and len(self.names) > _MANY_VALUES and few_each
        years = all(map(_YEAR_OR_DATE.fullmatch, self.names))
        return many and not years and all(map(_NUMBER.fullmatch, self.names))

    def hints(self) -> list[str]:
        """A sentence if some names differ only in letter case, which is most often a slip."""
        spellings: dict[str, list[str]] = {}
        for name in self.names:
            spellings.setdefault(name.casefold(), []).append(f"“{name}”")
        alike = [" and ".join(names) for names in spellings.values() if len(names) > 1]
        if not alike:
            return []
        return [
            f"Values of “{self.key}” that differ only in letter case are kept apart:"
            f" {'; '.join(alike[:3])}. If they mean the same, spell them alike."
        ]


def group_values(column: Column, key: str) -> Grouping:
    """One group for each distinct value."""
    names, ordered = _arrange([name for name in dict.fromkeys(column) if name])
    if _CLASS_KEY.fullmatch(key_name(key)) and all(n.lstrip("-").isdigit() for n in names):
        ordered = all(map(_YEAR_OR_DATE.fullmatch, names))
    code: dict[str | None, int] = {name: index for index, name in enumerate(names)}
    codes = np.fromiter((code.get(value, -1) for value in column), np.intp, len(column))
    cyclic = all(name.lower() in _MONTH_NUMBERS for name in names) or key in ("month", "hour")
    return Grouping(codes, names, ordered, key, ordered and cyclic)


def group_codes(
    codes: Sequence[int] | np.ndarray, names: Sequence[str], ordered: bool, key: str
) -> Grouping:
    """Groups in the order of `names`, leaving out those that no item has."""
    codes = np.asarray(codes, np.intp)
    used = np.unique(codes[codes >= 0])
    renumbered = np.where(codes >= 0, np.searchsorted(used, codes), -1)
    return Grouping(renumbered, [names[code] for code in used], ordered, key)


def cross(groupings: Sequence[Grouping]) -> Grouping:
    """One group for each combination that occurs. An item with any unknown part is unknown."""
    if len(groupings) == 1:
        return groupings[0]
    table = np.column_stack([grouping.codes for grouping in groupings])
    known = (table >= 0).all(axis=1)
    combinations, inverse = np.unique(table[known], axis=0, return_inverse=True)
    codes = np.full(len(table), -1, np.intp)
    codes[known] = inverse.ravel()
    names = [
        CROSS.join(grouping.names[code] for grouping, code in zip(groupings, row, strict=True))
        for row in combinations.tolist()
    ]
    return Grouping(codes, names, False, CROSS.join(grouping.key for grouping in groupings))


def natural_key(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """Sorts "v2" before "v10", and without regard to letter case."""
    parts = re.split(r"([0-9]+)", name.casefold())
    numbers = (part.lstrip("0") for part in parts[1::2])
    keys: list[str | tuple[int, str]] = list(parts)
    keys[1::2] = [(len(number), number) for number in numbers]
    return keys, name


def _arrange(names: list[str]) -> tuple[list[str], bool]:
    if all(map(_NUMBER.fullmatch, names)) and len(set(map(float, names))) == len(names):
        return sorted(names, key=float), True
    if all(name.lower() in _MONTH_NUMBERS for name in names):
        return sorted(names, key=lambda name: (_MONTH_NUMBERS[name.lower()], name)), True
    matches = [_IN_SEQUENCE.fullmatch(name) for name in names]
    prefixes = {(match[1] or "").lower() if match else None for match in matches}
    year_last = any(re.match(r"\d{1,2}[/.-]\d{1,2}[/.-]\d\d", name) for name in names)
    return sorted(names, key=natural_key), len(
        prefixes
    ) == 1 and None not in prefixes and not year_last
