"""``sidelight demo``."""

from pathlib import Path
from typing import Annotated

import typer

from sidelight.cli import options
from sidelight.cli.terminal import print_json, progress_bars

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Folder for the images and the result.")
    ] = Path("sidelight-demo"),
    force: options.Force = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    cache: options.Cache = None,
    json: options.Json = False,
) -> None:
    """Draw two groups of landscapes with planted differences, and find them. No download."""
    from sidelight.cli.printing import print_result
    from sidelight.workflows.demo import planting as workflow

    with progress_bars() as progress:
        result = workflow.demo(out, seed, force=force, jobs=jobs, cache=cache, progress=progress)
    if json:
        print_json(result.summary())
        return
    typer.echo(f"Drew two groups of landscapes in {out / 'images'}. They differ in these ways:")
    for sentence in workflow.planted_sentences():
        typer.echo(f"  {sentence}")
    typer.echo("\nTold only which folder each image is in, `sidelight diff` finds:\n")
    print_result(result, out)
