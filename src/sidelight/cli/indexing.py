"""``sidelight index`` and ``sidelight cache``."""

from enum import StrEnum
from typing import Annotated

import typer

from sidelight.cli import options
from sidelight.cli.terminal import print_json, print_skipped, print_text, progress_bars
from sidelight.exceptions import InputError

app = typer.Typer()


class Action(StrEnum):
    show = "show"
    prune = "prune"


@app.command()
def index(
    sources: options.Sources,
    cues: options.Cues = None,
    detail: options.Detail = "normal",
    backbone: options.Backbone = None,
    ignore: options.Ignore = None,
    exclude: options.Exclude = None,
    path: options.PathTemplate = None,
    pixel_range: options.PixelRange = None,
    bands: options.Bands = None,
    jobs: options.Jobs = None,
    device: options.Device = "cpu",
    cache: options.Cache = None,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Fill the feature cache ahead of time."""
    from sidelight.workflows import indexing

    with progress_bars() as progress:
        summary = indexing.index(
            sources,
            cues=cues,
            detail=detail,
            backbone=backbone,
            ignore=ignore,
            exclude=exclude,
            path=path,
            pixel_range=pixel_range,
            bands=bands,
            jobs=jobs,
            device=device,
            cache=cache,
            cluster=cluster,
            progress=progress,
        )
    if json:
        print_json(summary)
        return
    print_text(
        f"{summary['images']:,} images are cached in {summary['cache']};"
        f" {summary['computed']:,} were computed now."
    )
    for note in summary["notes"]:
        print_text(note)
    print_skipped(summary["skipped"])


@app.command("cache")
def manage_cache(
    action: Annotated[Action, typer.Argument(metavar="ACTION")] = Action.show,
    older_than: Annotated[
        float | None, typer.Option(metavar="DAYS", help="Prune what was not used for this long.")
    ] = None,
    max_size: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="Prune the least recently used down to, say, 20GB."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Prune everything.")] = False,
    cache: options.Cache = None,
    json: options.Json = False,
) -> None:
    """Show the feature cache's size, or prune it."""
    from sidelight.workflows import indexing

    size = 0 if everything else max_size
    if action is Action.prune:
        summary = indexing.prune_cache(cache, older_than=older_than, max_size=size)
        lines = [f"Removed {summary['images']:,} images' features, {_size(summary['bytes'])}."]
    elif older_than is not None or size is not None:
        raise InputError("--older-than, --max-size and --all go with `sidelight cache prune`")
    else:
        summary = indexing.cache_usage(cache)
        lines = [f"{summary['cache']}: {_size(summary['bytes'])}"] + [
            f"  settings {part['id']}: {part['images']:,} images, {_size(part['bytes'])},"
            f" {_size(part['bytes_per_image'])} an image, last used {part['last_used']}"
            for part in summary["sets"]
        ]
    if json:
        print_json(summary)
    else:
        for line in lines:
            print_text(line)


def _size(count: int) -> str:
    from rich.filesize import decimal

    return decimal(count)
