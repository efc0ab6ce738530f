"""`probe`: whether a model leans on a result's patterns."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from sidelight.comparison import TRIAL_ROLES, Example
from sidelight.exceptions import InputError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime, RuntimeOptions, check_seed
from sidelight.learn.reliance import reliance
from sidelight.learn.scan.design import FEWEST_UNITS
from sidelight.report.outline import all_sought
from sidelight.results.examples import BUSYNESS, ExampleRequest, examples_of_picture
from sidelight.results.members import Members, classes_of
from sidelight.results.pattern import Pattern
from sidelight.results.result import Patterns, Result, load
from sidelight.vision.retouching import bounds
from sidelight.vision.settings import VisionSettings
from sidelight.workflows.probe.images import items_of
from sidelight.workflows.probe.models import BlackBox
from sidelight.workflows.probe.trials import Editor, Trial, plan, why_not

_MOST_PATTERNS = 10
_LEFT = f"Only the first {_MOST_PATTERNS} patterns were probed. Name others with --pattern."
_TOO_FEW = f"it needs images with and without it, and {FEWEST_UNITS} units to edit"

_BATCH_TRIALS, _BATCH_PIXELS = 10, 40_000_000
_THUMBNAIL = 176
_MIDDLE = (0.42, 0.42, 0.58, 0.58)
"""What is shown of a change that a shrunken picture would hide."""


def probe(
    result: Result | str | os.PathLike[str],
    model: Any,
    patterns: Patterns = None,
    *,
    source: Any = None,
    seed: int = 0,
    **runtime: Unpack[RuntimeOptions],
) -> Result:
    """Edit patterns into and out of a result's images, and measure what a model makes of that.

    Returns the result with a `reliance` for each pattern, or the reason why it is `not_probed`.

    Parameters
    ----------
    result : what `diff`, `match`, `find` or `errors` returned, or where it was saved.
    model : a function, "FILE.py:FUNCTION", or a Sidelight model or its folder. The function takes
        a list of upright RGB PIL images. It returns an (n, classes) array of scores whose columns
        are the result's groups in order, or a dict of such columns by name.
    patterns : patterns or their ids; by default the first ten that lead.
    source : the images again, if a saved result's paths do not say where they are.
    seed, **runtime : as for `diff`.
    """
    running, seed = replace(Runtime(**runtime), cluster=None), check_seed(seed)
    result = result if isinstance(result, Result) else load(result)
    earlier, (classes, codes) = result.comparison, classes_of(result)
    if earlier.command == "errors" and "label" not in result.scores.columns:
        raise InputError("this result has no classes to probe; run `errors` with --label")
    chosen = _leaders(result) if patterns is None else result.select(patterns)
    notes = [note for note in earlier.notes if note != _LEFT]
    if patterns is None and len(chosen) > _MOST_PATTERNS:
        chosen, notes = chosen[:_MOST_PATTERNS], [*notes, _LEFT]
    items, vision = items_of(result, source, running), VisionSettings.from_json(earlier.settings)
    box = BlackBox.open(model, classes, running)

    marks = [Members(result, one).present for one in result.leading if one.nature == "overlay"]
    marked = np.any([np.zeros(len(codes), bool), *marks], axis=0)

    summaries = {one.id: replace(one, reliance=None, not_probed=None) for one in earlier.patterns}
    examples = [one for one in earlier.examples if one.role not in TRIAL_ROLES]
    for pattern in chosen:
        members = Members(result, pattern)
        reason, target = why_not(pattern, members), _target(pattern, members, classes, codes)
        own = codes == classes.index(target)
        spared, rng = marked & (pattern.scope == "image"), np.random.default_rng(seed)
        trials = [] if reason else plan(pattern, members, own, spared, rng)
        rows, signs = [one.row for one in trials], np.array([one.sign for one in trials])
        if len(np.unique(members.units[rows])) < FEWEST_UNITS:
            summaries[pattern.id] = replace(summaries[pattern.id], not_probed=reason or _TOO_FEW)
            continue
        editor = Editor(pattern, members, items, vision, seed)
        scores = _score(editor, trials, box, target, running)
        found = reliance(target, scores, signs, members.units[rows])
        summaries[pattern.id] = replace(summaries[pattern.id], reliance=found)
        examples += _examples(editor, trials, scores, result.scores["group"].gather(rows).to_list())

    comparison = replace(
        earlier,
        patterns=tuple(summaries.values()),
        examples=tuple(examples),
        notes=tuple(notes),
        model=box.name,
    )
    return replace(result, comparison=comparison)


def _leaders(result: Result) -> list[Pattern]:
    sought = all_sought(result.comparison)
    leaders = [p for p in result.patterns if not p.parent and (p.kind == "unique" or sought)]
    if not leaders:
        raise InputError("the result has no findings to probe; name a pattern with --pattern")
    return leaders


def _target(pattern: Pattern, members: Members, classes: Sequence[str], codes: np.ndarray) -> str:
    """The class whose score is followed: the pattern's group, a slice's usual wrong prediction,
    or else the class with the greatest share of members."""
    named = pattern.group
    if pattern.slice:
        named = mistake["prediction"] if (mistake := pattern.slice["confusion"]) else None
    if named is not None and named in classes:
        return named
    return classes[(np.bincount(codes, members.present) / np.bincount(codes).clip(1)).argmax()]


def _score(
    editor: Editor, trials: Sequence[Trial], box: BlackBox, target: str, runtime: Runtime
) -> np.ndarray:
    """(trials, 3, classes) the model's scores for each trial's `Versions`."""
    size = min(max(_BATCH_PIXELS // (len(TRIAL_ROLES) * editor.members.pixels), 1), _BATCH_TRIALS)
    scores: list[np.ndarray] = []
    for start in range(0, len(trials), size):
        # `parallel_map` holds libraries to one thread, so it must end before the model runs.
        versions = list(parallel_map(editor, trials[start : start + size], runtime))
        pictures = [picture.pixels for one in versions for picture in one.pictures]
        scores += np.split(box.scores(pictures, target), len(versions))
        runtime.progress(f"Probing {editor.pattern.id}", len(scores), len(trials))
    return np.array(scores)


def _examples(
    editor: Editor, trials: Sequence[Trial], scores: np.ndarray, groups: Sequence[str]
) -> Iterator[Example]:
    """For each direction, the trial whose change is at the upper quartile."""
    pattern, changes = editor.pattern, scores[:, 1, 0] - scores[:, 0, 0]
    whole = _MIDDLE if pattern.carrier in BUSYNESS else (0, 0, 1, 1)
    for sign in sorted({trial.sign for trial in trials}):
        some = [index for index in np.argsort(-sign * changes) if trials[index].sign == sign]
        index = some[len(some) // 4]
        (pictures, masks), item = editor(trials[index]), editor.items[trials[index].row]
        boxes = [bounds(one) for one in (masks[0], *masks)] if masks else [whole] * 3
        versions = zip(TRIAL_ROLES, pictures, boxes, scores[index, :, 0], strict=True)
        for role, picture, box, score in versions:
            request = ExampleRequest(pattern.id, role, item, groups[index], score, box)
            yield from examples_of_picture(picture, [(request, _THUMBNAIL)], editor.vision.ignore)
