"""What a comparison of groups found, as plain data for `store` and `report`."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

import numpy as np
import polars as pl

MATCH_SCHEMA = pl.Schema(
    {
        "pattern": pl.String,
        "path": pl.String,
        "time": pl.Float64,
        "group": pl.String,
        "score": pl.Float64,
        "x0": pl.Int64,
        "y0": pl.Int64,
        "x1": pl.Int64,
        "y1": pl.Int64,
        "width": pl.Int64,
        "height": pl.Int64,
    }
)
"""A row for each image in which a pattern occurs. Sizes are those of the upright, full image."""

MASK_SCHEMA = pl.Schema(
    {
        "shape": pl.List(pl.Int64),
        "parts": pl.Binary(),
        "matches": pl.List(pl.Int64),
        "members": pl.Binary(),
    }
)
"""A row for each image with masks: its map of parts, and the parts of each of its matches."""

Nature = Literal["overlay", "processing", "setting", "subject", "annotation"]
Role = Literal[
    "member", "lookalike", "original", "average", "copy", "unedited", "edited", "placebo"
]
TRIAL_ROLES: tuple[Role, ...] = ("unedited", "edited", "placebo")

ErrorRate = TypedDict("ErrorRate", {"with": float, "without": float})
"""The share of wrong predictions, or the mean loss, with a pattern and in all other images."""


class Confusion(TypedDict):
    """`count` of a slice's errors have this label and this prediction."""

    label: str
    prediction: str
    count: int


class Companion(TypedDict):
    """`count` of a slice's images have this value of a key, and the share `rest` of others."""

    key: str
    value: str
    count: int
    rest: float


class Slice(TypedDict):
    """What `errors` says of a pattern, besides its `ErrorRate`.

    Attributes
    ----------
    within : the label of all its images, if it holds in one class; else None.
    intervals : the 95% interval of each of the error rates.
    rest_of_class : the error rate of the other images with that label.
    share_of_errors : its part in all wrong predictions, or in the sum of the losses.
    confusion : its commonest error; None without predictions.
    goes_with : the side information that sets its images apart, the clearest first.
    """

    within: str | None
    size: int
    intervals: dict[str, list[float]]
    rest_of_class: float | None
    share_of_errors: float
    confusion: Confusion | None
    goes_with: list[Companion]


class Reliance(TypedDict):
    """How far a model's score for the class `target` follows a pattern.

    Attributes
    ----------
    effect, low, high : what having the pattern adds to the score, less any part that the placebo
        adds too, with its 95% interval.
    relies : whether that is beyond doubt, and not trifling.
    placebo : what the placebo adds.
    flips, placebo_flips : the share of the edits that change the prediction.
    images, units : how many were edited.
    """

    target: str
    effect: float
    low: float
    high: float
    relies: bool
    placebo: float
    flips: float
    placebo_flips: float
    images: int
    units: int


@dataclass(frozen=True)
class Batch:
    """Images of one group that arrived together. Those of the first source are the `reference`."""

    name: str
    group: str
    images: int
    reference: bool


@dataclass(frozen=True)
class Group:
    """The images that share one value of the side information."""

    name: str
    images: int
    units: int
    skipped: int = 0
    conversions: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class PatternSummary:
    """A kind of region or image, and how often each group's images have it.

    Attributes
    ----------
    group : the group that a unique pattern belongs to; None for a common one.
    cue, carrier : the cue that finds it, and what that cue sees, such as "colour" or "content".
    scope : whether it is a part of the image or a property of all of it.
    significant, p_value : the test, corrected for the whole search. Without one, p_value is None.
    counts, prevalence : how many of each group's images have it, and what share that is.
    expected : the share to expect of fresh images, which lack the luck of the search.
    intervals : 95% intervals for each group's true share.
    parent : the id of the finding that it is a view, mirror or side effect of; None if it leads.
    nature : what sort of thing it is.
    effect : prevalence in its group less that in the others, like compared with like.
    shared_with : other groups in which it is frequent too, though not all groups have it.
    lacking_in : the group whose lack of the pattern is what the test found, if that is so.
    position : where in the frame it always sits, such as "bottom right"; None if it varies.
    description : a measured fact about it, such as "less sharp than other images".
    name : a model's suggestion.
    trend : for ordered groups, "persistent", "new", "fading" or "seasonal".
    before : in the result of `match`, the prevalence in each group of the original comparison.
    batches : how many images of each of the comparison's batches have it.
    error_rate, slice : after `errors`.
    reliance, not_probed : after `probe`; the one, or the reason why no edit could be made.
    """

    id: str
    kind: Literal["unique", "common"]
    group: str | None
    cue: str
    carrier: str
    scope: Literal["region", "image"]
    significant: bool
    p_value: float | None
    prevalence: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    effect: float = 0.0
    shared_with: tuple[str, ...] = ()
    lacking_in: str | None = None
    position: str | None = None
    description: str | None = None
    name: str | None = None
    trend: str | None = None
    before: dict[str, float] | None = None
    counts: dict[str, int] = field(default_factory=dict)
    expected: dict[str, float] | None = None
    parent: str | None = None
    nature: Nature | None = None
    batches: tuple[int, ...] = ()
    error_rate: ErrorRate | None = None
    slice: Slice | None = None
    reliance: Reliance | None = None
    not_probed: str | None = None


