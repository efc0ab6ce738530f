"""Cut the pictures that show each pattern."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sidelight.collection import Item, read_picture
from sidelight.comparison import Example, Role
from sidelight.exceptions import UnreadableError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.picture import Picture
from sidelight.report.outline import PROMINENT
from sidelight.report.thumbnails import encode_thumbnail
from sidelight.vision.ignoring import Box, cover, covered

_PIXELS = 14_000_000  # in all the crops; with the whole images they take about 5 MB
_LARGEST, _SMALLEST = 208, 88  # sides of a thumbnail
_LARGEST_DECODE = 2048
_DETAIL_DECODE = 768
BUSYNESS = {"sharpness": 1.0, "compression": 0.5, "noise": 0.25}
"""Where each shows best: blur among the most edges, blocks and grain on calmer ground."""
_WHOLE: Box = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class ExampleRequest:
    """A region to show for a pattern.

    Attributes
    ----------
    role : see `Example`. The `pattern` of a "copy" is "".
    box : x0, y0, x1, y1 as fractions of the image; (0, 0, 1, 1) for a whole-image pattern.
    mask : (h, w) bool over the whole image, at any resolution; None to outline the box.
    carrier : the pattern's. Sharpness, compression and noise vanish from a shrunken image, so
        they are shown by an unshrunken detail.
    """

    pattern: str
    role: Role
    item: Item
    group: str
    score: float
    box: Box = _WHOLE
    mask: np.ndarray | None = None
    carrier: str = "content"


def example_budget(n_patterns: int, rank: int = PROMINENT, folded: bool = False) -> tuple[int, int]:
    """How many members and look-alikes to show for the pattern at `rank`, counted from 0."""
    share = 18 if rank < PROMINENT else min(max(450 // max(n_patterns, 1), 4), 18)
    share = min(share, 4) if folded else share
    return share - share // 3, share // 3


def average_example(pattern: str, pixels: np.ndarray) -> Example:
    """A mark's mean picture, with its contrast stretched, since averaging leaves it faint."""
    low, high = int(pixels.min()), int(pixels.max())
    stretched = ((pixels - low) * (255 / max(high - low, 1))).astype(np.uint8)
    zoom = _LARGEST / max(pixels.shape[:2])
    enlarged = cv2.resize(stretched, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    picture = encode_thumbnail(enlarged, _LARGEST, quality=92)
    return Example(pattern, "average", "", None, "", 0.0, _WHOLE, _WHOLE, "", picture, picture)


def make_examples(
    requests: Sequence[ExampleRequest], runtime: Runtime, ignore: tuple[Box, ...] = ()
) -> tuple[Example, ...]:
    """Make the examples in the order asked for, which lists the best pattern first.

    Each image is decoded once, and the boxes of `ignore` are covered before anything is cut from
    it. One that can no longer be read is left out.
    """
    places: defaultdict[tuple[str, float | None], list[int]] = defaultdict(list)
    for place, request in enumerate(requests):
        places[request.item.path, request.item.time].append(place)
    sides = _thumbnail_sides(requests)
    tasks = [[(requests[place], sides[place]) for place in some] for some in places.values()]
    made: dict[int, Example] = {}
    results = parallel_map(_examples_of_image, tasks, replace(runtime, cluster=None), shared=ignore)
    for done, (some, examples) in enumerate(zip(places.values(), results, strict=True), 1):
        made.update(zip(some, examples, strict=False))
        runtime.progress("Cutting pictures", done, len(tasks))
    return tuple(made[place] for place in sorted(made))


def _thumbnail_sides(requests: Sequence[ExampleRequest]) -> list[int]:
    """Full size for the leading patterns; the others share the pixels that are left."""
    leaders = list(dict.fromkeys(r.pattern for r in requests if r.pattern))[:PROMINENT]
    leads = [request.pattern in leaders for request in requests]
    spare = max(_PIXELS - sum(leads) * _LARGEST**2, 0) // max(leads.count(False), 1)
    side = min(max(math.isqrt(spare), _SMALLEST), _LARGEST)
    return [_LARGEST if lead else side for lead in leads]


def _examples_of_image(
    ignore: tuple[Box, ...], task: list[tuple[ExampleRequest, int]]
) -> list[Example]:
    try:
        picture = read_picture(task[0][0].item, max(_decode_size(*part) for part in task))
    except UnreadableError:
        return []
    return examples_of_picture(picture, task, ignore)


def examples_of_picture(
    picture: Picture, task: Sequence[tuple[ExampleRequest, int]], ignore: tuple[Box, ...]
) -> list[Example]:
    """The examples that are cut from one picture, each with the side of its thumbnail."""
    pixels = cover(picture, ignore)
    whole = encode_thumbnail(pixels, max(side for _, side in task), quality=55)
    height, width = pixels.shape[:2]
    examples = []
    for request, side in task:
        outline = _outline(request.mask, request.box)
        if request.carrier in BUSYNESS:
            hidden, busyness = covered(picture, ignore), BUSYNESS[request.carrier]
            x0, y0, x1, y1 = _detail_window(pixels, hidden, side * 2 // 5, busyness)
            crop = encode_thumbnail(pixels[y0:y1, x0:x1], side, quality=92)
        elif not outline:
            x0, y0, x1, y1, crop = 0, 0, width, height, whole
        else:
            x0, y0, x1, y1 = _surroundings(request.box, width, height)
            crop = encode_thumbnail(pixels[y0:y1, x0:x1], side)
        left, top, right, bottom = map(float, request.box)
        examples.append(
            Example(
                pattern=request.pattern,
                role=request.role,
                path=request.item.path,
                time=request.item.time,
                group=request.group,
                score=float(request.score),
                box=(left, top, right, bottom),
                window=(x0 / width, y0 / height, x1 / width, y1 / height),
                outline=outline,
                crop=crop,
                whole=whole,
            )
        )
    return examples


def _decode_size(request: ExampleRequest, side: int) -> int:
    """The longer side at which the crop of a 4:3 image has about `side` pixels across."""
    if request.carrier in BUSYNESS:
        return _DETAIL_DECODE
    x0, _, x1, _ = _surroundings(request.box, 1000, 750)
    return min(side * 1000 // (x1 - x0), _LARGEST_DECODE)


def _surroundings(box: Box, width: int, height: int) -> tuple[int, int, int, int]:
    """A square of pixels about the box, with a margin, moved to lie within the image."""
    x0, y0, x1, y1 = box[0] * width, box[1] * height, box[2] * width, box[3] * height
    shorter = min(width, height)
    side = min(round(max(1.5 * max(x1 - x0, y1 - y0), shorter / 8, 88)), shorter)
    left = min(max(round((x0 + x1 - side) / 2), 0), width - side)
    top = min(max(round((y0 + y1 - side) / 2), 0), height - side)
    return left, top, left + side, top + side


def _detail_window(
    pixels: np.ndarray, hidden: np.ndarray, side: int, busyness: float
) -> tuple[int, int, int, int]:
    """Of the squares that are least hidden, the one at the quantile `busyness` of edges."""
    side = max(min(side, min(pixels.shape[:2]) // 2), 1)

    def in_squares(values: np.ndarray) -> np.ndarray:
        sums = cv2.integral(values)
        rows = sums[side:] - sums[:-side]
        return (rows[:, side:] - rows[:, :-side])[::8, ::8]  # on JPEG's blocks

    grey, near = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.ones((5, 5), np.uint8)
    edges = in_squares(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, near))
    lost = in_squares(cv2.dilate(hidden.view(np.uint8), near))
    clear = np.flatnonzero(lost == lost.min())
    chosen = clear[edges.ravel()[clear].argsort(kind="stable")[round(busyness * (len(clear) - 1))]]
    top, left = (8 * place for place in divmod(int(chosen), edges.shape[1]))
    return left, top, left + side, top + side


def _outline(mask: np.ndarray | None, box: Box) -> str:
    """SVG path, in thousandths of the image, round the mask's largest parts and holes.

    It is empty for a region that is the whole image.
    """
    if mask is None or mask.all() or not mask.any():
        x0, y0, x1, y1 = (round(1000 * edge) for edge in box)
        return "" if tuple(box) == _WHOLE else f"M{x0} {y0} {x1} {y0} {x1} {y1} {x0} {y1}Z"
    zoom = max(256 // max(mask.shape), 1)
    fine = cv2.resize(mask.astype(np.uint8) * 255, None, fx=zoom, fy=zoom) > 127
    contours, _ = cv2.findContours(fine.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    parts = sorted(contours, key=cv2.contourArea, reverse=True)[:6]
    scale = 1000 / np.maximum(np.array(fine.shape[::-1]) - 1, 1)
    tolerance = min(max(cv2.arcLength(parts[0], True) / 300, 0.7), 3)
    path = ""
    for part in parts:
        if cv2.contourArea(part) >= 0.02 * cv2.contourArea(parts[0]):
            corners = np.rint(cv2.approxPolyDP(part, tolerance, True)[:, 0] * scale).astype(int)
            path += "M" + " ".join(map(str, corners.ravel().tolist())) + "Z"
    return path
