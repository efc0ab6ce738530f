"""Testing each key of a collection against its content, and ranking them."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from sidelight.collection import Collection, Globs, Grouping, Numbers, Reading
from sidelight.collection.downloads import DOWNLOADS
from sidelight.collection.keys.summaries import KeySummary, summarise_keys
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime, RuntimeOptions, check_seed
from sidelight.features.dataset import EVERY_IMAGE, Dataset, Key, prepare
from sidelight.features.extraction import open_collection
from sidelight.features.units import Units, count_units
from sidelight.features.views import cue_of
from sidelight.learn.codes import combine, representatives
from sidelight.learn.scan.association import association, holm, same_groups, tangles
from sidelight.learn.scan.design import Design
from sidelight.learn.scan.permutation import ALPHA, PERMUTATIONS, scan
from sidelight.vision.settings import VisionSettings
from sidelight.workflows.diff.compare import MOST_GROUPS
from sidelight.workflows.diff.proposals import mapper_of, propose
from sidelight.workflows.diff.sampling import bounded_note
from sidelight.workflows.survey.command import DiffCommand
from sidelight.workflows.survey.result import Survey, SurveyedKey, Tangle

MOST_KEYS = 100
_VALUES_TESTED = 24
_VALUES_LISTED = 12
_MANY_VALUES = 10  # from which a key that decides the best one may be its unit


@dataclass
class _Entry:
    """A key on its way through the survey.

    Attributes
    ----------
    codes : (n,) for the dataset's images; -1 is an unknown value.
    units : as `diff` would count them for this key.
    """

    found: SurveyedKey
    names: list[str]
    codes: np.ndarray
    units: Units

    @property
    def makes_groups(self) -> bool:
        """Whether two values or more are shared, by most of the images that have a value."""
        sizes = np.bincount(self.codes[self.codes >= 0])
        shared = sizes[sizes > 1]
        return len(shared) > 1 and 2 * shared.sum() > sizes.sum()

    def plan(self, rows: np.ndarray, controls: np.ndarray | None = None) -> Design:
        """The test among the images `rows`. Values beyond the commonest count only as "others"."""
        controls = np.zeros_like(rows) if controls is None else controls[rows]
        codes = np.where(controls >= 0, np.minimum(self.codes[rows], _VALUES_TESTED), -1)
        controls = combine(controls, self.units.backgrounds[rows])
        design = Design.plan(codes, self.units.units[rows], controls, _VALUES_TESTED + 1)
        return replace(design, testable=np.append(design.testable[:-1], False))


@DOWNLOADS.keeping()
def survey(
    source: Any,
    keys: str | Sequence[str] | None = None,
    *,
    unit: Key = None,
    cues: str | Iterable[str] | None = None,
    detail: str = "normal",
    backbone: str | os.PathLike[str] | None = None,
    ignore: str | Sequence[Any] | None = None,
    exclude: Globs = None,
    path: str | None = None,
    pixel_range: Numbers = None,
    bands: Numbers = None,
    seed: int = 0,
    **runtime: Unpack[RuntimeOptions],
) -> Survey:
    """Rank a collection's keys by how strongly they go with its content.

    Each key gets the test of `diff`, and the p-values are then corrected for the number of keys.

    Parameters
    ----------
    source, unit, cues, detail, backbone, ignore, exclude, path, pixel_range, bands, seed,
    **runtime : as for `diff`.
    keys : the keys to look at; by default every one that some image has a value for.
    """
    running, seed = Runtime(**runtime), check_seed(seed)
    reading = Reading.parse(exclude, pixel_range, bands, path)
    vision = VisionSettings.parse(cues, detail, backbone, ignore)
    collection = open_collection(source, running, reading)
    summaries = _summaries(collection, keys)
    everything = Grouping(np.zeros(len(collection), np.intp), ["all"])
    dataset = prepare(collection, everything, vision, running, unit=unit, seed=seed)

    rng = np.random.default_rng(seed)
    rows = representatives(dataset.units.bursts, rng)[: dataset.most_searched]
    entries = _entries(summaries, collection, dataset, unit)
    _test(entries, dataset, rows, seed, running)
    entries.sort(key=_rank)

    grouped = [entry for entry in entries if entry.makes_groups]
    pairs = tangles([entry.codes for entry in grouped], dataset.units.units, rng)
    first = next((e for e in grouped if len(e.names) <= MOST_GROUPS), None)
    partners = [
        (grouped[j if grouped[i] is first else i], strength)
        for i, j, strength in pairs
        if grouped[i] is first or grouped[j] is first
    ]
    control = first and _control(first, [entry for entry, _ in partners], rows)
    command = DiffCommand(
        source, unit, vision, reading, seed, running, cues is None, backbone is None
    )
    return Survey(
        images=len(dataset.kept),
        units=len(np.unique(dataset.units.units)),
        keys=tuple(entry.found for entry in entries),
        tangles=tuple(Tangle((grouped[i].found.key, grouped[j].found.key), s) for i, j, s in pairs),
        command=command.line(first.found.key) if first else None,
        controlled=command.line(first.found.key, control.found.key) if first and control else None,
        notes=(
            *dataset.notes(),
            *bounded_note(dataset),
            *_notes(dataset, first, partners if unit is None else []),
        ),
        skipped=tuple(dataset.skipped),
    )


def _summaries(collection: Collection, keys: str | Sequence[str] | None) -> list[KeySummary]:
    if keys is None or not len(keys):
        summaries = summarise_keys(collection)
    else:
        groupings = map(collection.grouping, [keys] if isinstance(keys, str) else keys)
        summaries = [
            KeySummary(g.key, float(np.mean(g.codes >= 0)), len(g.names), g) for g in groupings
        ]
    usable = sum(summary.grouping is not None for summary in summaries)
    if usable > MOST_KEYS:
        raise InputError(
            f"there are {usable} keys, and a survey takes at most {MOST_KEYS}; choose with --key"
        )
    # That the images all lie in one place is not side information.
    return [s for s in summaries if s.grouping or s.key not in ("source", "folder", "parent")]


def _entries(
    summaries: Sequence[KeySummary], collection: Collection, dataset: Dataset, unit: Key
) -> list[_Entry]:
    """One entry for each way of grouping the images, with its commonest value numbered 0."""
    entries: list[_Entry] = []
    apart = isinstance(unit, str) and unit == EVERY_IMAGE
    for summary in summaries:
        grouping = summary.grouping
        if grouping is None:
            found = SurveyedKey(
                summary.key, summary.coverage, summary.values, {}, reason=summary.problem
            )
            entries.append(_Entry(found, [], np.full(len(dataset.kept), -1), dataset.units))
            continue

        codes = grouping.codes[dataset.kept]
        twin = next((e for e in entries if e.names and same_groups(e.codes, codes)), None)
        if twin:
            twin.found = replace(twin.found, same_as=(*twin.found.same_as, grouping.key))
            continue

        sizes = np.bincount(codes[codes >= 0], minlength=len(grouping.names))
        order = np.argsort(-sizes, kind="stable")
        listed = order[:_VALUES_LISTED]
        values = {grouping.names[code]: int(sizes[code]) for code in listed if sizes[code]}
        if unit is None:  # videos or their shots, which depend on the key
            named, noun = collection.natural_units(grouping)
        else:
            named = np.arange(len(collection)) if apart else collection.grouping(unit).codes
            noun = dataset.units.noun
        units = count_units(dataset.likeness, codes, named[dataset.kept], noun, apart)
        entries.append(
            _Entry(
                SurveyedKey(grouping.key, float(np.mean(codes >= 0)), summary.values, values),
                [grouping.names[code] for code in order],
                np.append(np.argsort(order), -1)[codes],
                units,
            )
        )
    return entries


def _test(
    entries: Sequence[_Entry], dataset: Dataset, rows: np.ndarray, seed: int, runtime: Runtime
) -> None:
    """Fill in each entry's verdict."""
    planned = []
    for entry in entries:
        if (entry.codes[rows] >= 0).any() and (design := entry.plan(rows)).testable.any():
            planned.append((entry, design))
        elif entry.found.reason is None:
            entry.found = replace(entry.found, reason=_obstacle(entry))
    if not planned:
        return

    finest = max((entry.units.units for entry, _ in planned), key=np.max)
    kept = np.sort(rows) if dataset.streamed else np.arange(len(finest))
    views = replace(dataset.take(kept).views, annotated=None)
    families = propose(views, kept.searchsorted(rows), finest[kept], seed, runtime)
    permutations = max(PERMUTATIONS, round(2 * len(planned) / ALPHA))
    outcomes = []
    for done, (entry, design) in enumerate(planned):
        runtime.progress("Testing keys", done, len(planned))
        rng = np.random.default_rng([seed, *entry.found.key.encode(errors="replace")])
        outcome = scan(families, design, rng, mapper_of(runtime), permutations)
        outcomes.append(association(outcome, design))
    runtime.progress("Testing keys", len(planned), len(planned))

    corrected = holm([outcome.p_value for outcome in outcomes]).tolist()
    for (entry, _), best, p_value in zip(planned, outcomes, corrected, strict=True):
        entry.found = replace(entry.found, verdict="chance", p_value=p_value, strength=0.0)
        if p_value <= ALPHA:
            entry.found = replace(
                entry.found,
                verdict="related",
                strength=best.strength,
                value=entry.names[best.group],
                carrier=cue_of(families[best.family].view).carrier,
            )


