"""`errors`: the kinds of image on which a model does worse than chance explains."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from sidelight.collection import Globs, Numbers, Reading
from sidelight.collection.downloads import DOWNLOADS
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime, RuntimeOptions, check_seed
from sidelight.features.dataset import Dataset, Key, prepare
from sidelight.features.extraction import open_collection
from sidelight.features.locating import locate, relocate
from sidelight.learn.codes import combine, deal, representatives
from sidelight.learn.findings.finding import Finding
from sidelight.learn.findings.passing import passing
from sidelight.learn.findings.slices import select_slices
from sidelight.learn.scan.bounding import bounded
from sidelight.learn.scan.design import FEWEST_UNITS
from sidelight.learn.scan.detectors import Detection
from sidelight.learn.scan.losses import RIGHT, WRONG, LossDesign, Scope, scan_losses
from sidelight.learn.scan.permutation import PERMUTATIONS
from sidelight.results.assembly import assemble
from sidelight.results.illustration import Located
from sidelight.results.result import Result
from sidelight.results.summaries import summarise
from sidelight.vision.settings import VisionSettings
from sidelight.workflows.diff.classes import with_thresholds
from sidelight.workflows.diff.discovery import FOLDS, with_appearance
from sidelight.workflows.diff.naming import Naming
from sidelight.workflows.diff.pixels import ImageSteps
from sidelight.workflows.diff.proposals import mapper_of, propose
from sidelight.workflows.diff.sampling import bounded_note
from sidelight.workflows.errors.figures import Figures
from sidelight.workflows.errors.outcomes import GROUPS, Outcomes


@DOWNLOADS.keeping()
def errors(
    source: Any,
    label: Key = None,
    prediction: Key = None,
    *,
    loss: Key = None,
    unit: Key = None,
    cues: str | Iterable[str] | None = None,
    detail: str = "normal",
    backbone: str | os.PathLike[str] | None = None,
    ignore: str | Sequence[Any] | None = None,
    exclude: Globs = None,
    path: str | None = None,
    pixel_range: Numbers = None,
    bands: Numbers = None,
    name: bool | None = None,
    vocabulary: str | os.PathLike[str] | Sequence[str] | None = None,
    name_model: str | os.PathLike[str] | None = None,
    seed: int = 0,
    **runtime: Unpack[RuntimeOptions],
) -> Result:
    """Find the slices of a collection on which a model fails.

    The result has the groups "wrong" and "right", and a slice lists its images from both.

    Parameters
    ----------
    label, prediction : the keys of the true and the predicted class, or a value for each image.
    loss : in place of `prediction`, any number that is higher for a worse result.
        With a `label`, images are compared only within their class.
    source, unit, cues, detail, backbone, ignore, exclude, path, pixel_range, bands, name,
    vocabulary, name_model, seed, **runtime : as for `diff`.
    """
    if (prediction is None) == (loss is None) or (loss is None and label is None):
        raise InputError("give either --label and --prediction, or --loss with or without --label")
    running, seed = Runtime(**runtime), check_seed(seed)
    reading = Reading.parse(exclude, pixel_range, bands, path)
    vision = VisionSettings.parse(cues, detail, backbone, ignore)
    naming = Naming.parse(name, vocabulary, name_model, vision)

    collection = open_collection(source, running, reading)
    outcomes = Outcomes.read(collection, label, prediction, loss)
    dataset = prepare(
        collection, outcomes.grouping, vision, running, control=label, unit=unit, seed=seed
    )
    figures = Figures(collection, dataset, outcomes)
    searched, scopes, findings = _search(dataset, figures.losses, seed, running)
    detections = relocate([f.detection for f in findings], searched, dataset, running)

    located = with_thresholds(list(_patterns(dataset, scopes, findings, detections)))
    located, naming_notes = naming.titled(dataset, located, seed, running)
    slices = [
        figures.slice(one, f.sign, _label(scopes, f))
        for one, f in zip(located, findings, strict=True)
    ]
    return assemble(
        replace(dataset, can_leak=False),  # a model may get one copy right and another wrong
        slices,
        running,
        command="errors",
        verdict="different" if slices else "no difference" if scopes else "untested",
        unchecked=() if scopes else tuple(dataset.names),
        notes=[*figures.notes(), *bounded_note(dataset), *naming_notes],
        labels=figures.label_names(),
        settings={
            "by": "",
            "control": None,
            **outcomes.keys,
            "unit": dataset.unit_setting(unit),
            "permutations": PERMUTATIONS if scopes else None,
            "seed": seed,
        },
    )


def _search(
    dataset: Dataset, losses: np.ndarray, seed: int, runtime: Runtime
) -> tuple[Dataset, list[Scope], list[Finding]]:
    """The images searched, the test in each scope (none with too few errors), and the slices."""
    rng, alike = np.random.default_rng(seed), combine(dataset.controls, dataset.units.backgrounds)
    rows = representatives(combine(dataset.units.bursts, alike), rng)
    limit = dataset.most_searched
    kept, rows = bounded(dataset.groups, dataset.units.units, alike, rows, limit, rng)
    dataset, losses, alike = dataset.take(kept), losses[kept], alike[kept]
    units, classes = dataset.units.units, dataset.controls
    design = LossDesign.of(losses, dataset.groups, units, alike, rows)
    if not design.testable.any():
        return dataset, [], []
    families = propose(dataset.views, rows, units, seed, runtime)
    runtime.progress("Testing against chance", 0, 1)
    scopes = scan_losses(families, design, rows, classes, rng, mapper_of(runtime))
    runtime.progress("Testing against chance", 1, 1)
    find = partial(locate, dataset=dataset, runtime=runtime)
    passed = [
        finding
        for _, within, some, outcome in scopes
        for finding in passing(some, outcome, outcome.bar, FEWEST_UNITS, within, find)
    ]
    folds = deal(units, dataset.groups, FOLDS, rng)
    steps = ImageSteps(dataset, rows, runtime)
    return dataset, scopes, select_slices(with_appearance(passed), folds, steps, rng)


def _label(scopes: Sequence[Scope], finding: Finding) -> int | None:
    """The class within which a finding was made; None if it was made across the classes."""
    return next(scope.label for scope in scopes if scope.design is finding.design)


def _patterns(
    dataset: Dataset,
    scopes: Sequence[Scope],
    findings: Sequence[Finding],
    detections: Sequence[Detection],
) -> Iterator[Located]:
    """The pattern that each slice has or lacks, given to the group that has more of it.

    In that form it is named as a pattern of `diff` is; `Figures.slice` then makes the slice.
    """
    ids = {finding: f"slice-{number}" for number, finding in enumerate(findings, 1)}
    for finding, detection in zip(findings, detections, strict=True):
        if (label := _label(scopes, finding)) is not None:
            detection = detection.only(dataset.controls == label)
        summary = summarise(dataset, detection)
        summary = replace(
            summary,
            id=ids[finding],
            group=GROUPS[WRONG if finding.sign > 0 else RIGHT],
            parent=ids[finding.parent] if finding.parent else None,
            p_value=float(scopes[0].outcome.p_values(np.array(finding.statistic))),
            nature="overlay" if finding.overlaid else summary.nature,
        )
        yield Located(summary, detection, finding.average)
