"""What `survey` returns, as data and in words."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

import polars as pl

from sidelight.report.wording import counted, p_value, percent

_VALUES_SHOWN = 4
_TANGLES_SHOWN = 10


@dataclass(frozen=True)
class SurveyedKey:
    """One piece of side information.

    Attributes
    ----------
    key : what to give to ``--by``. Many numbers or dates are binned, as in "age:4".
    coverage : the share of the images that have a value.
    distinct : how many values there are, before any binning.
    values : the images of each of the commonest values.
    verdict : "related" to the content, no more than "chance", or "untested" for the `reason`.
    p_value : corrected for the whole search, over all the keys.
    strength : from 0 to 1, how much the best patterns tell of an image's value, beyond chance.
    value, carrier : the value that shows most, and what it shows in, such as "colour".
    same_as : other keys that make the very same groups.
    """

    key: str
    coverage: float
    distinct: int
    values: dict[str, int]
    verdict: Literal["related", "chance", "untested"] = "untested"
    p_value: float | None = None
    strength: float | None = None
    value: str | None = None
    carrier: str | None = None
    reason: str | None = None
    same_as: tuple[str, ...] = ()

    @property
    def significant(self) -> bool:
        return self.verdict == "related"


@dataclass(frozen=True)
class Tangle:
    """Two keys that go together. At a `strength` of 1, one of them decides the other."""

    keys: tuple[str, str]
    strength: float


@dataclass(frozen=True, repr=False)
class Survey:
    """The keys of a collection, those that go most with its content first.

    Attributes
    ----------
    command : the ``diff`` to run next; None if no key makes groups, or the images are in memory.
    controlled : the same with a ``--control``, if its key is tangled with another that matters.
    """

    images: int
    units: int
    keys: tuple[SurveyedKey, ...]
    tangles: tuple[Tangle, ...]
    command: str | None
    controlled: str | None
    notes: tuple[str, ...]
    skipped: tuple[dict[str, str], ...]

    def summary(self) -> dict[str, Any]:
        """Everything, as JSON values."""
        return {
            "format": 1,
            **asdict(self),
            "keys": [
                {**asdict(key), "significant": key.significant, "same_as": list(key.same_as)}
                for key in self.keys
            ],
            "tangles": [{"keys": list(t.keys), "strength": t.strength} for t in self.tangles],
            "notes": list(self.notes),
            "skipped": list(self.skipped),
        }

    def key_table(self) -> pl.DataFrame:
        """A row for each key."""
        schema: dict[str, Any] = {"key": pl.String, "verdict": pl.String}
        schema |= dict.fromkeys(("strength", "p_value", "coverage"), pl.Float64)
        schema |= {"distinct": pl.Int64} | dict.fromkeys(("value", "carrier", "reason"), pl.String)
        return pl.DataFrame({n: [getattr(key, n) for key in self.keys] for n in schema}, schema)

    def lines(self) -> list[str]:
        """The survey as plain text."""
        lines = [f"{counted(self.images, 'image')} in {counted(self.units, 'independent unit')}."]
        width = min(max((len(key.key) for key in self.keys), default=0), 24)
        for verdict, heading in (
            ("related", "Keys that go with the content, strongest first:"),
            ("chance", "No more than chance:"),
            ("untested", "Not tested:"),
        ):
            if keys := [key for key in self.keys if key.verdict == verdict]:
                lines += ["", heading]
            for key in keys:
                lines += [
                    f"  {key.key:{width}}  {_outcome(key)}",
                    f"  {'':{width}}  {_values(key)}",
                ]
        if self.tangles:
            lines += ["", "Tangled keys (a difference by one may be due to the other):"]
            for tangle in self.tangles[:_TANGLES_SHOWN]:
                lines.append(f"  {' and '.join(tangle.keys)}: {tangle.strength:.2f}")
            if len(self.tangles) > _TANGLES_SHOWN:
                lines.append(f"  ... and {len(self.tangles) - _TANGLES_SHOWN} more in --json.")
        if self.skipped:
            path, reason = self.skipped[0]["path"], self.skipped[0]["reason"]
            lines += ["", f"Skipped {counted(len(self.skipped), 'file')}, such as {path}: {reason}"]
        if self.notes:
            lines += ["", *self.notes]
        if self.command:
            related = self.keys[0].significant
            lines += ["", "Next:" if related else "To look at the groups all the same:"]
            lines.append(f"  {self.command}")
        if self.controlled:
            lines += ["Or, comparing like with like:", f"  {self.controlled}"]
        return lines

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def _outcome(key: SurveyedKey) -> str:
    if key.p_value is None:
        return str(key.reason)
    chance = p_value(key.p_value)
    if not key.significant:
        return chance
    strength = f"{key.strength:.2f}" if (key.strength or 0) >= 0.005 else "< 0.01"
    return f"strength {strength}, {chance}; clearest in the {key.carrier} of “{key.value}”"


def _values(key: SurveyedKey) -> str:
    shown = [f"{name[:30]} ({count:,})" for name, count in key.values.items()][:_VALUES_SHOWN]
    shown += ["..."] * (len(key.values) > _VALUES_SHOWN)
    text = f"on {percent(key.coverage)} of images, {counted(key.distinct, 'value')}"
    text += f": {', '.join(shown)}" if shown else ""
    return text + (f"; the same as {', '.join(key.same_as)}" if key.same_as else "")
