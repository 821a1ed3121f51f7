"""`unspeck compare`."""

import json
import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unspeck.cli import options
from unspeck.cli.messages import say


def compare(
    reference: Annotated[Path, Argument(metavar="REFERENCE", help="The clean image.")],
    image: Annotated[Path, Argument(metavar="IMAGE", help="The image to score.")],
    data_range: Annotated[
        float | None,
        Option(help="The peak value. By default the reference's full depth up to 16 bits, else its span."),
    ] = None,
    channel_axis: options.ChannelAxis = "auto",
    datasets: options.Datasets = None,
    as_json: options.Json = False,
) -> None:
    """Print PSNR and SSIM of an image against a reference."""
    from unspeck.files import compare_files

    score = compare_files(
        reference, image, data_range=data_range, selection=options.selection(datasets, channel_axis)
    )
    if as_json:
        psnr = score.psnr if math.isfinite(score.psnr) else None  # JSON has no infinity
        print(json.dumps({"psnr": psnr, "ssim": score.ssim, "data_range": score.data_range}))
    else:
        say(f"PSNR {score.psnr:.2f} dB")
        say("SSIM undefined: the images are too small" if score.ssim is None else f"SSIM {score.ssim:.4f}")
