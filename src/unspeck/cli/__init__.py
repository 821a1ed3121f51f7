"""The `unspeck` command: parsing and messages only.

Commands import NumPy and the rest inside their functions, so that `--help` stays quick.
"""

import logging
import sys
import warnings
from typing import Annotated

import typer

from unspeck.cli import add_noise, compare, defects, denoise, inspect, train
from unspeck.cli.messages import complain
from unspeck.errors import UnspeckError

# Plain help needs no Rich, which takes longer to import than NumPy.
app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
app.command("denoise")(denoise.denoise)
app.command("inspect")(inspect.inspect)
app.command("add-noise")(add_noise.add_noise)
app.command("compare")(compare.compare)
app.command("defects")(defects.defects)
app.command("train")(train.train)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"unspeck {version('unspeck')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", is_eager=True, callback=_print_version, help="Show the version and exit."),
    ] = False,
) -> None:
    """Remove impulses, hot pixels and grain from images, with no tuning."""


def main() -> None:
    _silence_decoders()
    try:
        app(prog_name="unspeck")
    except UnspeckError as error:
        complain(str(error))
        sys.exit(2)


def _silence_decoders() -> None:
    """They remark on harmless oddities without naming the file; real damage is raised as an error."""
    for library in ("imagecodecs", "tifffile"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module=r"(astropy|PIL|tifffile)\b")
