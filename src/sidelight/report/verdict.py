"""What a comparison as a whole comes to, and what that rests on, in plain text."""

from collections.abc import Iterator
from typing import Any

from sidelight.comparison import Comparison, Overall
from sidelight.report import decisions, outline
from sidelight.report.wording import counted, listed, p_value, percent, quoted, setting

_OPTIONS = {
    "by": "grouped by",
    "control": "like with like by",
    "batch": "in batches by",
    "sample": "on a sample of",
    "unit": "one unit for each",
    "exclude": "leaving out",
    "ignore": "ignoring the area",
}
_DEFAULTS = {"detail": "normal", "method": "scan", "seed": 0}
_SAID_OTHERWISE = ("cues", "backbone", "permutations")
_CUES_NAMED = 5
_BEYOND_CHANCE = "more frequent in one group than chance explains"


def headline(comparison: Comparison) -> str:
    if about_a_model := _about_a_model(comparison):
        return about_a_model[0]
    if comparison.verdict == "matched":
        sought = [pattern for pattern in comparison.patterns if pattern.parent is None]
        found = sum(map(outline.occurs, sought))
        if comparison.command == "match":
            return f"Found {found:,} of {counted(len(sought), 'saved pattern')}"
        if len(sought) > 1:
            return f"Found {found:,} of the {len(sought):,} things looked for"
        return f"Found in {counted(len(comparison.matches), 'image')}" if found else "Not found"
    if comparison.verdict == "untested":
        return "The groups are too small to test"
    if comparison.verdict == "no difference":
        nothing = "Nothing beyond the usual" if comparison.batches else "No difference found"
        return nothing + " in what could be checked" * bool(comparison.unchecked)
    broken, others = _findings(comparison)
    only_files = broken and not others and not _differ_overall(comparison)
    return "The groups differ" + " in their broken files" * bool(only_files)


def explanation(comparison: Comparison) -> str:
    """The sentences that follow the headline."""
    if about_a_model := _about_a_model(comparison):
        return about_a_model[1]
    images = counted(sum(group.images for group in comparison.groups), "image")
    if comparison.command == "find":
        return _what_find_tested(comparison, images)
    if comparison.batches and comparison.verdict in ("different", "no difference"):
        return _beyond_batches(comparison)
    if comparison.verdict == "different":
        return " ".join(_differences(comparison))
    if comparison.verdict == "no difference":
        return (
            f"No pattern is {_BEYOND_CHANCE}."
            " A rarer or fainter difference could still show with more images."
        )
    if comparison.verdict == "untested":
        return (
            "Nothing here is a finding: the patterns only describe these images,"
            " and chance alone could have produced them."
        )
    source = comparison.original and comparison.original.source
    return (
        f"The patterns of an earlier comparison{f' of “{source}”' if source else ''} were looked"
        f" for in {images}. Nothing was tested again."
    )


def separation(comparison: Comparison) -> str:
    """How well the groups can be told apart, and the findings' part in it; "" if not measured."""
    overall = comparison.overall
    if overall is None or comparison.model:
        return ""
    low, high = map(percent, overall.interval)
    figures = (
        f"right {percent(overall.accuracy)} of the time on held-out images (95% interval {low} to"
        f" {high}), and guessing {percent(overall.chance)}."
    )
    findings = _findings(comparison)[1]
    if not above_chance(overall):
        why = " A pattern in a few images barely moves this figure." if findings else ""
        return f"A classifier of the groups does no better than chance: it is {figures}{why}"
    text = f"A classifier of the groups is {figures}"
    if findings:
        subject = "finding alone accounts" if findings == 1 else "findings alone account"
        return f"{text} The {subject} for {overall.explained:.0%} of that gain."
    return (
        text
        if overall.significant or comparison.batches
        else f"{text} That is too little to pass the test."
    )


def above_chance(overall: Overall) -> bool:
    return overall.interval[0] > overall.chance


def cautions(comparison: Comparison) -> Iterator[str]:
    """What limits the verdict so much that it belongs beside it."""
    if comparison.unchecked and comparison.verdict != "untested":
        yield (
            f"Not checked: the pictures of {quoted(comparison.unchecked)}. There are too few"
            " usable images to compare, so a difference could be missed."
        )
    if comparison.settings.get("unit") == "path" and comparison.verdict != "matched":
        yield (
            "Every file was declared a separate observation (--unit path). If some are frames of"
            " one sequence or views of one scene, chance can pass for a finding."
        )


def options(comparison: Comparison) -> Iterator[tuple[str, str]]:
    """Words and a value for each option that is not at its default, and for the cues.

    An option that is unknown here is given by its key, so that none goes undisclosed.
    """
    settings = comparison.settings
    for key, value in settings.items():
        if key not in _SAID_OTHERWISE and value != _DEFAULTS.get(key) and setting(value):
            yield _OPTIONS.get(key, key.replace("_", " ")), setting(value)
    if settings.get("cues"):
        yield "looking with", _cues(settings)


