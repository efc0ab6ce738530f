"""A comparison in plain words, for the page, the figures and the terminal alike.

Everything here returns plain text, which the caller escapes for its own medium.
"""

from collections.abc import Sequence
from typing import Any

from sidelight.comparison import Comparison, PatternSummary

_SUBJECTS = {
    ("region", "content"): "A recurring object or surface",
    ("region", "colour"): "A recurring colour",
    ("region", "texture"): "A recurring texture",
    ("region", "edges"): "A recurring set of lines",
    ("image", "content"): "A kind of scene",
    ("image", "colour"): "An overall colour",
}


def verdict(comparison: Comparison) -> str:
    """What the comparison comes to, in a few sentences."""
    return f"{headline(comparison)}. {explanation(comparison)}"


def headline(comparison: Comparison) -> str:
    if comparison.verdict == "matched":
        found = sum(any(pattern.prevalence.values()) for pattern in comparison.patterns)
        return f"Found {found:,} of {counted(len(comparison.patterns), 'saved pattern')}"
    return {
        "different": "The groups differ",
        "no difference": "No difference found",
        "untested": "The groups are too small to test",
    }[comparison.verdict]


def explanation(comparison: Comparison) -> str:
    partly = any(map(is_descriptive, comparison.patterns))
    caveat = " Some groups are too small to test." if partly else ""
    if comparison.verdict == "different":
        count = sum(pattern.significant for pattern in comparison.patterns)
        return (
            f"{counted(count, 'pattern')} {'is' if count == 1 else 'are'} more frequent in one"
            f" group than chance explains, even allowing for the whole search.{caveat}"
        )
    if comparison.verdict == "no difference":
        return (
            "No pattern is more frequent in one group than chance explains."
            f" A rarer or fainter difference could still show with more images.{caveat}"
        )
    if comparison.verdict == "untested":
        return (
            "Nothing here is a finding: the patterns only describe these images,"
            " and chance alone could have produced them."
        )
    images = sum(group.images for group in comparison.groups)
    return (
        f"The patterns of an earlier comparison were looked for in {counted(images, 'image')}."
        " Nothing was tested again."
    )


def sentence(comparison: Comparison, pattern: PatternSummary) -> str:
    """What a pattern is and how often it occurs."""
    marks = " (a model's suggestion)" if pattern.name else ""
    place = f", always at the {pattern.position}" if pattern.position else ""
    caveat = " Descriptive only." if is_descriptive(pattern) else ""
    return f"{title(pattern)}{marks}{place}: {frequency(comparison, pattern)}.{caveat}"


def is_descriptive(pattern: PatternSummary) -> bool:
    """Whether a pattern belongs to a group without having passed a test."""
    return pattern.kind == "unique" and not pattern.significant and pattern.before is None


def title(pattern: PatternSummary) -> str:
    """What a pattern is, as far as that is known: its name, a measured fact, or its carrier."""
    if pattern.name:
        return f"“{pattern.name}”"
    if pattern.description:
        return capitalised(pattern.description)
    fallback = "Regions alike in" if pattern.scope == "region" else "Images alike in"
    return _SUBJECTS.get((pattern.scope, pattern.carrier), f"{fallback} {pattern.carrier}")


def frequency(comparison: Comparison, pattern: PatternSummary) -> str:
    """For example, "in 41% of “winter” images, against 2% of “summer”"."""
    shares = pattern.prevalence
    noun = f" {comparison.unit}s" if comparison.unit in ("image", "video", "shot") else ""

    def share(group: str, shares: dict[str, float] = shares) -> str:
        return f"{percent(shares[group])} of “{group}”"

    def spread(shares: dict[str, float], noun: str) -> str:
        first, *rest = shares
        if len(rest) < 2:
            return listed([share(first, shares) + noun, *(share(name, shares) for name in rest)])
        if pattern.group is not None and pattern.group in shares:
            return share(pattern.group, shares) + noun
        low, high = percent(min(shares.values())), percent(max(shares.values()))
        return (low if low == high else f"{low} to {high}") + " of each group"

    if pattern.before:
        return f"in {spread(shares, noun)}; before, in {spread(pattern.before, '')}"
    if pattern.group is None or pattern.group not in shares:
        return f"in {spread(shares, noun)}"

    first, last = comparison.groups[0].name, comparison.groups[-1].name
    if pattern.trend == "new" and shares[pattern.group] > shares[first]:
        return f"rising from {share(first)}{noun} to {share(pattern.group)}"
    if pattern.trend == "fading" and shares[pattern.group] > shares[last]:
        return f"falling from {share(pattern.group)}{noun} to {share(last)}"

    if pattern.lacking_in:
        only = "only " if shares[pattern.lacking_in] else ""
        return f"in {only}{share(pattern.lacking_in)}{noun}, against {share(pattern.group)}"

    text = f"in {share(pattern.group)}{noun}"
    shared = pattern.shared_with
    if len(shared) > 2:
        text += f" and frequent in {len(shared)} more groups"
    elif shared:
        text = listed([text, *map(share, shared)])
    others = [name for name in shares if name != pattern.group and name not in shared]
    if len(others) > 1:
        most = max(shares[name] for name in others)
        return f"{text}, against {f'at most {percent(most)}' if most else 'none'} elsewhere"
    return f"{text}, against {share(others[0])}" if others else text


def p_value(value: float, permutations: int | None = None) -> str:
    """A permutation test cannot give less than 1 / (permutations + 1), so that is a bound."""
    if permutations and value * (permutations + 1) < 1.001:
        return f"p ≤ {value:.2g}"
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.2g}"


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
