"""A folder or an archive: its images, with all that its other files say about them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from sidelight.collection import files
from sidelight.collection.annotations.label_maps import LabelMap
from sidelight.collection.decode.dicom import is_dicom
from sidelight.collection.digests import Memo
from sidelight.collection.item import Item
from sidelight.collection.keys.values import Column, merge_rows
from sidelight.collection.sources.companions import MASK, are_masks, find_companions, mask_names
from sidelight.collection.sources.context import Context
from sidelight.collection.sources.excluding import Exclusion
from sidelight.collection.sources.formats.shards import read_shard
from sidelight.collection.sources.limits import check_count
from sidelight.collection.sources.pairing import pair, parallel_files
from sidelight.collection.sources.part import ABSENT, Levels, Part, concatenate, file_item
from sidelight.collection.sources.registry import read_all
from sidelight.collection.walking import walk
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime

_EVALUATION, _PLOT = "evaluation.json", "confusion.png"
"""The one picture that Sidelight writes as a file, and what it is known by. It is no photo."""

_RESULT = "detectors.npz"
"""Marks the folder of a result, whose tables are not side information."""

_FEW_LOOSE = 10
"""With fewer images than this, such as a README's, a folder's archives are what it holds."""

_SHARD_NUMBER = re.compile(r"[-_. ]*\d+(-of-\d+)?$")
_PLACE_KEY = re.compile(r"source|parent|folder\d*")
_SECOND_BEST_MAP = re.compile(r"instance|object|colou?r|panoptic", re.IGNORECASE)


@dataclass
class _Listing:
    pictures: list[tuple[Levels, Item]] = field(default_factory=list)
    others: list[tuple[Levels, str]] = field(default_factory=list)
    lost: list[tuple[str, Levels, str]] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)

    def add(self, root: str, above: Levels = ()) -> "_Listing":
        """List a folder or an archive. Only what may be DICOM without a suffix is opened."""
        for path, levels in walk(root, self.skipped, self.lost):
            kind, levels = files.kind_of(path), above + levels
            if kind == "video" and files.is_packed(path):
                self.skipped.append(files.skip(path, "a video in an archive is not read"))
            elif kind in ("image", "video", "foreign") or (kind is None and is_dicom(path)):
                self.pictures.append((levels, file_item(path)))
                check_count(len(self.pictures), root)
            else:
                self.others.append((levels, path))
        return self


def read_folder(
    root: str, context: Context, exclusion: Exclusion, memo: Memo | None, runtime: Runtime
) -> Part:
    """Every image and video under a folder, less the companions of others and the excluded."""
    listing = _Listing().add(root)
    listing.others = [pair for pair in listing.others if not exclusion.matches(pair[1], root)]
    shards: list[Part] = []
    packed = len(listing.pictures) < _FEW_LOOSE
    if packed:
        listing, shards = _unpack(listing, context)
        listing.others = [pair for pair in listing.others if not exclusion.matches(pair[1], root)]
    if shards and not listing.pictures:
        return exclusion.apply(concatenate([Part([], [], skipped=listing.skipped), *shards]), root)

    part = _as_part(root, listing)
    excluded = {i for i, item in enumerate(part.items) if exclusion.matches(item.path, root)}
    companions = find_companions(part, excluded, memo, runtime)
    masks = [part.items[index].path for index, kind in companions.items() if kind == MASK]
    pictures = [item.path for i, item in enumerate(part.items) if i not in companions]
    part.companions = [(kind, part.items[index].path) for index, kind in companions.items()]
    part.skipped = [skip for skip in part.skipped if not exclusion.matches(skip["path"], root)]
    part = part.without(excluded | set(companions))

    outside = [path for path in parallel_files(root) if not exclusion.matches(path, None)]
    results = {files.split(path)[0] for _, path in listing.others if path.endswith(_RESULT)}
    others = [
        path for _, path in listing.others if not results or files.split(path)[0] not in results
    ]
    searched = replace(context, root=root, pictures=pictures)
    _join(part, read_all([*others, *outside], searched))
    if not any(item.annotations for item in part.items):
        _add_label_maps(part, masks, outside, searched, memo)
    part.folders_first = not (packed and any(files.is_packed(path) for path in pictures[:1]))
    part.folders_first |= files.is_archive(root)
    return concatenate([part, *(exclusion.apply(shard, root) for shard in shards)])


def _unpack(loose: _Listing, context: Context) -> tuple[_Listing, list[Part]]:
    """The contents of a folder's archives and Parquet shards, if they outnumber its images."""
    packed, shards = _Listing(skipped=list(loose.skipped)), []
    for levels, path in loose.others:
        try:
            if files.is_archive(path) and files.can_read_in_place(path):
                stem = files.without_suffix(files.split(path)[1])
                packed.add(path, (*levels, _SHARD_NUMBER.sub("", stem) or stem))
            elif shard := read_shard(path, context):
                shards.append(replace(shard, levels=[levels] * len(shard.items)))
            else:
                packed.others.append((levels, path))
        except InputError as error:
            if not loose.pictures:
                raise
            context.problems.append(str(error))
    if len(packed.pictures) + sum(len(shard.items) for shard in shards) <= len(loose.pictures):
        return loose, []
    reason = "the folder's archives or shards are read in place of its few loose images"
    packed.skipped += [files.skip(item.path, reason) for _, item in loose.pictures]
    return packed, shards