def _obstacle(entry: _Entry) -> str:
    if len(entry.found.values) < 2:
        return "it has only one value"
    if max(entry.found.values.values()) == 1:
        return "each image has its own value"
    return "its values have too few independent units each"


def _rank(entry: _Entry) -> tuple[float, ...]:
    """Related keys by strength, then the other tested ones by p-value, then the untested."""
    found = entry.found
    return not found.significant, -(found.strength or 0), found.p_value or np.inf, len(entry.names)


def _control(first: _Entry, partners: Sequence[_Entry], rows: np.ndarray) -> _Entry | None:
    """The related key that is most tangled with `first` and, as a control, leaves most images
    with some of another group to be compared with."""
    for partner in partners:
        if partner.found.significant:
            design = first.plan(rows, partner.codes)
            if design.testable.any() and np.mean(design.cells >= 0) > 0.5:
                return partner
    return None


def _notes(
    dataset: Dataset, first: _Entry | None, partners: Sequence[tuple[_Entry, float]]
) -> Iterator[str]:
    if dataset.views.annotated:
        yield (
            f"{dataset.views.annotated.describe()} `diff` tests them too, and with --objects"
            " CLASS it compares how one class looks."
        )
    if first is None:
        yield (
            "No key makes groups. Put the images in a subfolder for each group, or give a table"
            " with a 'path' column and a column for each thing that you know about them."
        )
        return
    if 2 * len(np.unique(dataset.units.bursts)) < len(dataset.kept):
        yield "Most images are near-copies. If they are separate observations, add --unit path."
    for partner, strength in partners:
        if strength > 0.95 and len(partner.names) >= max(_MANY_VALUES, 2 * len(first.names)):
            key = partner.found.key
            yield (
                f"Images that share “{key}” share “{first.found.key}” too. If they are not"
                f" independent, as one patient's are not, add --unit {shlex.quote(key)}."
            )
            break