def heading(comparison: Comparison, part: outline.Part) -> tuple[str, str]:
    """The title of a part of the patterns, and a sentence or two about it."""
    matched = comparison.command == "match"
    if part == "broken":
        return "Broken files", "Files that hold no usable picture of their own."
    if part == "artefacts":
        return "Likely artefacts", (
            "Overlays and traces of processing. They come from how the images were made, not from"
            " what they show, and a model can use them as shortcuts."
        )
    if part == "descriptive":
        return "Descriptive only", (
            "Not findings: their groups are too small to test, and a random split gives patterns"
            " that look as convincing."
        )
    if part == "common" and outline.all_sought(comparison):
        tested = comparison.verdict in ("different", "no difference")
        return "No difference found" if tested else "What was looked for", ""
    if part == "common":
        return "Common patterns", (
            f"What the groups {'of the earlier comparison had' if matched else 'have'} in common,"
            " the most consistent first. These are descriptions, and are not tested."
        )
    if comparison.command == "errors":
        return "Slices", "The strongest comes first. A list holds right answers as well as wrong."
    noun = "saved patterns" if matched else "findings"
    follows = next(iter(outline.parts(comparison.patterns))) != part
    order = {"diff": "The strongest comes first.", "match": "Those that were found come first."}
    return f"Other {noun}" if follows else noun.capitalize(), order.get(comparison.command, "")


def _about_a_model(comparison: Comparison) -> tuple[str, str] | None:
    if comparison.model:
        return decisions.probe_verdict(comparison)
    return decisions.errors_verdict(comparison) if comparison.command == "errors" else None


def _beyond_batches(comparison: Comparison) -> str:
    usual = [batch for batch in comparison.batches if batch.reference]
    found = sum(_findings(comparison))
    subject = (
        counted(found, "pattern differs", "patterns differ") if found else "No pattern differs"
    )
    return (
        f"{subject} from “{usual[0].group}” by more than its {len(usual):,} batches differ from one"
        " another, and by more than chance explains."
    )


def _findings(comparison: Comparison) -> tuple[int, int]:
    """How many leading findings are about broken files, and how many about the pictures."""
    parts = outline.parts(comparison.patterns)
    others = [*parts.get("artefacts", ()), *parts.get("findings", ())]
    return len(parts.get("broken", ())), len(others)


def _differ_overall(comparison: Comparison) -> bool:
    return comparison.overall is not None and comparison.overall.significant


def _differences(comparison: Comparison) -> Iterator[str]:
    (broken, others), overall = _findings(comparison), comparison.overall
    if broken:
        kinds = counted(broken, "kind of broken file is", "kinds of broken file are")
        yield f"{kinds} {_BEYOND_CHANCE}."
    if others:
        verb = "is" if others == 1 else "are"
        patterns = counted(others, "pattern")
        yield (
            f"So {verb} {patterns} in the pictures."
            if broken
            else f"{patterns} {verb} {_BEYOND_CHANCE}, even allowing for the whole search."
        )
        artefacts = len(outline.parts(comparison.patterns).get("artefacts", ()))
        if 0 < artefacts < others:
            yield f"Of these, {counted(artefacts, 'is a likely artefact', 'are likely artefacts')}."
    elif overall is None:
        yield "What the pictures show was not tested."
    elif overall.significant and overall.p_value is not None:
        chance = p_value(overall.p_value, comparison.settings.get("permutations"))
        yield (
            f"The pictures differ as a whole ({chance}), but no single pattern carries the"
            " difference."
        )
    else:
        yield "No difference was found in the pictures that are left."


def _what_find_tested(comparison: Comparison, images: str) -> str:
    if comparison.verdict in ("matched", "untested"):
        return f"The search covered {images}. No groups were compared."
    found = sum(_findings(comparison))
    if len(comparison.patterns) == 1:
        return f"What was looked for in {images} is {'' if found else 'not '}{_BEYOND_CHANCE}."
    some = f"{found:,} {'is' if found == 1 else 'are'}" if found else "none is"
    return (
        f"Of {len(comparison.patterns):,} things looked for in {images}, {some} {_BEYOND_CHANCE}."
    )


def _cues(settings: dict[str, Any]) -> str:
    cues = [cue for cue in settings["cues"] if cue != "deep"]
    model = f"the model {settings.get('backbone')}" if "deep" in settings["cues"] else "no model"
    return listed([*(cues if len(cues) <= _CUES_NAMED else [f"{len(cues)} cues"]), model])
