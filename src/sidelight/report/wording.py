"""Patterns and figures in plain words, for the page, the plots and the terminal alike.

Everything here returns plain text, which the caller escapes for its own medium.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from sidelight.comparison import Comparison, PatternSummary
from sidelight.report.outline import UNREADABLE, from_queries, is_descriptive
from sidelight.report.shares import Share, shares_before, shares_now

_NAMES_QUOTED = 5


def sentence(comparison: Comparison, pattern: PatternSummary) -> str:
    """What a pattern is and how often it occurs."""
    marks = " (a model's suggestion)" if is_suggested(comparison, pattern) else ""
    caveat = " Descriptive only." if is_descriptive(pattern) else ""
    return f"{title(pattern)}{marks}{place(pattern)}: {frequency(comparison, pattern)}.{caveat}"


def is_suggested(comparison: Comparison, pattern: PatternSummary) -> bool:
    """Whether a pattern's name is a model's guess, and not the user's own phrase."""
    return bool(pattern.name) and not from_queries(comparison)


def title(pattern: PatternSummary) -> str:
    """A pattern's name, or else a measured fact. An old result may have neither."""
    if pattern.name:
        return f"“{pattern.name}”"
    if pattern.description:
        return capitalised(pattern.description)
    return f"{'Regions' if pattern.scope == 'region' else 'Images'} alike in {pattern.carrier}"


def place(pattern: PatternSummary) -> str:
    """What follows the title of a pattern that keeps to one place, or to one class."""
    said = not pattern.position or f"at the {pattern.position}" in title(pattern)
    within = pattern.slice and pattern.slice["within"]
    return ("" if said else f", always at the {pattern.position}") + (
        f", in the class “{within}”" if within else ""
    )


def frequency(comparison: Comparison, pattern: PatternSummary) -> str:
    """For example, "in 41% of “winter” images (41 of 100), against 2% of “summer” (1 of 50)"."""
    if pattern.slice:
        return _of_slice(pattern, comparison.settings.get("loss"))
    shares, owner = shares_now(comparison, pattern), pattern.group
    noun = " files" if pattern.cue == UNREADABLE else " images"

    def share(group: str, noun: str = "") -> str:
        return _share(shares, group, noun)

    if before := shares_before(comparison, pattern):
        return f"in {_spread(shares, owner, noun)}; before, in {_spread(before, owner)}"
    if comparison.command == "find" and len(shares) == 1:
        (only_share,) = shares.values()
        return f"in {percent(only_share.value)} of the{noun}{_in_brackets(only_share)}"
    if owner is None or owner not in shares:
        return f"in {_spread(shares, owner, noun)}"

    first, last = comparison.groups[0].name, comparison.groups[-1].name
    if pattern.trend == "new" and shares[owner].value > shares[first].value:
        return f"rising from {share(first, noun)} to {share(owner)}"
    if pattern.trend == "fading" and shares[owner].value > shares[last].value:
        return f"falling from {share(owner, noun)} to {share(last)}"

    if pattern.lacking_in:
        only = "only " if 0 < shares[pattern.lacking_in].value < 0.5 else ""
        return f"in {only}{share(pattern.lacking_in, noun)}, against {share(owner)}"

    text = f"in {share(owner, noun)}"
    shared = pattern.shared_with
    if len(shared) > 2:
        text += f" and frequent in {len(shared)} more groups"
    elif shared:
        text = listed([text, *map(share, shared)])
    others = [name for name in shares if name != owner and name not in shared]
    if len(others) > 1:
        most = max((shares[name] for name in others), key=lambda one: one.value)
        rest = f"at most {percent(most.value)}{_in_brackets(most)}" if most.value else "none"
        return f"{text}, against {rest} elsewhere"
    return f"{text}, against {share(others[0])}" if others else text


def _of_slice(pattern: PatternSummary, loss: str | None) -> str:
    assert pattern.slice and pattern.error_rate
    rates = [pattern.error_rate["with"], pattern.error_rate["without"]]
    own, rest = (error_rate(rate, loss) for rate in rates)
    own_ends, rest_ends = (
        " to ".join(error_rate(end, loss) for end in ends)
        for ends in pattern.slice["intervals"].values()
    )
    opening = f"the mean {loss} is {own} on" if loss else f"wrong on {own} of"
    return (
        f"{opening} its {counted(pattern.slice['size'], 'image')} (95% interval {own_ends}),"
        f" against {rest} {'on' if loss else 'of'} the rest ({rest_ends})"
    )


