"""``sidelight errors``, ``probe`` and ``balance``."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from sidelight.cli import options
from sidelight.cli.printing import check_out, deliver
from sidelight.cli.terminal import print_json, print_text, progress_bars

app = typer.Typer()


@app.command()
def errors(
    sources: options.Sources,
    label: Annotated[str | None, Option(metavar="KEY", help="The true class.")] = None,
    prediction: Annotated[str | None, Option(metavar="KEY", help="The model's class.")] = None,
    loss: Annotated[
        str | None,
        Option(metavar="KEY", help="In place of --prediction, a number that is higher if worse."),
    ] = None,
    unit: options.Unit = None,
    out: options.Out = Path("sidelight-errors"),
    cues: options.Cues = None,
    detail: options.Detail = "normal",
    backbone: options.Backbone = None,
    ignore: options.Ignore = None,
    exclude: options.Exclude = None,
    path: options.PathTemplate = None,
    pixel_range: options.PixelRange = None,
    bands: options.Bands = None,
    name: options.Name = None,
    vocabulary: options.Vocabulary = None,
    name_model: options.NameModel = None,
    csv: options.Csv = False,
    coco: options.Coco = False,
    force: options.Force = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    device: options.Device = "cpu",
    cache: options.Cache = None,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Find the kinds of image on which a model fails."""
    from sidelight.workflows.errors import slicing

    check_out(out, csv, coco, force, cache)
    with progress_bars() as progress:
        result = slicing.errors(
            sources,
            label,
            prediction,
            loss=loss,
            unit=unit,
            cues=cues,
            detail=detail,
            backbone=backbone,
            ignore=ignore,
            exclude=exclude,
            path=path,
            pixel_range=pixel_range,
            bands=bands,
            name=name,
            vocabulary=vocabulary,
            name_model=name_model,
            seed=seed,
            jobs=jobs,
            device=device,
            cache=cache,
            cluster=cluster,
            progress=progress,
        )
    deliver(result, out, csv, coco, force, json)


@app.command()
def probe(
    result: options.Result,
    model: Annotated[
        str,
        Option(
            metavar="FILE.py:FUNCTION",
            help="A function from a list of images to their scores, or a Sidelight model's folder.",
        ),
    ],
    pattern: Annotated[
        list[str] | None,
        Option(metavar="ID", help="A pattern to probe. The default is the leading findings."),
    ] = None,
    source: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="The result's sources again, if they are not plain files."),
    ] = None,
    out: options.Out = Path("sidelight-probe"),
    force: options.Force = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    device: options.Device = "cpu",
    cache: options.Cache = None,
    json: options.Json = False,
) -> None:
    """Edit patterns in and out of images, to see whether a model leans on them."""
    from sidelight.workflows.probe import probing

    check_out(out, False, False, force, cache, given=result)
    # What the model prints must not end up in the JSON.
    with progress_bars() as progress, redirect_stdout(sys.stderr):
        probed = probing.probe(
            result,
            model,
            pattern,
            source=source,
            seed=seed,
            jobs=jobs,
            device=device,
            cache=cache,
            progress=progress,
        )
    deliver(probed, out, False, False, force, json)


@app.command()
def balance(
    result: options.Result,
    pattern: Annotated[list[str], Option(metavar="ID", help="A pattern. May be repeated.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .csv, .tsv or .parquet file to write.")],
    force: options.Force = False,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Write weights and a subset under which patterns no longer go with the groups."""
    from sidelight.store.tables import check_table_destination
    from sidelight.workflows.balance import balance as balance_patterns

    check_table_destination(out, force=force)
    balanced = balance_patterns(result, pattern, seed=seed)
    balanced.save(out, force=force)
    if json:
        print_json(balanced.summary())
    else:
        for line in [*balanced.lines(), f"Weights: {out}"]:
            print_text(line)
