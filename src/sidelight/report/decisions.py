"""What `errors`, `probe` and `--batch` add to a pattern and to the verdict, in plain text."""

from collections.abc import Iterator

from sidelight.comparison import Comparison, PatternSummary
from sidelight.report.outline import relied_on
from sidelight.report.shares import shares_by_batch
from sidelight.report.wording import counted, error_rate, expectation, listed, percent, title


def remarks(comparison: Comparison, pattern: PatternSummary) -> list[str]:
    """The sentences that follow a pattern's frequency."""
    said = [expectation(pattern), *_of_slice(comparison, pattern), _of_batches(comparison, pattern)]
    return list(filter(None, said))


def _of_slice(comparison: Comparison, pattern: PatternSummary) -> Iterator[str]:
    if (figures := pattern.slice) is None:
        return
    loss = comparison.settings.get("loss")
    if (rest := figures["rest_of_class"]) is not None:
        yield f"In the rest of “{figures['within']}” it is {error_rate(rest, loss)}."
    whole = f"the total {loss}" if loss else "all errors"
    yield f"It holds {percent(figures['share_of_errors'])} of {whole}."
    if mistake := figures["confusion"]:
        yield (
            f"Its usual error is “{mistake['label']}” taken for “{mistake['prediction']}”"
            f" ({mistake['count']:,} of {pattern.counts['wrong']:,})."
        )
    for one in figures["goes_with"]:
        yield (
            f"{one['count']:,} of its {figures['size']:,} images have the {one['key']}"
            f" “{one['value']}”, against {percent(one['rest'])} of the others."
        )


def _of_batches(comparison: Comparison, pattern: PatternSummary) -> str:
    if not pattern.batches:
        return ""
    pairs = zip(comparison.batches, shares_by_batch(comparison, pattern).values(), strict=True)
    usual = [share.value for batch, share in pairs if batch.reference]
    ends = dict.fromkeys(map(percent, (min(usual), max(usual))))
    return f"In each of the {len(usual):,} reference batches it is in {' to '.join(ends)}."


def reliance(pattern: PatternSummary) -> tuple[str, str] | None:
    """The verdict of `probe` on a pattern, and its grounds."""
    if pattern.not_probed:
        return "Not probed", f"No edit was made, as {pattern.not_probed}."
    if (found := pattern.reliance) is None:
        return None
    units = f" of {found['units']:,} units" * (found["units"] < found["images"])
    doubtful = "The model hardly" if found["low"] > 0 else "No sign that the model"
    return f"{'The model' if found['relies'] else doubtful} leans on it", (
        f"It adds {found['effect']:.2g} to the score of “{found['target']}” (95% interval"
        f" {found['low']:.2g} to {found['high']:.2g}), after allowing for a placebo edit. Editing"
        f" it in or out flips {percent(found['flips'])} of the predictions, and the placebo"
        f" {percent(found['placebo_flips'])}, on {counted(found['images'], 'image')}{units}."
    )


def probe_verdict(comparison: Comparison) -> tuple[str, str]:
    """The headline after `probe`, and the sentences that follow it."""
    probed = sum(one.reliance is not None for one in comparison.patterns)
    relied = [f"{one.id} ({title(one)})" for one in comparison.patterns if relied_on(one)]
    left = [one.id for one in comparison.patterns if one.not_probed]
    rest = f" No edit could be made for {listed(left)}." if left else ""
    if not probed:
        return "No pattern could be probed", rest.strip()
    method = (
        f"“{comparison.model}” scored images with and without each pattern, and with a placebo"
        " edit of the same size."
    )
    if not relied:
        return f"The model does not lean much on the pattern{'s' * (probed > 1)}", method + rest
    of = "the pattern" if probed == 1 else f"{len(relied)} of the {probed} patterns"
    return f"The model leans on {of}", f"{method} It leans on {listed(relied)}.{rest}"


def errors_verdict(comparison: Comparison) -> tuple[str, str]:
    """The headline of `errors`, and the sentences that follow it."""
    sizes, loss = {g.name: g.images for g in comparison.groups}, comparison.settings.get("loss")
    wrong, total = sizes.get("wrong", 0), sum(sizes.values())
    opening = (
        f"The {loss} of {counted(total, 'image')} was tested."
        if loss
        else f"It is wrong on {percent(wrong / total)} of the images ({wrong:,} of {total:,})."
    )
    if comparison.verdict == "untested":
        return "There are too few errors, or too few right answers, to test", (
            f"The model does badly on {wrong:,} of {counted(total, 'image')}. A test needs at"
            " least 5 independent images of each kind."
        )
    if not (slices := sum(one.parent is None for one in comparison.patterns)):
        return "No failing slice found", (
            f"{opening} No kind of image holds more errors than chance explains."
        )
    return f"The model fails on {counted(slices, 'slice')}", (
        f"{opening} A slice is a kind of image that holds more errors than chance explains, even"
        " allowing for the whole search."
    )
