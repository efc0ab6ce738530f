"""``sidelight diff`` and ``sidelight match``."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from sidelight.cli import options
from sidelight.cli.printing import check_out, deliver
from sidelight.cli.terminal import progress_bars
from sidelight.exceptions import UncheckedError

app = typer.Typer()


@app.command()
def diff(
    sources: options.Sources,
    by: options.By = None,
    control: Annotated[
        list[str] | None,
        Option(metavar="KEY", help="Compare only images that share this key, such as their class."),
    ] = None,
    unit: options.Unit = None,
    batch: Annotated[
        str | None,
        Option(
            metavar="KEY",
            help="The first source's batches, such as weeks, show what is normal. Only what goes"
            " beyond them counts.",
        ),
    ] = None,
    sample: Annotated[
        int | None,
        Option(metavar="N", help="For a first answer, read only about N images, in whole units."),
    ] = None,
    out: options.Out = Path("sidelight-result"),
    cues: options.Cues = None,
    detail: options.Detail = "normal",
    backbone: options.Backbone = None,
    ignore: options.Ignore = None,
    exclude: options.Exclude = None,
    path: options.PathTemplate = None,
    objects: options.Objects = None,
    pixel_range: options.PixelRange = None,
    bands: options.Bands = None,
    method: Annotated[
        str, Option(metavar="NAME", help="'scan', or the D2C2 paper's 'd2c2'.")
    ] = "scan",
    common_order: Annotated[
        str,
        Option(metavar="NAME", help="Common patterns by 'consistency', or as 'kmeans' has them."),
    ] = "consistency",
    name: options.Name = None,
    vocabulary: options.Vocabulary = None,
    name_model: options.NameModel = None,
    fail_on_difference: Annotated[
        bool,
        Option(
            "--fail-on-difference",
            help="Exit with 1 if the groups differ, or 4 if they could not be checked.",
        ),
    ] = False,
    min_effect: Annotated[
        float,
        Option(min=0, max=1, help="Fail only for a difference in prevalence this large, 0 to 1."),
    ] = 0.0,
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
    """Show what is unique to each group and common to all, and whether it is more than chance."""
    from sidelight.workflows.diff import compare

    check_out(out, csv, coco, force, cache)
    order: Any = common_order
    with _gate(fail_on_difference), progress_bars(can_sample=True) as progress:
        result = compare.diff(
            sources,
            by,
            control=control,
            batch=batch,
            sample=sample,
            unit=unit,
            cues=cues,
            detail=detail,
            backbone=backbone,
            ignore=ignore,
            exclude=exclude,
            path=path,
            objects=objects,
            pixel_range=pixel_range,
            bands=bands,
            method=method,
            common_order=order,
            name=name,
            vocabulary=vocabulary,
            name_model=name_model,
            reuse=True,
            seed=seed,
            jobs=jobs,
            device=device,
            cache=cache,
            cluster=cluster,
            progress=progress,
        )
    deliver(result, out, csv, coco, force, json)
    if fail_on_difference and result.differs(min_effect):
        raise typer.Exit(1)
    if fail_on_difference and result.unchecked:
        raise typer.Exit(4)


@app.command()
def match(
    result: Annotated[
        Path, Argument(metavar="RESULT", help="Folder that `diff` wrote, or a saved pattern.")
    ],
    sources: options.Sources,
    out: options.Out,
    by: options.By = None,
    unit: options.Unit = None,
    backbone: options.Backbone = None,
    exclude: options.Exclude = None,
    path: options.PathTemplate = None,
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
    """Look for a saved result's patterns in new images."""
    from sidelight.workflows.match import match as match_patterns

    check_out(out, csv, coco, force, cache, given=result)
    with progress_bars() as progress:
        matched = match_patterns(
            result,
            sources,
            by,
            unit=unit,
            backbone=backbone,
            exclude=exclude,
            path=path,
            seed=seed,
            jobs=jobs,
            device=device,
            cache=cache,
            cluster=cluster,
            progress=progress,
        )
    deliver(matched, out, csv, coco, force, json)


@contextmanager
def _gate(closed: bool) -> Iterator[None]:
    """At a gate, too few readable images or batches are unchecked data, and not bad usage."""
    try:
        yield
    except UncheckedError as error:
        if not closed:
            raise
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(4) from error