@dataclass(frozen=True)
class Overall:
    """How far the groups' pictures differ as a whole.

    Attributes
    ----------
    significant, p_value : the test of their content, corrected along with the patterns.
    accuracy, interval : how often a held-out unit is put in the right group, the groups counting
        alike, with its 95% interval.
    chance : the accuracy of guessing.
    explained : the share of the gain over chance that the leading findings give by themselves.
    """

    significant: bool
    p_value: float | None
    accuracy: float
    interval: tuple[float, float]
    chance: float
    explained: float

    @property
    def effect(self) -> float:
        """The gain over chance, from 0 to 1. For one pattern in two groups, it is its effect."""
        return max(self.accuracy - self.chance, 0) / (1 - self.chance)


@dataclass(frozen=True)
class Original:
    """The comparison whose patterns `match` looked for.

    Attributes
    ----------
    source : the folder or URL that held all of its images; "" if there is none.
    groups, ordered, command : as in `Comparison`.
    """

    source: str
    groups: tuple[Group, ...]
    ordered: bool
    command: str = "diff"


@dataclass(frozen=True)
class Example:
    """A picture shown for a pattern.

    Attributes
    ----------
    role : a "member" has the pattern, and a "lookalike" is among the nearest that do not. An
        "original" was a member before `match`, and its path is relative. An "average" is the mean
        picture of a repeated mark, and has no path. A "copy" illustrates a leak between groups,
        and has no pattern. `probe` shows an image "unedited", "edited" and with its "placebo"
        edit, and the score is then the model's.
    box : x0, y0, x1, y1 as fractions of the image's width and height.
    crop, whole : the region in its surroundings, and the whole image, as encoded thumbnails.
    window : the part of the image that `crop` shows, in the units of `box`.
    outline : SVG path of the region's mask, in thousandths of the image's width and height.
    """

    pattern: str
    role: Role
    path: str
    time: float | None
    group: str
    score: float
    box: tuple[float, float, float, float]
    window: tuple[float, float, float, float]
    outline: str
    crop: bytes
    whole: bytes


@dataclass(frozen=True)
class Comparison:
    """The outcome of `diff`, `match`, `find` or `errors`, and of `probe` on any of them.

    Attributes
    ----------
    command : the one that made the patterns.
    model : the name of the model that was probed, if any.
    batches : with `--batch`, those of all groups, the reference's first.
    verdict : "different", "no difference", "untested" when the groups are too small to test, or
        "matched" if patterns were only looked for.
    patterns : leading ones first, then folded, then common.
        Unique ones have passed the test, or describe a group too small for it.
    matches : see `MATCH_SCHEMA`; a pattern's rows run from typical to borderline.
    examples : a pattern's members run from typical to borderline, and repeat no picture.
    detectors : the arrays that find the patterns in new images.
    scores : a row for each file, and a column for each pattern; None in a result of format 1.
    overall : None if the pictures were not tested.
    unchecked : the groups whose pictures could not be tested, or are mostly unreadable.
    original : after `match` on a result, the comparison that found the patterns.
    ordered : whether the groups are in a meaningful order, such as that of time.
    unit : what counted as one observation, in words.
    unknown : images left out because their side information is missing.
    skipped : "path" and "reason" of each file that could not be used.
    copies : how many images are copies or near-copies of an earlier one.
    leaks : sets of copies that span groups, each copy as "path" and "group".
    notes : sentences about the data that a reader should know.
    settings : what was asked for, as JSON values.
    """

    command: Literal["diff", "match", "find", "errors"]
    verdict: Literal["different", "no difference", "untested", "matched"]
    groups: tuple[Group, ...]
    patterns: tuple[PatternSummary, ...]
    matches: pl.DataFrame
    examples: tuple[Example, ...]
    detectors: dict[str, np.ndarray]
    ordered: bool = False
    unit: str = "image"
    unknown: int = 0
    skipped: tuple[dict[str, str], ...] = ()
    copies: int = 0
    leaks: tuple[tuple[dict[str, str], ...], ...] = ()
    notes: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    scores: pl.DataFrame | None = None
    overall: Overall | None = None
    unchecked: tuple[str, ...] = ()
    original: Original | None = None
    batches: tuple[Batch, ...] = ()
    model: str | None = None
