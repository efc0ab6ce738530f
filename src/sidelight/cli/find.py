"""``sidelight find``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from sidelight.cli import options
from sidelight.cli.printing import check_out, deliver
from sidelight.cli.terminal import progress_bars
from sidelight.exceptions import InputError

if TYPE_CHECKING:
    from sidelight.results.pattern import Pattern

app = typer.Typer()


@app.command()
def find(
    sources: options.Sources,
    text: Annotated[
        list[str] | None, Option(metavar="PHRASE", help="What to look for. May be repeated.")
    ] = None,
    like: Annotated[str | None, Option(metavar="FILE", help="An example of it.")] = None,
    box: Annotated[
        str | None,
        Option(metavar="X0,Y0,X1,Y1", help="Where it is in the upright example, in pixels."),
    ] = None,
    saved: Annotated[
        Path | None,
        Option("--from", metavar="RESULT", help="A result or a saved pattern, to correct."),
    ] = None,
    pattern: Annotated[
        str | None, Option(metavar="ID", help="Which pattern of that result.")
    ] = None,
    right: Annotated[
        list[str] | None, Option(metavar="FILE", help="An image that has it. May be repeated.")
    ] = None,
    wrong: Annotated[
        list[str] | None, Option(metavar="FILE", help="An image that lacks it. May be repeated.")
    ] = None,
    top: Annotated[int | None, Option(metavar="RANK", help="End the list at this rank.")] = None,
    by: options.By = None,
    control: Annotated[
        list[str] | None, Option(metavar="KEY", help="Compare only images that share this key.")
    ] = None,
    unit: options.Unit = None,
    out: options.Out = Path("sidelight-found"),
    cues: options.Cues = None,
    detail: options.Detail = "normal",
    backbone: options.Backbone = None,
    text_model: Annotated[
        str | None, Option(metavar="NAME", help="Name or folder of the SigLIP model for --text.")
    ] = None,
    ignore: options.Ignore = None,
    exclude: options.Exclude = None,
    path: options.PathTemplate = None,
    objects: options.Objects = None,
    pixel_range: options.PixelRange = None,
    bands: options.Bands = None,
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
    """List the images that have something, by a phrase or an example, or correct a pattern."""
    from sidelight.workflows.find import search

    check_out(out, csv, coco, force, cache, given=saved)
    with progress_bars() as progress:
        result = search.find(
            sources,
            text,
            like=like,
            box=box,
            pattern=_saved_pattern(saved, pattern),
            right=right,
            wrong=wrong,
            top=top,
            by=by,
            control=control,
            unit=unit,
            cues=cues,
            detail=detail,
            backbone=backbone,
            text_model=text_model,
            ignore=ignore,
            exclude=exclude,
            path=path,
            objects=objects,
            pixel_range=pixel_range,
            bands=bands,
            seed=seed,
            jobs=jobs,
            device=device,
            cache=cache,
            cluster=cluster,
            progress=progress,
        )
    deliver(result, out, csv, coco, force, json)


def _saved_pattern(saved: Path | None, id: str | None) -> "Pattern | Path | None":
    from sidelight.results.result import load

    if saved is None and id is not None:
        raise InputError("--pattern is the id of a pattern in a result; give that with --from")
    if saved is None or saved.suffix == ".npz":
        return saved
    result = load(saved)
    if id is None and len(result.patterns) != 1:
        known = ", ".join(one.id for one in result.patterns[:10]) or "none"
        raise InputError(
            f"choose a pattern of {saved} with --pattern. The first ones are: {known}."
        )
    return result.patterns[0] if id is None else result.pattern(id)
