"""Which image a file of annotations belongs to, by its name and its folder."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from sidelight.collection import files
from sidelight.collection.keys.splits import split_of
from sidelight.collection.sources.locating import fold
from sidelight.collection.walking import walk

ANNOTATION_WORD = re.compile(
    r"mask|label|annot|segm|trimap|matte|truth|manual|semantic|instance|panoptic"
    r"|(?<![a-z])(gt|gtfine|gtcoarse|seg|ann|lbl|target|alpha)s?(?![a-z])"
)
_IMAGE_WORD = re.compile(r"(jpeg)?images?|imgs?|leftimg8bit")
_ROLE = re.compile(rf"(ground.?)?(?:{ANNOTATION_WORD.pattern})[a-z]*|{_IMAGE_WORD.pattern}|[\W_]")
_LEVELS_ABOVE = 2


def pair(
    others: Sequence[str],
    images: Sequence[str],
    names: Callable[[str], Sequence[str]] = lambda stem: (stem,),
) -> dict[str, str]:
    """For each image that has one, its file among `others`, of which earlier ones are preferred.

    A file has its image's name and lies in the same or a parallel folder, as `labels/val` is to
    `images/val`. Failing that, the name must be unique in its split, or else among all images.
    `names` gives what a stem may stand for, the likeliest first.
    """
    places = cache(_places)
    wanted = {path: (places(folder), names(stem)) for path, folder, stem in map(_parts, others)}
    known = [(path, places(folder), names(stem)) for path, folder, stem in map(_parts, images)]
    paired: dict[str, str] = {}
    ranks = range(max((len(stems) for _, stems in wanted.values()), default=0))
    for image_rank, level in ((rank, level) for rank in ranks for level in range(3)):
        if not wanted or len(paired) == len(images):
            break
        index = defaultdict(list)
        for path, place, stems in known:
            if image_rank < len(stems):
                index[place[level], stems[image_rank]].append(path)
        for rank in ranks:
            for path, (place, stems) in list(wanted.items()):
                found = index.get((place[level], stems[rank])) if rank < len(stems) else None
                if found:
                    del wanted[path]
                    if len(found) == 1 or (image_rank, level) == (0, 0):
                        paired |= {image: path for image in found if image not in paired}
    return paired


def parallel_files(root: str) -> list[str]:
    """The annotation files that belong to a local folder of images but lie outside it.

    For `x/train` they are in `x/trainannot`, `x/labels/train` or `x/annotations/*train*`, and for
    `x/images/train` in `x/labels/train` or `x/masks/train`.
    """
    found: list[str] = []
    below: list[str] = []
    for _ in range(0 if files.is_url(root) else _LEVELS_ABOVE):
        root, name = files.split(root)
        for other in files.folders_in(root):
            if other == name or not ANNOTATION_WORD.search(other.casefold()):
                continue
            folder = files.absolute(other, root)
            if _role_free(other) == _role_free(name):
                found += _files_under("/".join([folder, *below]))
            elif not _role_free(other) and not below:
                found += _files_under(f"{folder}/{name}")
                named = (one for one in sorted(files.names_in(folder)) if name in one)
                found += [files.absolute(one, folder) for one in named if one.endswith(".json")]
        below.insert(0, name)
    return found


def _files_under(folder: str) -> list[str]:
    return [path for path, _ in walk(files.absolute(folder), [])]


def _parts(path: str) -> tuple[str, str, str]:
    folder, name = files.split(path)
    return path, folder, fold(posixpath.splitext(name)[0])


def _places(folder: str) -> tuple[object, ...]:
    """A folder less the words for what it holds; its split; and nothing at all."""
    names = tuple(filter(None, map(_role_free, files.parts_of(folder))))
    return names, split_of(names[:-4:-1]), None


def _role_free(name: str) -> str:
    return _ROLE.sub("", fold(name))
