"""`find`: list the images that have something, and compare the groups' shares of it."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from sidelight.collection import Collection, Globs, Grouping, Numbers, Reading
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime, RuntimeOptions, check_seed
from sidelight.features.dataset import Dataset, Key, prepare
from sidelight.features.extraction import open_collection
from sidelight.features.locating import locate
from sidelight.learn.scan.detectors import Detection
from sidelight.learn.scan.permutation import PERMUTATIONS
from sidelight.remote import without_secrets
from sidelight.report.wording import quoted
from sidelight.results.appearance import described
from sidelight.results.assembly import assemble
from sidelight.results.illustration import Located
from sidelight.results.pattern import Pattern, load_pattern
from sidelight.results.result import Result
from sidelight.results.summaries import summarise
from sidelight.vision.backbone.files import DEFAULT_SIGLIP
from sidelight.vision.language.siglip import Siglip
from sidelight.vision.language.vocabulary import MAX_LENGTH
from sidelight.vision.settings import VisionSettings
from sidelight.workflows.diff.compare import MOST_GROUPS
from sidelight.workflows.find.correction import Correction, Files
from sidelight.workflows.find.example import by_example, parse_box, read_example
from sidelight.workflows.find.phrase import PhraseFinder
from sidelight.workflows.find.pools import Pools
from sidelight.workflows.find.testing import compare_groups

_ADVICE = "pass a SigLIP model's folder to --text-model, or find by example with --like"
_NOT_AGAIN = (
    "The groups are not tested, since a saved pattern may have been chosen for how it sets them"
    " apart."
)


def find(
    source: Any,
    text: str | Sequence[str] | None = None,
    *,
    like: Any = None,
    box: str | Sequence[float] | None = None,
    pattern: Pattern | str | os.PathLike[str] | None = None,
    right: Files = None,
    wrong: Files = None,
    top: int | None = None,
    by: Key = None,
    control: Key = None,
    unit: Key = None,
    cues: str | Iterable[str] | None = None,
    detail: str = "normal",
    backbone: str | os.PathLike[str] | None = None,
    text_model: str | os.PathLike[str] | None = None,
    ignore: str | Sequence[Any] | None = None,
    exclude: Globs = None,
    path: str | None = None,
    objects: Globs = None,
    pixel_range: Numbers = None,
    bands: Numbers = None,
    seed: int = 0,
    **runtime: Unpack[RuntimeOptions],
) -> Result:
    """List the images that have something. Give one of `text`, `like` and `pattern`.

    Parameters
    ----------
    text : a short English noun phrase, or several. Each becomes a pattern.
    like, box : an example, as a file or an image in memory, and where the thing is in it:
        x0, y0, x1, y1 in pixels of the upright image.
    pattern : a pattern to correct, or the file it was saved to. It brings its own settings.
    right, wrong : images that have the thing, and that do not, by their paths or the ends of those.
    top : end the list at this rank.
    by : the key that makes groups, whose shares are then compared. By default there are none.
    text_model : Hugging Face name or folder of the SigLIP model that reads the phrases.

    The other arguments are those of `diff`.

    Raises
    ------
    InputError : if the source, the query or a setting is wrong. A thing that is absent is no error.
    """
    running, seed = Runtime(**runtime), check_seed(seed)
    phrases, correction = _phrases(text), Correction.parse(right, wrong, top)
    _check_query(phrases, like, box, pattern, correction)
    if pattern is None:
        reading = Reading.parse(exclude, pixel_range, bands, path, objects)
        vision = VisionSettings.parse(cues, detail, backbone, ignore)
        if "deep" not in vision.cues:
            raise InputError("find needs the deep cue; add 'deep' to the cues, or leave them out")
    else:
        if detail != "normal" or any(
            x is not None for x in (cues, ignore, objects, pixel_range, bands)
        ):
            raise InputError(
                "a pattern brings its own cues, detail, ignored areas, objects, pixel range and"
                " bands; leave those options out"
            )
        pattern = pattern if isinstance(pattern, Pattern) else load_pattern(pattern)
        reading = Reading.from_json(pattern.recipe.settings, exclude, path)
        vision = pattern.recipe.vision(backbone)
    pixels = None if box is None else parse_box(box)
    model = os.fspath(text_model or DEFAULT_SIGLIP)
    siglip = Siglip(model, running.progress, advice=_ADVICE) if phrases else None

    collection = open_collection(source, running, reading)
    if like is not None:
        example = read_example(like, pixels, vision, collection.reading, running)
    grouping = _grouping(collection, by, control)
    dataset = prepare(collection, grouping, vision, running, control=control, unit=unit, seed=seed)
    pools = Pools(dataset, seed, running)
    if siglip:
        detections = list(map(PhraseFinder(pools, siglip, phrases), phrases))
        titles = [{"id": id, "name": one} for id, one in zip(_ids(phrases), phrases, strict=True)]
    elif pattern is None:
        detections = [by_example(pools, *example)]
        name = (
            Path(without_secrets(os.fspath(like))).name
            if isinstance(like, str | os.PathLike)
            else "the example"
        )
        titles = [{"id": "like-1", "name": f"like {name}"}]
    else:
        detections = locate(pattern.recipe.detectors(), dataset, running)
        titles = [{key: getattr(pattern, key) for key in ("id", "name", "description", "nature")}]
    detections[0], notes = correction.apply(detections[0], pools)
    patterns = [_located(dataset, *pair) for pair in zip(detections, titles, strict=True)]
    patterns = described(dataset, patterns, running)
    if empty := [
        one.summary.name for one in patterns if phrases and not one.detection.present.any()
    ]:
        notes.append(
            f"Nothing was found for {quoted(list(map(str, empty)))}. A pattern is learnt from the"
            " images that have the thing, so such a one matches nothing elsewhere either."
            " For a small mark, try its colour and shape, as in “yellow line”, or an example."
        )

    verdict, unchecked = "matched", ()
    if len(dataset.names) > 1 and pattern is not None:
        notes.append(_NOT_AGAIN)
    elif len(dataset.names) > 1:
        patterns, testable = compare_groups(dataset, patterns, seed, running)
        patterns.sort(key=lambda one: not one.summary.significant)
        differ = "different" if patterns[0].summary.significant else "no difference"
        verdict = differ if testable.any() else "untested"
        unchecked = tuple(np.array(dataset.names)[~testable].tolist())
    return assemble(
        dataset,
        patterns,
        running,
        command="find",
        verdict=verdict,
        unchecked=unchecked,
        notes=notes,
        settings={
            "by": grouping.key if by is not None and len(by) else None,
            "unit": dataset.unit_setting(unit),
            "permutations": PERMUTATIONS if verdict in ("different", "no difference") else None,
            "text_model": None if text_model is None else model,
            "images_named_right": len(correction.right) or None,
            "images_named_wrong": len(correction.wrong) or None,
            "cut_at_rank": correction.top,
            "seed": seed,
        },
    )


def _phrases(text: str | Sequence[str] | None) -> list[str]:
    typed = [text] if isinstance(text, str) else text or ()
    phrases = [" ".join(one.split()) if isinstance(one, str) else "" for one in typed]
    for one, phrase in zip(typed, phrases, strict=True):
        if not 0 < len(phrase) <= MAX_LENGTH:
            raise InputError(f"a phrase is text of 1 to {MAX_LENGTH} characters; got {one!r}")
    return list(dict.fromkeys(phrases))


def _check_query(
    phrases: Sequence[str], like: Any, box: Any, pattern: Any, correction: Correction
) -> None:
    if bool(phrases) + (like is not None) + (pattern is not None) != 1:
        raise InputError(
            "say what to find in one way: by phrases (--text), by an example (--like), or by a"
            " pattern to correct (--from)"
        )
    if box is not None and like is None:
        raise InputError("a box is a part of the example; give that with --like")
    if correction and len(phrases) > 1:
        raise InputError("--right, --wrong and --top correct one pattern; give a single phrase")


def _grouping(collection: Collection, by: Key, control: Key) -> Grouping:
    if by is None or not len(by):
        if control is not None and len(control):
            raise InputError("a control is for comparing groups; choose those with --by")
        return Grouping(np.zeros(len(collection), np.intp), ["all"])
    grouping = collection.grouping(by)
    if grouping.continuous or len(grouping.names) > MOST_GROUPS:
        raise InputError(
            f"{grouping.key!r} would give {len(grouping.names):,} groups. Choose a coarser key, or"
            " bin it: 'age:4' makes four groups of a number."
        )
    return grouping


def _ids(phrases: Sequence[str]) -> list[str]:
    """For example, "hot-air-balloon-1". The number tells apart phrases with the same letters."""
    numbers: Counter[str] = Counter()
    ids = []
    for phrase in phrases:
        numbers[words := "-".join(re.findall(r"\w+", phrase.lower())) or "phrase"] += 1
        ids.append(f"{words}-{numbers[words]}")
    return ids


def _located(dataset: Dataset, detection: Detection, title: dict[str, Any]) -> Located:
    known = {key: value for key, value in title.items() if value is not None}
    return Located(replace(summarise(dataset, detection), **known), detection)
