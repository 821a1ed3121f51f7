"""Arguments and options that several commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unspeck.errors import UnspeckError

if TYPE_CHECKING:
    from unspeck.files import Selection

_THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "TIFFFILE_NUM_THREADS",
    "ZARR_THREADING__MAX_WORKERS",
)

# readable=False: an unreadable file is that file's failure, not a usage error that stops the batch.
Inputs = Annotated[
    list[Path], typer.Argument(metavar="IN...", readable=False, help="Image files and folders.")
]
Output = Annotated[
    str | None,
    typer.Option(
        "--output", "-o", metavar="FILE|DIR", help="Where to write. Another suffix converts the format."
    ),
]
Recursive = Annotated[bool, typer.Option("--recursive", "-r", help="Go into subfolders, and mirror them.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist. Never an input.")]
SkipExisting = Annotated[bool, typer.Option("--skip-existing", help="Pass over files whose output exists.")]
Json = Annotated[bool, typer.Option("--json", help="Print one line of JSON for each result.")]
Dtype = Annotated[
    str | None,
    typer.Option(
        "--dtype", metavar="TYPE", help="Sample type of the output, in the same units, such as float32."
    ),
]
Bayer = Annotated[str | None, typer.Option(metavar="PATTERN", help="The image is a mosaic, such as RGGB.")]
Model = Annotated[Path | None, typer.Option(help="Model file or folder from 'unspeck train'.")]
Device = Annotated[
    str,
    typer.Option(metavar="NAME", help="cpu, cuda, cuda:N, or auto, which takes CUDA where it works."),
]
Threads = Annotated[
    int | None, typer.Option(metavar="N", help="Use at most this many cores. All of them by default.")
]
ChannelAxis = Annotated[
    str,
    typer.Option(
        metavar="AXIS", help="Axis of the channels where the file does not say: a number, none or auto."
    ),
]
Datasets = Annotated[
    list[str] | None,
    typer.Option(
        "--dataset",
        metavar="NAME",
        help="FITS extension, TIFF series, or HDF5 or Zarr array, by name or number. Repeatable.",
    ),
]


def cap_libraries(threads: int | None) -> None:
    """Call it before they load, which is when they size their thread pools."""
    if threads and threads > 0:
        os.environ.update(dict.fromkeys(_THREAD_SETTINGS, str(threads)))


def selection(datasets: list[str] | None, channel_axis: str) -> Selection:
    from unspeck.files import Selection

    names, axis = tuple(datasets or ()), channel_axis.strip().lower()
    if axis == "auto":
        return Selection(names)
    try:
        return Selection(names, None if axis == "none" else int(axis))
    except ValueError:
        raise UnspeckError(
            f"--channel-axis takes a whole number, none or auto, not {channel_axis!r}."
        ) from None


def parsed_values(text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        return tuple(float(part) for part in text.replace("/", ",").split(","))
    except ValueError:
        raise UnspeckError(f"--values takes numbers such as 16,239, not {text!r}.") from None
