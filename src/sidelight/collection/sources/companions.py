"""Files in a folder that belong to a photo, and are not photos of their own.

A name can only raise the suspicion. The file's content must bear it out, so that a photo called
`mask.jpg` and a folder of black frames both stay.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import takewhile

import numpy as np

from sidelight.collection.decode.images import open_image
from sidelight.collection.digests import Memo, file_digest
from sidelight.collection.files import RAW_SUFFIXES, kind_of, open_file, split, suffix_of
from sidelight.collection.item import Item
from sidelight.collection.sources.pairing import ANNOTATION_WORD
from sidelight.collection.sources.part import Part
from sidelight.exceptions import UnreadableError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime

MASK, MOTION, RAW = "mask", "Live Photo video", "RAW original"

_SEPARATOR = re.compile(r"[-_. ]+")
_LONGEST_MOTION = 6.0  # seconds
_PROBED = 8
_FEW_COLOURS = 64

# What a file looks like. An image with a soft edge, or many labels, is a mask only if named so.
_PHOTO, _MAYBE_MASK, _SURELY_MASK, _UNREADABLE = b"photo", b"maybe", b"mask", b"unreadable"


def find_companions(
    part: Part, excluded: set[int], memo: Memo | None, runtime: Runtime
) -> dict[int, str]:
    """The items of a folder that accompany another, each with its kind.

    The `excluded` items are not looked at, but their companions are found.
    """
    items = part.items
    places = [_folder_and_stem(item.path) for item in items]
    stills = [i for i, item in enumerate(items) if not item.fault and kind_of(item.path) == "image"]
    beside = {places[i] for i in stills}
    twins = [i for i, place in enumerate(places) if place in beside and i not in excluded]
    found = {i: RAW for i in twins if suffix_of(items[i].path) in RAW_SUFFIXES}
    videos = [i for i in twins if suffix_of(items[i].path) in ("mov", "mp4")]
    short = parallel_map(_is_short, (items[i] for i in videos), runtime)
    found |= {i: MOTION for i, yes in zip(videos, short, strict=True) if yes}

    def looks(indices: Sequence[int]) -> list[bytes]:
        return list(parallel_map(partial(_look, memo), (items[i] for i in indices), runtime))

    for named, partners in _suspects(part, places, stills):
        partners = {i: partner for i, partner in partners.items() if i not in excluded}
        wanted = (_SURELY_MASK, _MAYBE_MASK) if named else (_SURELY_MASK,)
        pairs = [(i, partner) for i, partner in partners.items() if partner is not None]
        probed = pairs[:: len(pairs) // _PROBED + 1]
        likely = [pair for pair in probed if looks(pair[:1])[0] in wanted]
        if 2 * sum(looks(pair[1:])[0] != _SURELY_MASK for pair in likely) <= len(probed):
            continue
        for done, (i, look) in enumerate(zip(partners, looks(list(partners)), strict=True), 1):
            if look in wanted or (named and look == _UNREADABLE and partners[i] is not None):
                found[i] = MASK
            runtime.progress("Recognising masks", done, len(partners))
    return found


def are_masks(paths: Sequence[str], memo: Memo | None) -> bool:
    """Whether most of a sample of these files look like masks."""
    looks = [_look(memo, Item(path)) for path in paths[:: len(paths) // _PROBED + 1]]
    return 2 * sum(look in (_SURELY_MASK, _MAYBE_MASK) for look in looks) > len(looks)


def describe_companions(companions: Sequence[tuple[str, str]]) -> list[str]:
    """A sentence on the (kind, path) of each file that was left out."""
    if not companions:
        return []
    example = {kind: split(path)[1] for kind, path in sorted(companions, reverse=True)}
    counts = Counter(kind for kind, _ in companions)
    kinds = (f"{n:,} {kind}{'s' * (n > 1)}, such as {example[kind]}" for kind, n in counts.items())
    return [f"Left out as companions of other images: {'; '.join(kinds)}."]


def _suspects(
    part: Part, places: list[tuple[str, str]], stills: list[int]
) -> Iterator[tuple[bool, dict[int, int | None]]]:
    """Families of files named alike: whether a word calls them masks, and each one's image.

    With such a word in its name or its folders', a file's image may be anywhere in the source.
    Without one, it must be in the same folder, with the same name less a suffix or extension.
    """
    folders = set(part.levels)
    shared = sum(
        1 for _ in takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))
    )
    worded = {f: bool(ANNOTATION_WORD.search("/".join(f[shared:]).casefold())) for f in folders}
    named = {i for i in stills if worded[part.levels[i]] or ANNOTATION_WORD.search(places[i][1])}
    plain = [i for i in stills if i not in named]
    families: dict[tuple[bool, str, str, str], dict[int, int | None]] = defaultdict(dict)
    anywhere = {name: i for i in plain for name in mask_names(places[i][1])} if named else {}
    here: dict[tuple[str, str], list[int]] = defaultdict(list)
    for i in stills:
        here[places[i]].append(i)
    for i in stills:
        (folder, stem), suffix = places[i], suffix_of(part.items[i].path)
        shorter = _SEPARATOR.split(stem)[-1]
        base = stem.removesuffix(shorter).rstrip("-_. ")
        near = [j for name in (stem, base) for j in here.get((folder, name), ()) if j != i]
        if i in named:
            far = [anywhere[name] for name in mask_names(stem) if name in anywhere]
            word = ANNOTATION_WORD.search(stem)
            family = families[True, folder, word[0] if word else "", suffix]
            family[i] = next(iter(near + far), None)
        elif near and (places[near[0]][1] == stem or shorter.isalpha()):
            families[False, folder, "" if places[near[0]][1] == stem else shorter, suffix][i] = (
                near[0]
            )
    for (is_named, *_), family in families.items():
        if 2 * sum(partner is not None for partner in family.values()) >= len(family):
            yield is_named, family


def mask_names(stem: str) -> list[str]:
    """A name; the same less its first or last word; and what comes before a word for a mask."""
    words = _SEPARATOR.split(stem)
    before = next((n for n, word in enumerate(words) if ANNOTATION_WORD.search(word)), len(words))
    roots = ("_".join(some) for some in (words, words[:before], words[:-1], words[1:]))
    return [root for root in (*roots, stem.lstrip("abcdefghijklmnopqrstuvwxyz")) if root]


def _folder_and_stem(path: str) -> tuple[str, str]:
    folder, name = split(path)
    return folder, posixpath.splitext(name)[0].casefold()


def _is_short(item: Item) -> bool:
    from sidelight.collection.video.frames import Video, video_errors

    try:
        with video_errors(), closing(Video(item.location)) as video:
            return 0 < (video.container.duration or 0) / 1e6 <= _LONGEST_MOTION
    except UnreadableError:
        return False


def _look(memo: Memo | None, item: Item) -> bytes:
    try:
        key = f"looks 1 {file_digest(item.location, memo)}"
        if memo is not None and (noted := memo.get(key)):
            return noted
        with open_file(item.location) as file, open_image(file) as image:
            look = _judge(np.atleast_3d(np.asarray(image)))
    except UnreadableError:
        return _UNREADABLE
    if memo is not None:
        memo.put(key, look)
    return look


def _judge(pixels: np.ndarray) -> bytes:
    """A mask is made of flat areas, in its foreground too, where a photo has grain."""
    rows = pixels[:: len(pixels) // 256 + 1]
    labels = rows.astype(np.float64) @ 256.0 ** np.arange(rows.shape[2])
    values, counts = np.unique(labels, return_counts=True)
    flat = labels[:, 1:] == labels[:, :-1]
    foreground = labels[:, 1:] != values[counts.argmax()]
    if flat.mean() >= 0.8 and (len(values) <= 3 or flat[foreground].mean() >= 0.6):
        return _SURELY_MASK if len(values) <= _FEW_COLOURS else _MAYBE_MASK
    grey = rows[..., :3].mean(axis=2)
    between = np.mean((grey >= 16) & (grey < 240))
    soft = rows.dtype == np.uint8 and between < min(np.mean(grey >= 240), np.mean(grey < 16), 0.1)
    return _MAYBE_MASK if soft else _PHOTO
