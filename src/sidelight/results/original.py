"""What the result of `match` keeps of the result whose patterns it looked for."""

from dataclasses import replace

from sidelight.comparison import Comparison, Example, Original
from sidelight.paths import common_folder
from sidelight.report.privacy import without_locations
from sidelight.results.result import Result

_PICTURES = 6


def with_original(matched: Result, earlier: Comparison) -> Result:
    """Add the earlier groups, source and pictures. A match of a match keeps the first ones."""
    if earlier.command == "match":
        original = earlier.original
        pictures = [one for one in earlier.examples if one.role in ("original", "average")]
    else:
        files = earlier.matches if earlier.scores is None else earlier.scores
        source = common_folder(files["path"].to_list())
        original = Original(source, earlier.groups, earlier.ordered, earlier.command)
        pictures = _typical_pictures(earlier)
    now = matched.comparison
    comparison = replace(now, original=original, examples=(*now.examples, *pictures))
    return replace(matched, comparison=comparison)


def _typical_pictures(earlier: Comparison) -> list[Example]:
    """Each pattern's first members, named relative to their source, and any mean picture."""
    room = {pattern.id: _PICTURES for pattern in earlier.patterns}
    pictures = [one for one in earlier.examples if one.role == "average"]
    for one, public in zip(earlier.examples, without_locations(earlier).examples, strict=True):
        if one.role == "member" and room[one.pattern]:
            room[one.pattern] -= 1
            pictures.append(replace(one, role="original", path=public.path))
    return pictures