def _as_part(root: str, listing: _Listing) -> Part:
    marks = (path for _, path in listing.others if path.endswith(_EVALUATION))
    plots = {path.removesuffix(_EVALUATION) + _PLOT for path in marks}
    found = [(levels, item) for levels, item in listing.pictures if item.path not in plots]
    lost = listing.lost
    if not found and not any(files.kind_of(path) for path, *_ in lost):
        reason = f" ({lost[0][0]}: {lost[0][2]})" if lost else ""
        raise InputError(f"{files.printable(root)} holds no images or videos{reason}")
    found += [(levels, Item(files.printable(path), fault=why)) for path, levels, why in lost]
    found.sort(key=lambda pair: (pair[0], pair[1].path))
    nested, own = any(levels for levels, _ in found), (files.split(root)[1],)
    items = [item for _, item in found]
    return Part(items, [levels if nested else own for levels, _ in found], skipped=listing.skipped)


def _join(part: Part, others: Iterable[Part]) -> None:
    """Add what other parts say about a part's files. A value on which they disagree is unknown."""
    place = {item.path: index for index, item in enumerate(part.items)}
    cells: dict[str, tuple[Column, list[int]]] = {}
    splits: tuple[Column, list[int]] = [], []
    for other in others:
        rows = [place.get(item.path, -1) for item in other.items]
        if max(rows, default=-1) < 0:
            continue
        for row, item in zip(rows, other.items, strict=True):
            if row >= 0 and item.annotations and not part.items[row].annotations:
                part.annotate(row, item.annotations)
            if row >= 0 and item.sidecar:
                part.items[row] = replace(part.items[row], sidecar=item.sidecar)
        given = [(splits, other.splits)] if other.splits else []
        for key, column in other.columns.items():
            if not _PLACE_KEY.fullmatch(key):
                given.append((cells.setdefault(key, ([], [])), column))
        for (values, places), column in given:
            values += column
            places += rows
        part.described_by += [other.origin] if other.origin else []
    for key, (values, places) in cells.items():
        listed = set(places)
        merged = merge_rows(values, places, len(part.items))
        part.columns[key] = [v if row in listed else ABSENT for row, v in enumerate(merged)]
    part.splits = merge_rows(*splits, len(part.items)) if splits[0] else None


def _add_label_maps(
    part: Part, masks: Sequence[str], outside: Sequence[str], context: Context, memo: Memo | None
) -> None:
    """Of an image's several masks, the one of classes is preferred to those of instances."""

    def paired(paths: Iterable[str]) -> dict[str, str]:
        ordered = sorted(paths, key=lambda path: len(_SECOND_BEST_MAP.findall(path)))
        return pair(ordered, context.pictures or (), mask_names) if ordered else {}

    maps = paired(masks)
    if not maps:
        maps = paired(path for path in outside if files.kind_of(path) == "image")
        maps = maps if are_masks(list(maps.values()), memo) else {}
    part.set_label_maps(
        {
            index: LabelMap(path, context.class_names(path))
            for index, item in enumerate(part.items)
            if (path := maps.get(item.path))
        }
    )
