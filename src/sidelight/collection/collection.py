"""Items together with what is known about each."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sidelight.collection.files import printable, split
from sidelight.collection.item import Item
from sidelight.collection.keys.bins import PERIODS, SYNTAX, bin_dates, bin_numbers
from sidelight.collection.keys.dates import Moment, parse_dates
from sidelight.collection.keys.derived import DATE_PARTS, DERIVED, Circumstances
from sidelight.collection.keys.grouping import CROSS, Grouping, cross, group_codes, group_values
from sidelight.collection.keys.numbers import parse_numbers
from sidelight.collection.keys.splits import SPLITS, split_of
from sidelight.collection.keys.values import Column, key_name, merge_rows, texts
from sidelight.collection.reading import Reading
from sidelight.collection.sources.part import ABSENT, Levels, levels_below_shared_folder
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Progress, silent

ENOUGH_VIDEOS = 7
"""With fewer units than this in each of two groups, no pattern can pass the test of chance."""

_LABEL_COLUMNS = ("label", "class", "group", "category")
_MODIFIED = re.compile(r"(.+)([:/@])(.+)")
_HEMISPHERES = {"north": 1, "south": -1}


class NoValuesError(InputError):
    """A key exists, but is unknown for every image."""


class Rows(NamedTuple):
    """How the rows that the user gave became items, by way of one entry for each file."""

    entries: list[int]
    """For each row, its entry; -1 if it has none."""
    origins: list[int]
    """For each item, its entry."""


@dataclass(eq=False, repr=False)
class Collection:
    """The images of one or more sources, as `read_collection` gives them.

    Attributes
    ----------
    items : images and keyframes. Those with a `fault` raise it when they are decoded.
    skipped : ``{"path", "reason"}`` for what gave no item, such as a folder that cannot be opened.
    columns : the tables' columns, a value for each item.
    source_names, sources : the sources, and (n,) each item's.
    levels : for each item, the folders between its source and its file.
    shots : (n,) each frame's shot in its video; -1 for a still image.
    reading : the files excluded, and the range and bands that the items carry.
    notes : sentences for the reader on what was left out, and how the images are shown.
    splits : for each item, the split that the data set's own files put it in.
    patients : (n,) codes of the patients of DICOM files, or -1.
    folders_first : whether the sources are folders, so that their columns were only found there.
    """

    items: list[Item]
    skipped: list[dict[str, str]]
    columns: dict[str, Column]
    source_names: list[str]
    sources: np.ndarray
    levels: list[Levels]
    shots: np.ndarray
    rows: Rows | None = None
    progress: Progress = silent
    threads: int = 1
    reading: Reading = field(default_factory=Reading)
    notes: tuple[str, ...] = ()
    splits: Column | None = None
    patients: np.ndarray | None = None
    folders_first: bool = False

    def __len__(self) -> int:
        return len(self.items)

    def __repr__(self) -> str:
        return f"<Collection of {len(self):,} images from {', '.join(self.source_names)}>"

    def keys(self) -> list[str]:
        """The keys to choose from. No file is opened, so a derived one may have no values."""
        return list(dict.fromkeys([*self.columns, *self._built_in]))

    def grouping(self, keys: Any = None) -> Grouping:
        """The groups by a key, by several crossed, or by a value for each image or row.

        With no key, several sources are one group each; a table goes by its `label` column; and
        otherwise the subfolders, or else the splits, are the groups.
        """
        if isinstance(keys, str):
            return self._by_key(keys)
        if keys is None or (isinstance(keys, list | tuple) and not keys):
            return self._default()
        if isinstance(keys, list | tuple) and self._lists_keys(keys):
            return cross([self.grouping(key) for key in keys])
        return self._by_values(keys)

    def natural_units(self, grouping: Grouping) -> tuple[np.ndarray, str]:
        """(n,) codes of the items that count once together, and what such a unit is called.

        Frames of a video are one unit if every group with video then has `ENOUGH_VIDEOS` units,
        and otherwise frames of a shot are. A still image is a unit of its own, except that the
        DICOM files of a patient are one.
        """
        if self.patients is not None:
            others, noun = replace(self, patients=None).natural_units(grouping)
            codes = np.where(self.patients >= 0, len(self) + self.patients, others)
            noun = "patient" if (self.patients >= 0).mean() > 0.5 else f"patient or {noun}"
            return np.unique(codes, return_inverse=True)[1], noun
        frames = self.shots >= 0
        if not frames.any():
            return np.arange(len(self)), "image"
        usable = (grouping.codes >= 0) & np.array([not item.fault for item in self.items])

        def units(key: str) -> np.ndarray:
            alone = len(self) + np.arange(len(self))
            codes = np.where(frames, self._by_video(key).codes, alone)
            return np.unique(codes, return_inverse=True)[1]

        pairs = np.unique(np.column_stack([grouping.codes, units("video")])[usable], axis=0)
        counts = np.bincount(pairs[:, 0])[grouping.codes[usable & frames]]
        straddles = len(np.unique(pairs[:, 1])) < len(pairs)
        key = "video" if (counts >= ENOUGH_VIDEOS).all() and not straddles else "shot"
        return units(key), f"{key} or image" if (usable & ~frames).any() else key

    def in_order(self, indices: np.ndarray, digests: Sequence[str] | None = None) -> np.ndarray:
        """The permutation that puts these items in an order which no table's rows decide.

        Files go by source, folder, name and time. Images in memory, whose names are only their
        rows, go by their `digests` if those are given.
        """

        def place(position: int) -> tuple[Any, ...]:
            index = indices[position]
            item = self.items[index]
            if item.image is None:
                return sources[index], *split(item.path), item.time or 0
            values = [column[index] or "" for column in self.columns.values()]
            return (
                (sources[index], "", digests[position], values) if digests else (sources[index], "")
            )

        sources = self.sources.tolist()
        return np.array(sorted(range(len(indices)), key=place), np.intp)

    def take(self, indices: Sequence[int] | np.ndarray) -> "Collection":
        """The collection of these items alone."""
        chosen = np.arange(len(self))[indices].tolist()
        return replace(
            self,
            items=[self.items[i] for i in chosen],
            columns={key: [column[i] for i in chosen] for key, column in self.columns.items()},
            sources=self.sources[chosen],
            levels=[self.levels[i] for i in chosen],
            shots=self.shots[chosen],
            rows=None,
            splits=self.splits and [self.splits[i] for i in chosen],
            patients=None if self.patients is None else self.patients[chosen],
        )

    @cached_property
    def _circumstances(self) -> Circumstances:
        return Circumstances(self.items, self.columns, self.progress, self.threads)

    @cached_property
    def _folder_keys(self) -> list[str]:
        depth = max(map(len, self.levels), default=0)
        return [f"folder{level + 1}" if level else "folder" for level in range(depth)]

    @cached_property
    def _built_in(self) -> list[str]:
        parent = ["parent"] if self._folder_keys else []
        video = ["video", "shot"] if (self.shots >= 0).any() else []
        split = ["split"] if any(self._split_names) else []
        return ["source", *self._folder_keys, *parent, *split, *video, *DERIVED]

    @cached_property
    def _split_names(self) -> Column:
        """By the data set's own files, or else the names of the folders, or else the source's."""
        places = list(zip(self.levels, self.sources.tolist(), strict=True))
        named = {(at, code): split_of([*at, self.source_names[code]]) for at, code in set(places)}
        listed = self.splits or [None] * len(self)
        return [own or named[place] for own, place in zip(listed, places, strict=True)]

    def _default(self) -> Grouping:
        if len(self.source_names) > 1:
            return self._by_built_in("source")
        label = next((key for key in _LABEL_COLUMNS if key in self.columns), None)
        if label and not self.folders_first:
            return self._by_key(label)
        # A level with one name, as in data/images/{cat,dog}, only wraps the groups.
        candidates = [*self._folder_keys, *(["video"] if "video" in self._built_in else [])]
        found = next((g for g in map(self._look_up, candidates) if len(g.names) > 1), None)
        if label:
            labels = self._look_up(label)
            if len(labels.names) > 1 and (found is None or _too_fine(found, labels)):
                return labels
        if found is None and "split" in self.keys():
            found = splits if len((splits := self._look_up("split")).names) > 1 else None
        return found or self._look_up(candidates[0] if candidates else "source")

    def _lists_keys(self, values: Sequence[Any]) -> bool:
        """Whether a list holds keys (or lists of values) to cross, rather than the values."""
        if len(values) not in (len(self), len(self.rows.entries) if self.rows else None):
            return (
                all(isinstance(v, str) or np.ndim(v) == 1 for v in values[:8]) and len(values) <= 8
            )
        return all(isinstance(value, str) and self._split(value) for value in values)

    def _by_values(self, values: Any) -> Grouping:
        if getattr(values, "ndim", 1) != 1 or not hasattr(values, "__len__"):
            raise InputError("give a key, a list of keys, or one value for each image")
        column = texts(values)
        if self.rows is not None and len(column) == len(self.rows.entries):
            merged = merge_rows(column, self.rows.entries, len(column))
            column = [merged[origin] for origin in self.rows.origins]
        elif len(column) != len(self):
            expected = len(self.rows.entries) if self.rows else len(self)
            raise InputError(f"got {len(column):,} values for {expected:,} images; give one each")
        return group_values(column, str(getattr(values, "name", None) or "group"))

    def _split(self, typed: str) -> tuple[str, str, str] | None:
        """A key's name, and the sign and argument that bin it; None if there is no such key."""
        known = {*self.keys(), *(["folder1"] if self._folder_keys else [])}
        if key_name(typed) in known:
            return key_name(typed), "", ""
        found = _MODIFIED.fullmatch(typed.strip())
        if found and key_name(found[1]) in known:
            return key_name(found[1]), found[2], found[3].strip().lower()
        return None

    def _by_key(self, typed: str) -> Grouping:
        if (parts := self._split(typed)) is None:
            if CROSS in typed:  # as a crossed grouping gives its own key
                return self.grouping(typed.split(CROSS))
            name = key_name(re.split("[:/@]", typed)[0])
            close = difflib.get_close_matches(name, self.keys(), 1)
            hint = f" (did you mean {close[0]!r}?)" if close else ""
            raise InputError(
                f"there is no key {typed!r}{hint}; the keys are {', '.join(self.keys())}"
            )
        name, sign, argument = parts
        grouping = self._modify(name, sign, argument) if sign else self._look_up(name)
        if not grouping.names:
            raise NoValuesError(f"no image has a value for {typed!r}; {self._remedy(name)}")
        return grouping

    def _remedy(self, name: str) -> str:
        if name in self.columns:
            return "its column is blank, or does not say that much"
        if name == "camera":
            return "the files name no camera, and there is no 'camera' column"
        if name == "place":
            return "it needs GPS in the files, or 'latitude' and 'longitude' columns"
        needs = "a date with a time of day" if name in ("hour", "daylight") else "a date"
        return f"it needs {needs} in the files or a 'date' column; for another, use COLUMN:{name}"

    def _look_up(self, name: str) -> Grouping:
        """A column wins over a built-in key of the same name, in the sources that have it."""
        if name not in self.columns:
            return self._by_built_in(name)
        column = self.columns[name]
        if name in self._built_in and ABSENT in column:
            other = self._by_built_in(name)
            names = [*other.names, None]
            column = [
                names[c] if v == ABSENT else v for v, c in zip(column, other.codes, strict=True)
            ]
        return group_values(column, name)

    def _by_built_in(self, name: str) -> Grouping:
        if name == "source":
            ordered = group_values([self.source_names[code] for code in self.sources], name)
            return (
                ordered
                if ordered.ordered
                else group_codes(self.sources, self.source_names, False, name)
            )
        if name == "split":
            codes = [SPLITS.index(split) if split else -1 for split in self._split_names]
            return group_codes(codes, SPLITS, False, name)
        if name in ("video", "shot"):
            return self._by_video(name)
        if name in DERIVED:
            return self._circumstances.grouping(name)
        level = -1 if name == "parent" else int(name.removeprefix("folder") or 1) - 1
        found = [levels[level] if len(levels) > max(level, 0) else "" for levels in self.levels]
        return group_values(texts(map(printable, found)), name)

    def _by_video(self, key: str) -> Grouping:
        videos = list(
            {item.path: Item(item.path) for item in self.items if item.time is not None}.values()
        )
        below = levels_below_shared_folder(videos)
        flat = len(set(below)) == 1
        name = {
            video.path: "/".join([*(() if flat else levels), split(video.path)[1]])
            for video, levels in zip(videos, below, strict=True)
        }
        suffix = " shot {}" if key == "shot" else ""
        values = [
            name[item.path] + suffix.format(shot + 1) if shot >= 0 else None
            for item, shot in zip(self.items, self.shots.tolist(), strict=True)
        ]
        return group_values(values, key)

    def _modify(self, name: str, sign: str, argument: str) -> Grouping:
        """The groups for `name` followed by a way of binning it, or by a part of a date."""
        key = f"{name}{sign}{argument}"
        if name == "season" and sign == ":" and argument in _HEMISPHERES:
            moments = self._circumstances.moments
            return self._circumstances.date_part(moments, name, key, _HEMISPHERES[argument])
        if name == "place" and name not in self.columns:
            if sign != "/" or not re.fullmatch(r"\d*\.?\d+", argument) or not float(argument):
                raise InputError(f"cannot make {key!r}; place/25 joins photos up to 25 km apart")
            return self._circumstances.places(float(argument), key)
        if sign == ":" and argument in DATE_PARTS:
            return self._circumstances.date_part(self._moments(name), argument, key)
        cuts_at_date = sign == "@" and re.match(r"\d{4}-\d", argument)
        if argument in PERIODS or cuts_at_date or (name == "date" and name not in self.columns):
            return bin_dates(
                self._moments(name), "/" if argument in PERIODS else sign, argument, key
            )
        if not re.match(r"[-+.\d]", argument):
            raise InputError(f"cannot bin by {key!r}; {SYNTAX}, or KEY:{', :'.join(DATE_PARTS)}")
        plain = self._look_up(name)
        try:
            numbers = np.append(parse_numbers(list(plain.names), name), np.nan)[plain.codes]
        except InputError as not_numbers:
            try:
                moments = self._moments(name)
            except InputError as not_dates:
                looks_like_dates = re.match(r"\d+([/.-])\d+\1\d", plain.names[0])
                raise (not_dates if looks_like_dates else not_numbers) from None
            return bin_dates(moments, sign, argument, key)
        return replace(bin_numbers(numbers, sign, argument, key), cyclic=plain.cyclic)

    def _moments(self, name: str) -> list[Moment | None]:
        if name == "date" and ABSENT in self.columns.get(name, [ABSENT]):
            return self._circumstances.moments
        plain = self._look_up(name)
        moments = [*parse_dates(list(plain.names), name), None]
        return [moments[code] for code in plain.codes.tolist()]


def _too_fine(folders: Grouping, labels: Grouping) -> bool:
    """Whether folders are more than the labels, and mostly too small to test, as patients' are."""
    sizes = np.bincount(folders.codes[folders.codes >= 0])
    return len(sizes) > len(labels.names) and bool(np.median(sizes) < ENOUGH_VIDEOS)
