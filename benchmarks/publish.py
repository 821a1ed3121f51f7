"""Runs the benchmarks, and writes their results into docs/benchmarks.md: `make bench`."""

import argparse
import os
import platform
import re
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import figures
import files
import interfaces
import low_light
import quality
import scans
import speed
import stars
import torch

DOCS = Path(__file__).resolve().parents[1] / "docs"


def hardware() -> str:
    name, vectors = torch.cpu.get_capabilities()["cpu_name"], torch.backends.cpu.get_cpu_capability()
    machine = (
        f"{os.cpu_count()} cores of an {platform.machine()} {name} with {vectors}, under {platform.system()}"
    )
    return f"Measured on {machine}, with ONNX Runtime {version('onnxruntime')}."


def parts(data: Path) -> dict[str, Callable[[], str]]:
    """Each replaces the text between the page's two comments of its name."""
    return {
        "hardware": hardware,
        "synthetic": partial(quality.synthetic, data),
        "low-light": partial(low_light.low_light, data),
        "real": partial(quality.real, data),
        "blobs": partial(quality.blobs, data),
        "stars": stars.stars,
        "scans": partial(scans.scans, data),
        "clean": partial(quality.clean, data),
        "estimates": partial(quality.estimates, data),
        "speed": speed.speed,
        "plot": partial(figures.quality_against_speed, data, DOCS / "images/quality-speed.png"),
        "crops": partial(figures.crops, DOCS / "images/crops.png"),
        "files": files.files,
        "interfaces": interfaces.interfaces,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds test/ and real/")
    parser.add_argument("--only", nargs="+", choices=parts(Path()), help="the other parts stay as they are")
    arguments = parser.parse_args()
    if not (arguments.data / "test").is_dir():
        parser.error(f"{arguments.data} holds no folder test/; docs/benchmarks.md lists the data sets.")
    page = DOCS / "benchmarks.md"
    for name, make in parts(arguments.data).items():
        if name in (arguments.only or [name]):
            print(text := make(), end="\n\n", flush=True)
            before, _, after = re.split(f"<!-- /?{name} -->", page.read_text("utf-8"))
            page.write_text(f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->{after}", "utf-8")


if __name__ == "__main__":
    main()
