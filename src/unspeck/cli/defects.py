"""`unspeck defects`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unspeck.cli import options
from unspeck.cli.messages import say


def defects(
    frames: Annotated[
        list[Path], Argument(metavar="FRAMES...", help="Dark frames or any stack: files and folders.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="MAP", help="The image to write.")],
    polarity: Annotated[str, Option(metavar="both|bright|dark", help="Which defects to map.")] = "both",
    bayer: options.Bayer = None,
    model: options.Model = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    channel_axis: options.ChannelAxis = "auto",
    datasets: options.Datasets = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Map the pixels that are bad throughout a stack, for `denoise --mask`."""
    options.cap_libraries(threads)
    from unspeck.files.defect_maps import make_defect_map

    selection = options.selection(datasets, channel_axis)
    found = make_defect_map(
        frames,
        output,
        selection,
        overwrite,
        polarity=polarity,
        bayer=bayer,
        model=model,
        device=device,
        threads=threads,
    )
    say(f"{output}: {found.sum():,} defects in {found.size:,} pixels ({found.mean():.3%}).")
