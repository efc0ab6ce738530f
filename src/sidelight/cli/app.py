"""The ``sidelight`` program: its commands and its exit status."""

import sys
import traceback
from typing import Annotated

import typer

from sidelight import __version__
from sidelight.cli import compare, deciding, demo, find, indexing, surveying, training
from sidelight.cli.terminal import tolerate_any_encoding
from sidelight.exceptions import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (demo, compare, find, deciding, surveying, indexing, training):
    app.add_typer(module.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"sidelight {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """diff for image collections: what is unique to each group, and is it more than chance?"""


def main() -> None:
    """Run the program. A crash exits with 3, since 1 tells a pipeline that the groups differ."""
    tolerate_any_encoding()
    try:
        app(prog_name="sidelight")
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except Exception:
        traceback.print_exc()
        sys.exit(3)
