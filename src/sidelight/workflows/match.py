"""`match`: look for a saved result's patterns in new images."""

import os
from dataclasses import replace
from typing import Any, Unpack

from sidelight.collection import Collection, Globs, Grouping, Reading
from sidelight.errors import InputError
from sidelight.execution.runtime import Runtime, RuntimeOptions, check_seed
from sidelight.features.dataset import Key, prepare
from sidelight.features.extraction import open_collection
from sidelight.learn.scan.detector import from_arrays
from sidelight.results.assembly import assemble
from sidelight.results.matches import look_for
from sidelight.results.result import Result, load
from sidelight.vision.cues import get_cue
from sidelight.vision.settings import VisionSettings
from sidelight.workflows.diff.patterns import plain_pattern

_UNTESTED = "These patterns were never findings: the earlier groups were too small to test."


def match(
    result: Result | str | os.PathLike[str],
    source: Any,
    by: Key = None,
    *,
    unit: Key = None,
    backbone: str | os.PathLike[str] | None = None,
    exclude: Globs = None,
    seed: int = 0,
    **runtime: Unpack[RuntimeOptions],
) -> Result:
    """Find which new images have each pattern, where, and how often. Nothing is tested again.

    Deep and many-band images are shown with the result's own range and bands.

    Parameters
    ----------
    result : what `diff` returned, or the folder it was saved in. Its images are not needed.
    source, by, unit, exclude, seed, **runtime : as for `diff`, but one group is enough.
        Without `by`, the key of the earlier result is used if the new images have it.
    backbone : where the result's model is now, if it was a folder and has moved.
    """
    running, seed = Runtime(**runtime), check_seed(seed)
    earlier = (result if isinstance(result, Result) else load(result)).comparison
    vision = VisionSettings.from_json(earlier.settings)
    if backbone is not None:
        vision = replace(vision, backbone=os.fspath(backbone))
    for name, key in zip(vision.cues, earlier.detectors["cues"], strict=True):
        if get_cue(name).key != key:
            raise InputError(
                f"the cue {name!r} has changed since the result was made, so its patterns would"
                " not mean the same; register the earlier cue, or run the diff again"
            )

    collection = open_collection(source, running, Reading.from_json(earlier.settings, exclude))
    grouping = _grouping(collection, by, earlier.settings["by"])
    whole = prepare(collection, grouping, vision, running, unit=unit, seed=seed)
    dataset = whole.with_images()
    sightings, _ = look_for(from_arrays(earlier.detectors), dataset.views, running)
    census = dataset.census()
    patterns = [
        replace(
            plain_pattern(dataset, census, sighting),
            id=old.id,
            kind=old.kind,
            group=old.group,
            name=old.name,
            before=old.before or old.prevalence,
        )
        for old, sighting in zip(earlier.patterns, sightings, strict=True)
    ]
    notes = (_UNTESTED,) if earlier.verdict == "untested" or _UNTESTED in earlier.notes else ()
    return assemble(
        whole,
        patterns,
        sightings,
        running,
        command="match",
        verdict="matched",
        notes=notes,
        settings={},
    )


def _grouping(collection: Collection, by: Key, earlier: str) -> Grouping:
    """The groups asked for; failing that, the first choice that leaves no image out."""
    if by is not None and len(by):
        return collection.grouping(by)
    keys = collection.keys()
    for key in [earlier] * (earlier in keys and earlier != "source") + [None]:
        try:
            grouping = collection.grouping(key)
        except InputError:
            continue
        if (grouping.codes >= 0).all():
            return grouping
    return collection.grouping("source")