def _share(shares: dict[str, Share], group: str, noun: str = "") -> str:
    return f"{percent(shares[group].value)} of “{group}”{noun}{_in_brackets(shares[group])}"


def _spread(shares: dict[str, Share], owner: str | None, noun: str = "") -> str:
    """Both of two groups; of more, the pattern's own, or failing that the extremes."""
    first, *rest = shares
    if len(rest) < 2:
        return listed([_share(shares, first, noun), *(_share(shares, name) for name in rest)])
    if owner is not None and owner in shares:
        return _share(shares, owner, noun)
    low, *_, high = sorted(shares.values(), key=lambda one: one.value)
    if not high.value:
        return "no group"
    ends = dict.fromkeys(percent(one.value) + _in_brackets(one) for one in (low, high))
    return f"{' to '.join(ends)} of each group"


def _in_brackets(share: Share) -> str:
    return count(share) and f" ({count(share)})"


def count(share: Share) -> str:
    """For example, "30 of 60"; "" if the result did not keep the count."""
    return "" if share.members is None else f"{share.members:,} of {share.total:,}"


def expectation(pattern: PatternSummary) -> str:
    """The shares to expect without the luck of the search; "" if there are none."""
    expected = pattern.expected
    if not expected or pattern.group is None:
        return ""
    named = expected if len(expected) == 2 else [pattern.group, pattern.lacking_in]
    groups = sorted(filter(None, named), key=lambda g: g != (pattern.lacking_in or pattern.group))
    shares = [f"{percent(expected[group])} of “{group}”" for group in groups]
    return f"On fresh images, expect about {listed(shares)}."


def chance(comparison: Comparison, pattern: PatternSummary) -> str:
    """A pattern's p-value; "" unless it was tested in this comparison."""
    if pattern.p_value is None or pattern.before or is_descriptive(pattern):
        return ""
    return p_value(pattern.p_value, comparison.settings.get("permutations"))


def meaning_of_p(comparison: Comparison) -> str:
    opening = "How often chance alone would give so clear a difference"
    if comparison.command == "find":
        return f"{opening}, corrected for the number of queries."
    return (
        f"{opening}, corrected for the whole search. It belongs to the set of images that the"
        " finding started from; the list was completed afterwards. So it vouches for the thing,"
        " and not for each image listed."
    )


def p_value(value: float, permutations: int | None = None) -> str:
    """A permutation test cannot give less than 1 / (permutations + 1), so that is a bound."""
    if permutations and value * (permutations + 1) < 1.001:
        return f"p ≤ {value:.2g}"
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.2g}"


def error_rate(value: float, loss: str | None) -> str:
    """A share of wrong predictions or, if the user gave a `loss`, its mean."""
    return f"{value:.3g}" if loss else percent(value)


def percent(share: float) -> str:
    """A share in whole percent, or finer near the ends: only none reads 0%, and only all 100%."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.0095 or 0.99 < share < 1 else f"{share:.0%}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(parts: Sequence[str]) -> str:
    return " and ".join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else "".join(parts)


def quoted(names: Sequence[str]) -> str:
    """The names of groups in a sentence, or the first few of many."""
    parts = [f"“{name}”" for name in names]
    if len(parts) > _NAMES_QUOTED:
        parts[_NAMES_QUOTED - 1 :] = [f"{len(parts) - _NAMES_QUOTED + 1} more groups"]
    return listed(parts)


def shortened(names: Iterable[str], length: int) -> dict[str, str]:
    """Each name with its middle cut out to fit `length`, unless it would then look like another."""
    head = (length - 1) // 2
    short = {
        name: name if len(name) <= length else f"{name[:head]}…{name[head + 1 - length :]}"
        for name in names
    }
    uses = Counter(short.values())
    return {name: text if uses[text] == 1 else name for name, text in short.items()}


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def timestamp(seconds: float) -> str:
    """A time in a video as a player shows it: 1:02.5, or 1:00:02.5."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{tenths / 10:04.1f}"


def setting(value: Any) -> str:
    """A JSON value as a person would write it; "" for one that is not set."""
    if isinstance(value, dict):
        parts = {key: setting(part) for key, part in value.items()}
        return "; ".join(f"{key}: {part}" for key, part in parts.items() if part)
    if isinstance(value, list | tuple):
        nested = any(isinstance(part, list | tuple) for part in value)
        return ("; " if nested else ", ").join(map(setting, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)
