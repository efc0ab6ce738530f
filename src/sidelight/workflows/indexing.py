"""Filling the cache ahead of time, and showing and pruning it."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, Unpack

from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime, RuntimeOptions
from sidelight.store import pruning
from sidelight.store.cache import Cache

_SIZE = re.compile(r"(\d+\.?\d*) *(?:([kmgt])(i?))?b?", re.IGNORECASE)


def index(
    source: Any,
    *,
    cues: str | Iterable[str] | None = None,
    detail: str = "normal",
    backbone: str | os.PathLike[str] | None = None,
    ignore: str | Sequence[Any] | None = None,
    exclude: str | Iterable[str] | None = None,
    path: str | None = None,
    pixel_range: str | Sequence[float] | None = None,
    bands: str | Sequence[float] | None = None,
    **runtime: Unpack[RuntimeOptions],
) -> dict[str, Any]:
    """Compute and cache every image's regions and cues, so that later runs start warm.

    The arguments are those of `diff`, whose `cues`, `detail`, `backbone`, `ignore`, `pixel_range`
    and `bands` must be the same for it to find the features.

    Returns
    -------
    dict with the number of readable "images"; how many distinct ones were "computed" now; the
    "skipped" files, each with its "path" and "reason"; "notes" on how the sources were read; and
    where the "cache" is.
    """
    from sidelight.collection import Reading
    from sidelight.collection.downloads import DOWNLOADS
    from sidelight.features.extraction import extract, open_collection
    from sidelight.vision.describe import Describer
    from sidelight.vision.settings import VisionSettings

    settings = VisionSettings.parse(cues, detail, backbone, ignore)
    run = Runtime(**runtime)
    describer = Describer(settings, run.device, run.progress)
    with DOWNLOADS.keeping():
        collection = open_collection(source, run, Reading.parse(exclude, pixel_range, bands, path))
        features = extract(collection.items, describer, run)
    skipped = [*collection.skipped, *features.skipped]
    if not len(features):
        example = f"; for example {skipped[0]['path']}: {skipped[0]['reason']}" if skipped else ""
        raise InputError(f"none of the images could be read{example}")
    return {
        "images": len(features),
        "computed": features.computed,
        "skipped": skipped,
        "notes": list(collection.notes),
        "cache": Cache(run.cache).location,
    }


def cache_usage(cache: str | os.PathLike[str] | None = None) -> dict[str, Any]:
    """A cache's size: in all, and for each set of settings that has been used, largest first."""
    opened = Cache(cache)
    usage = pruning.measure(opened)
    sets = [
        {
            "id": store[:8],
            "images": part.images,
            "bytes": part.size,
            "bytes_per_image": part.size // part.images,
            "last_used": date.fromtimestamp(part.used).isoformat(),
        }
        for store, part in sorted(usage.items(), key=lambda entry: -entry[1].size)
        if store and part.images
    ]
    return {
        "cache": opened.location,
        "bytes": sum(part.size for part in usage.values()),
        "sets": sets,
    }


def prune_cache(
    cache: str | os.PathLike[str] | None = None,
    *,
    older_than: float | None = None,
    max_size: str | int | None = None,
) -> dict[str, Any]:
    """Remove features unused for `older_than` days, then the least recently used past `max_size`.

    `max_size` is in bytes, or text such as "20GB"; 0 empties the cache. Files that are not the
    cache's own are never touched. Returns how many "images" and "bytes" were removed.
    """
    if older_than is None and max_size is None:
        raise InputError("say what to prune: --older-than DAYS, --max-size SIZE, or --all")
    if older_than is not None and not 0 <= older_than < math.inf:
        raise InputError(f"--older-than is a number of days, 0 or more; got {older_than}")
    opened = Cache(cache)
    size = None if max_size is None else _parse_size(max_size)
    removed = pruning.prune(opened, days=older_than, size=size)
    return {"cache": opened.location, "images": removed.images, "bytes": removed.size}


def _parse_size(size: str | int) -> float:
    match = _SIZE.fullmatch(str(size).strip())
    # A bare "20" more likely means gigabytes than bytes, and must not empty the cache.
    if not match or (isinstance(size, str) and size.strip()[-1].isdigit() and float(match[1])):
        raise InputError(f"--max-size is a size with its unit, such as 500MB or 20GB; got {size!r}")
    power = "kmgt".index(match[2].lower()) + 1 if match[2] else 0
    return float(match[1]) * (1024 if match[3] else 1000) ** power
