"""`match`: look for a saved result's patterns in new images."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from sidelight.collection import Collection, Globs, Grouping, Reading
from sidelight.collection.downloads import DOWNLOADS
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime, RuntimeOptions, check_seed
from sidelight.features.dataset import Dataset, Key, prepare
from sidelight.features.extraction import open_collection
from sidelight.features.locating import locate
from sidelight.results.assembly import assemble
from sidelight.results.illustration import Located
from sidelight.results.original import with_original
from sidelight.results.pattern import Pattern, load_pattern
from sidelight.results.result import Result, load
from sidelight.results.summaries import summarise

_UNTESTED = "These patterns were never findings: the earlier groups were too small to test."


@DOWNLOADS.keeping()
def match(
    result: Result | Pattern | str | os.PathLike[str],
    source: Any,
    by: Key = None,
    *,
    unit: Key = None,
    backbone: str | os.PathLike[str] | None = None,
    exclude: Globs = None,
    path: str | None = None,
    seed: int = 0,
    **runtime: Unpack[RuntimeOptions],
) -> Result:
    """Find which new images have each pattern, where, and how often. Nothing is tested again.

    Deep and many-band images are shown with the result's own range and bands. If the images
    have no annotations, the patterns about annotations are left out.

    Parameters
    ----------
    result : what `diff` returned, or one of its patterns, or where either was saved. Its images
        are not needed.
    source, by, unit, exclude, path, seed, **runtime : as for `diff`, but one group is enough.
        Without `by`, the key of the earlier result is used if the new images have it.
    backbone : where the result's model is now, if it was a folder and has moved.
    """
    running, seed = Runtime(**runtime), check_seed(seed)
    if not isinstance(result, Result | Pattern):
        result = load_pattern(result) if Path(result).suffix == ".npz" else load(result)
    recipe, earlier = result.recipe, result.patterns if isinstance(result, Result) else (result,)
    vision = recipe.vision(backbone)
    collection = open_collection(source, running, Reading.from_json(recipe.settings, exclude, path))
    grouping = _grouping(collection, by, recipe.settings["by"])
    dataset = prepare(collection, grouping, vision, running, unit=unit, seed=seed)

    patterns, unsought, notes, ids = [], [], [], {old.id for old in earlier}
    for old, detection in zip(earlier, locate(recipe.detectors(), dataset, running), strict=True):
        if detection.view.scale == "annotation" and dataset.views.annotated is None:
            unsought.append(old.id)
            continue
        if within := old.slice and old.slice["within"]:
            notes.append(f"{old.id} held only in the class “{within}”; here it is sought in all.")
        now = summarise(dataset, detection)
        summary = replace(
            now,
            id=old.id,
            kind=old.kind,
            group=old.group,
            name=old.name,
            description=old.description,
            nature=old.nature or now.nature,
            parent=old.parent if old.parent in ids else None,
            before=old.before or _counted(old, result),
        )
        patterns.append(Located(summary, detection))
    for index, pattern in enumerate(patterns):
        if pattern.summary.parent in unsought:
            patterns[index] = pattern._replace(summary=replace(pattern.summary, parent=None))
    untested = any(old.kind == "unique" and not (old.significant or old.before) for old in earlier)
    untested |= isinstance(result, Result) and _UNTESTED in result.comparison.notes
    notes += [*[_UNTESTED] * untested, *_annotation_notes(dataset, unsought, patterns)]
    settings = {"unit": dataset.unit_setting(unit)}
    matched = assemble(
        dataset,
        patterns,
        running,
        command="match",
        verdict="matched",
        notes=notes,
        settings=settings,
    )
    if isinstance(result, Pattern):
        return matched
    examples = tuple(one for one in result.comparison.examples if one.pattern not in unsought)
    return with_original(matched, replace(result.comparison, examples=examples))


def _annotation_notes(
    dataset: Dataset, unsought: Sequence[str], patterns: Sequence[Located]
) -> Iterator[str]:
    annotated = dataset.views.annotated
    lacking = np.count_nonzero(~annotated.known) if annotated else 0
    if unsought:
        yield f"These images have no annotations, so {', '.join(unsought)} could not be sought."
    elif lacking and any(pattern.summary.nature == "annotation" for pattern in patterns):
        yield f"Not annotated, and so counted as having no class: {lacking:,} of the images."


def _counted(pattern: Pattern, result: Result | Pattern) -> dict[str, float]:
    """The pattern's earlier shares as they were counted. Format 1 stored estimates instead."""
    if isinstance(result, Pattern) or result.comparison.scores is not None:
        return pattern.prevalence
    return {g.name: round(pattern.counts[g.name] / max(g.images, 1), 6) for g in result.groups}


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
