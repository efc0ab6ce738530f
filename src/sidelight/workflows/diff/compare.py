"""`diff`: what is unique to each group, what is common to all, and whether it is chance."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Unpack, get_args

import numpy as np

from sidelight.collection import Globs, Grouping, Numbers, Reading
from sidelight.collection.downloads import DOWNLOADS
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime, RuntimeOptions, check_seed
from sidelight.features.dataset import Dataset, Key, prepare
from sidelight.features.display import settle_display
from sidelight.features.extraction import list_collection
from sidelight.learn.d2c2.common import Order
from sidelight.learn.scan.permutation import PERMUTATIONS
from sidelight.results.assembly import assemble
from sidelight.results.result import Result
from sidelight.vision.backbone.files import ModelFiles
from sidelight.vision.cues import get_cue
from sidelight.vision.settings import VisionSettings
from sidelight.workflows.diff.answers import Answer
from sidelight.workflows.diff.batching import Batching
from sidelight.workflows.diff.classes import by_class, class_notes, with_thresholds, without_echoes
from sidelight.workflows.diff.discovery import METHODS, discover
from sidelight.workflows.diff.naming import Naming
from sidelight.workflows.diff.notes import limits_of_the_test, unchecked_groups
from sidelight.workflows.diff.patterns import list_patterns, overall
from sidelight.workflows.diff.sampling import Sample, bounded_note

MOST_GROUPS = 1000


@DOWNLOADS.keeping()
def diff(
    source: Any,
    by: Key = None,
    *,
    control: Key = None,
    unit: Key = None,
    batch: Key = None,
    sample: int | None = None,
    cues: str | Iterable[str] | None = None,
    detail: str = "normal",
    backbone: str | os.PathLike[str] | None = None,
    ignore: str | Sequence[Any] | None = None,
    exclude: Globs = None,
    path: str | None = None,
    objects: Globs = None,
    pixel_range: Numbers = None,
    bands: Numbers = None,
    method: str = "scan",
    common_order: Order = "consistency",
    name: bool | None = None,
    vocabulary: str | os.PathLike[str] | Sequence[str] | None = None,
    name_model: str | os.PathLike[str] | None = None,
    seed: int = 0,
    reuse: bool = False,
    **runtime: Unpack[RuntimeOptions],
) -> Result:
    """Compare groups of images.

    Parameters
    ----------
    source : a folder, archive, video, table, COCO or YOLO file, or a list of them; a data frame;
        images in memory; or a dict from group name to any of these.
    by : the key that makes the groups, several keys to cross, or a value for each image. By
        default a folder's subfolders are the groups, and several sources are a group each.
    control : compare only images that share this key, such as their class.
    unit : images that share this key count as one observation. Copies and bursts always do,
        unless the unit is "path".
    batch : the key of the first source's batches, such as weeks. A difference then counts only if
        it is greater than those between them.
    sample : read and search only about so many images: whole units, drawn evenly from the groups.
        Without it all are read and listed, and at most 25,000 are searched.
    cues, detail, backbone, ignore : see `VisionSettings.parse`.
    exclude, path, objects, pixel_range, bands : see `Reading.parse`.
    method : "scan", or "d2c2" to learn the paper's patterns on half the units and test them on
        the other half.
    common_order : "consistency" across the groups, or the paper's "kmeans".
    name : whether a model names the patterns. By default it does if the deep cue is on.
    vocabulary : the names to choose from, as a list or a text file. It implies `name`.
    name_model : Hugging Face name or folder of the SigLIP model that does the naming.
    seed : the same seed gives the same result, however the work is spread.
    reuse : keep the whole result in the cache, and return it while the images, their keys, the
        settings and the installed code stay the same. The command line does.
    **runtime : jobs, device, cache, cluster and progress; see `Runtime`.

    Raises
    ------
    InputError : if the source, a key or a setting is wrong. An unreadable image is only skipped.
    """
    running, seed = Runtime(**runtime), check_seed(seed)
    reading = Reading.parse(exclude, pixel_range, bands, path, objects)
    vision = VisionSettings.parse(cues, detail, backbone, ignore)
    _check_choice("method", method, METHODS)
    _check_choice("common_order", common_order, get_args(Order))
    if method == "d2c2" and all(get_cue(cue).scope == "image" for cue in vision.cues):
        raise InputError("the method 'd2c2' needs a cue of regions, such as 'histogram' or 'deep'")
    naming = Naming.parse(name, vocabulary, name_model, vision)

    collection = by_class(list_collection(source, running, reading), [by, control], running)
    grouping = collection.grouping(by)
    _check_groups(grouping, grouping.codes[grouping.codes >= 0], grouping.names)
    drawn = None if sample is None else Sample.draw(collection, grouping, unit, sample, seed)
    collection = settle_display(collection, running, drawn.rows.tolist() if drawn else None)
    grouping = drawn.of(grouping) if drawn else grouping
    batching = None if batch is None else Batching.read(collection, grouping, batch)
    dataset = prepare(
        collection,
        grouping,
        vision,
        running,
        control=control,
        unit=unit,
        seed=seed,
        batched=bool(batching),
        sampled=bool(drawn),
    )
    dataset = drawn.counted(dataset) if drawn else dataset
    _check_groups(grouping, np.append(dataset.groups, dataset.unreadable.groups), dataset.names)

    size = None if sample is None else int(sample)
    asked = _Asked(
        method, common_order, naming, batching, drawn, size, dataset.unit_setting(unit), seed
    )
    answer = _place_of_answer(asked, dataset, running) if reuse else None
    if answer and (recalled := answer.recall()):
        return recalled
    result, complete = _compare(asked, dataset, running)
    if answer and complete:
        answer.keep(result)
    return result


class _Asked(NamedTuple):
    """All that a result depends on but its dataset."""

    method: str
    common_order: Order
    naming: Naming
    batching: Batching | None
    drawn: Sample | None
    sample: int | None
    unit: str | None
    seed: int


def _place_of_answer(asked: _Asked, dataset: Dataset, running: Runtime) -> Answer | None:
    """None for a result too large to keep, or if the naming model cannot be identified."""
    if dataset.streamed:
        return None
    try:
        revision = asked.naming.model and ModelFiles(asked.naming.model).revision
    except (InputError, OSError):
        return None
    return Answer.to([asked, revision], dataset, running)


def _compare(asked: _Asked, dataset: Dataset, running: Runtime) -> tuple[Result, bool]:
    """The result, and whether it is complete: one whose naming failed is worth another try."""
    method, common_order, naming, batching, drawn, sample, unit, seed = asked
    discovery = discover(dataset, method, seed, running, batching)
    discovery = replace(discovery, findings=without_echoes(discovery.findings))
    patterns = with_thresholds(list_patterns(dataset, discovery, common_order, seed, running))
    patterns, naming_notes = naming.titled(dataset, patterns, seed, running)
    if batching:
        patterns = [batching.counted(dataset, pattern) for pattern in patterns]

    whole = overall(discovery)
    differ = any(p.summary.significant for p in patterns) or bool(whole and whole.significant)
    sampled = [drawn.note(discovery)] if drawn else bounded_note(dataset, discovery)
    result = assemble(
        dataset,
        patterns,
        running,
        command="diff",
        verdict="different" if differ else "no difference" if whole else "untested",
        overall=whole,
        batches=batching.described(dataset) if batching else (),
        unchecked=unchecked_groups(dataset, discovery),
        notes=[
            *sampled,
            *limits_of_the_test(dataset, discovery, floors=not (differ or batching or sampled)),
            *class_notes(dataset, discovery.findings),
            *naming_notes,
        ],
        settings={
            "unit": unit,
            "batch": batching.key if batching else None,
            "sample": sample,
            "method": method,
            "permutations": PERMUTATIONS if discovery.outcome else None,
            "seed": seed,
        },
    )
    return result, not naming_notes


def _check_choice(parameter: str, value: str, allowed: Sequence[str]) -> None:
    if value not in allowed:
        raise InputError(f"{parameter} must be {' or '.join(map(repr, allowed))}; got {value!r}")


def _check_groups(
    grouping: Grouping,
    codes: np.ndarray,
    names: Sequence[str],
) -> None:
    sizes = np.bincount(codes, minlength=len(names))
    if len(names) < 2:
        found = f"only one group, {names[0]!r}" if names else "no groups"
        raise InputError(
            f"a diff needs two groups or more, and {grouping.key!r} gives {found}. Put the images"
            " in a subfolder for each group, give several sources, or choose a key with --by;"
            f" `sidelight survey` lists the keys."
        )
    if grouping.continuous:
        key = grouping.key
        raise InputError(
            f"{key!r} is a number with {len(grouping.names):,} values, each of which would be a"
            f" group. Bin it: '{key}:4' makes four groups of equal size, and"
            f" '{key}@{grouping.names[len(grouping.names) // 2]}' cuts at that value."
        )
    if len(names) > MOST_GROUPS:
        raise InputError(
            f"{grouping.key!r} gives {len(names):,} groups, and the limit is {MOST_GROUPS:,}."
            " Choose a coarser key, or bin it: 'age:4' makes four groups of a number."
        )
    if np.count_nonzero(sizes > 1) < 2:
        raise InputError(
            f"the group {names[int(sizes.argmin())]!r} has only one image, and a pattern is"
            f" something that images share. Add images, or choose another --by."
        )
