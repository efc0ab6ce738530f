"""Comparisons with known content, for the tests of the page, the figures and the stored folder."""

from dataclasses import replace

import numpy as np
import polars as pl

from sidelight.comparison import (
    MATCH_SCHEMA,
    Comparison,
    Example,
    Group,
    Original,
    Overall,
    PatternSummary,
)
from sidelight.report.thumbnails import encode_thumbnail

HOSTILE = (
    '</script><script>window.hacked=1</script><img src=x onerror="window.hacked=1">',
    "'\"><svg onload=window.hacked=1><!-- {{ 7*7 }} $\\frac{a$ &amp;",
    "__proto__",
    "long" * 60,
)


def pattern(id, group, prevalence, **changes):
    plain = PatternSummary(
        id=id,
        kind="unique" if group else "common",
        group=group,
        cue="wavelet",
        carrier="texture",
        scope="region",
        significant=bool(group),
        p_value=0.001 if group else None,
        prevalence=prevalence,
        intervals={name: (0.8 * v, min(1.2 * v, 1.0)) for name, v in prevalence.items()},
    )
    return replace(plain, **changes)


def comparison(names=("winter", "summer"), unique=2, common=1, side=16, files=6, **changes):
    """Each pattern sits at the bottom right of `files` images of its group, and one of the next."""
    rng = np.random.default_rng(0)
    patterns, examples, rows = [], [], []
    for number in range(unique + common):
        home, other = names[number % len(names)], names[(number + 1) % len(names)]
        if number < unique:
            shares = {name: 0.4 if name == home else 0.02 for name in names}
            patterns.append(pattern(f"{home}-{number // len(names) + 1}", home, shares))
        else:
            patterns.append(
                pattern(f"common-{number - unique + 1}", None, dict.fromkeys(names, 0.6))
            )
        id = patterns[-1].id
        for rank, group in enumerate([home] * files + [other]):
            path = f"/data/{group}/{files - rank}.jpg"
            rows.append((id, path, None, group, 1 / (rank + 1), 60, 30, 80, 40, 80, 40))
        for rank, group in enumerate([home] * 6 + [other] * 2):
            noise = rng.integers(256, size=(side, 2 * side, 3), dtype=np.uint8)
            examples.append(
                Example(
                    pattern=id,
                    role="member" if rank < 6 else "lookalike",
                    path=f"/data/{group}/{files - rank if rank < 6 else rank}.jpg",
                    time=None,
                    group=group,
                    score=1 / (rank + 1),
                    box=(0.75, 0.75, 1.0, 1.0),
                    window=(0.5, 0.0, 1.0, 1.0),
                    outline="M750 750 1000 750 1000 1000 750 1000Z",
                    crop=encode_thumbnail(noise[:, side:]),
                    whole=encode_thumbnail(noise),
                )
            )
    plain = Comparison(
        command="diff",
        verdict="different" if unique else "no difference",
        groups=tuple(Group(name, 100, 90, 1, {"rotated": 2}) for name in names),
        patterns=tuple(patterns),
        matches=pl.DataFrame(rows, MATCH_SCHEMA, orient="row"),
        examples=tuple(examples),
        detectors={"0/centre": np.arange(3, dtype=np.float32), "file": np.array(["a", "b"])},
        settings={"by": ["season"], "vision": {"cues": ["wavelet"], "ignore": [[0, 0.9, 1, 1]]}},
    )
    return replace(plain, **changes)


def with_patterns(comparison, **changes):
    """Change every unique pattern."""
    patterns = (replace(p, **changes) if p.group else p for p in comparison.patterns)
    return replace(comparison, patterns=tuple(patterns))


def overall(**changes):
    return replace(Overall(True, 0.001, 0.9, (0.85, 0.93), 0.5, 0.75), **changes)


def with_changes(comparison, changes):
    """Change some patterns, given a dict of fields for each id."""
    patterns = (replace(p, **changes.get(p.id, {})) for p in comparison.patterns)
    return replace(comparison, patterns=tuple(patterns))


def of_every_sort():
    """A subject with one folded under it, an overlay, unreadable files, and a common pattern."""
    made = comparison(unique=4, overall=overall())
    files = made.matches.filter(pattern="summer-2")["path"]
    average = replace(made.examples[0], pattern="summer-1", role="average", path="", outline="")
    made = replace(
        made,
        examples=(*(one for one in made.examples if one.pattern != "summer-2"), average),
        skipped=tuple({"path": path, "reason": "cut short"} for path in files),
    )
    counts = {"winter": 40, "summer": 0}
    changes = {
        "winter-1": {"counts": counts, "expected": {"winter": 0.36, "summer": 0.01}},
        "summer-1": {"nature": "overlay"},
        "winter-2": {"parent": "winter-1"},
        "summer-2": {"cue": "unreadable", "scope": "image", "counts": {"winter": 0, "summer": 1}},
    }
    return with_changes(made, changes)


def matched(names, earlier, ordered=False):
    """One pattern, found in half of each of the `earlier` groups, and looked for in `names`."""
    made = comparison(names, 1, 0, command="match", verdict="matched", ordered=ordered)
    originals = [replace(one, role="original", path="old.jpg") for one in made.examples[:3]]
    original = Original("/home/alice/trip/", tuple(Group(n, 60, 60) for n in earlier), ordered)
    made = replace(made, examples=(*made.examples, *originals), original=original)
    return with_patterns(made, group=earlier[0], before=dict.fromkeys(earlier, 0.5))


def hostile():
    """Markup wherever a user's text can reach."""
    text = HOSTILE[0] + HOSTILE[1]
    made = comparison(
        HOSTILE,
        unique=4,
        unit=text,
        notes=(text,),
        skipped=({"path": f"/data/{text}", "reason": text},),
        leaks=(tuple({"path": f"/data/{name}/6.jpg", "group": name} for name in HOSTILE),),
        settings={"by": text, text: text},
        overall=overall(),
        unchecked=HOSTILE[:2],
    )
    copies = [replace(example, pattern="", role="copy") for example in made.examples[::8]]
    made = replace(made, examples=(*made.examples, *copies))
    return with_patterns(made, name=text, description=text, cue=text, carrier=text)
