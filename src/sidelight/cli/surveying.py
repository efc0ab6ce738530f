"""``sidelight survey``."""

from typing import Annotated

import typer

from sidelight.cli import options
from sidelight.cli.terminal import print_json, print_text, progress_bars

app = typer.Typer()


@app.command()
def survey(
    sources: options.Sources,
    key: Annotated[
        list[str] | None,
        typer.Option("--key", metavar="KEY", help="Look only at this key. May be repeated."),
    ] = None,
    unit: options.Unit = None,
    cues: options.Cues = None,
    detail: options.Detail = "normal",
    backbone: options.Backbone = None,
    ignore: options.Ignore = None,
    exclude: options.Exclude = None,
    path: options.PathTemplate = None,
    pixel_range: options.PixelRange = None,
    bands: options.Bands = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    device: options.Device = "cpu",
    cache: options.Cache = None,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Show which side information goes with the content, and which `diff` to run next."""
    from sidelight.workflows.survey import ranking

    with progress_bars() as progress:
        result = ranking.survey(
            sources,
            key,
            unit=unit,
            cues=cues,
            detail=detail,
            backbone=backbone,
            ignore=ignore,
            exclude=exclude,
            path=path,
            pixel_range=pixel_range,
            bands=bands,
            seed=seed,
            jobs=jobs,
            device=device,
            cache=cache,
            cluster=cluster,
            progress=progress,
        )
    if json:
        print_json(result.summary())
        return
    for line in result.lines():
        print_text(line)
