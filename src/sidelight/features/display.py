"""Settling how a collection's deep and many-band images are shown. It sees no group."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sidelight.collection import Collection, Item, content_key
from sidelight.collection.decode.items import DECODER, item_samples, may_hold_samples
from sidelight.collection.decode.ranges import Extent, Span, kind_of_samples, settle
from sidelight.collection.decode.samples import Display
from sidelight.collection.files import downloading_once
from sidelight.exceptions import UnreadableError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.store.cache import Cache, FileNotes

_IMAGES_A_TASK = 32


class _Measured(NamedTuple):
    """An image's kind of sample (None for 8 bits), its extent, and its bands to choose from."""

    kind: str | None = None
    extent: Extent | None = None
    bands: int = 1


def settle_display(
    collection: Collection, runtime: Runtime, rows: Sequence[int] | None = None
) -> Collection:
    """The collection with the run's range and bands on each item whose picture they decide.

    With `rows`, no other item is opened or changed.
    """
    reading, every = collection.reading, list(collection.items)
    rows = range(len(every)) if rows is None else rows
    items, measured = [every[row] for row in rows], []
    batches = (items[i : i + _IMAGES_A_TASK] for i in range(0, len(items), _IMAGES_A_TASK))
    with Cache(runtime.cache).file_notes() as notes:
        for batch in parallel_map(_measure_all, batches, runtime, (notes, reading.bands)):
            measured += batch
            runtime.progress("Checking bit depths", len(measured), len(items))
    readable = [found for found in measured if found is not None]
    extents = [found.extent for found in readable if found.extent]
    full_scale = reading.full_scale or any(found.kind is None for found in readable)
    spans = settle(extents, reading.spans, full_scale)

    def shown(item: Item, found: _Measured | None) -> Item:
        if found is None:
            display = Display(bands=reading.bands)  # so that it fails again for the same reason
        else:
            display = Display(
                spans.get(found.kind or ""), reading.bands if found.bands > 1 else None
            )
        return item if display == item.display else replace(item, display=display)

    for row, item in zip(rows, map(shown, items, measured), strict=True):
        every[row] = item
    return replace(
        collection,
        items=every,
        reading=replace(reading, spans=spans),
        notes=(*collection.notes, *_notes(readable, spans, reading.bands)),
    )


def _measure_all(
    shared: tuple[FileNotes, tuple[int, ...] | None], items: Sequence[Item]
) -> list[_Measured | None]:
    measured = [_measure(item, *shared) for item in items]
    shared[0].hand_in()
    return measured


@downloading_once()
def _measure(item: Item, cache: FileNotes, bands: tuple[int, ...] | None) -> _Measured | None:
    """None if the image is unreadable."""
    try:
        if not may_hold_samples(item, bands is not None):
            return _Measured()
        item = replace(item, digest=content_key(item, cache))
        key = f"extent {DECODER} {bands} {item.digest}"
        if noted := cache.get(key):
            kind, extent, count = json.loads(noted)
            return _Measured(kind, extent and Extent(*extent), count)
        samples = item_samples(item, bands)
    except UnreadableError:
        return None
    found = _Measured()
    if samples is not None:
        kind = kind_of_samples(samples.values)
        found = _Measured(kind, samples.extent() if kind else None, samples.bands)
    cache.put(key, json.dumps(found).encode())
    return found


def _notes(
    measured: Sequence[_Measured], spans: dict[str, Span], bands: tuple[int, ...] | None
) -> Iterator[str]:
    used = {kind: span for kind, span in spans.items() if any(m.kind == kind for m in measured)}
    if used:
        texts = {kind: f"{low:.10g} to {high:.10g}" for kind, (low, high) in used.items()}
        said = next(iter(texts.values()))
        if len(set(texts.values())) > 1:
            said = " and ".join(f"{text} for {kind}s" for kind, text in texts.items())
        extents = [found.extent for found in measured if found.extent]
        clipped = sum(e.high > (s := used[e.kind])[1] + (s[1] - s[0]) / 4 for e in extents)
        beyond = f" It clips {clipped:,} of the {len(extents):,}." if clipped else ""
        yield (
            f"Images of more than 8 bits are shown from black to white over {said}.{beyond}"
            " Set another range with --pixel-range."
        )
    most = max((found.bands for found in measured), default=1)
    if most > 3 or (bands and most > 1):
        shown = bands or (1, 2, 3)
        colours = ("grey", "red and green", "red, green and blue")[len(shown) - 1]
        which = f"band {shown[0]} is" if len(shown) == 1 else f"bands {str(shown)[1:-1]} are"
        yield (
            f"Of images with up to {most} bands, only {which} compared, as {colours}."
            " Choose others with --bands."
        )
    elif bands:
        yield "--bands changed nothing: it applies to TIFF files and arrays with several bands."
