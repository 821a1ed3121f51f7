"""Times the command's start-up, a folder of PNGs against the same images in memory, and inspect.

python benchmarks/files.py [--count 200] [--side 1000] [--colour] [--repeats 15] [--megapixels 24]
"""

import argparse
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

import unspeck
from unspeck import io
from unspeck.files import Clean, inspect_file

COMMAND = str(Path(sysconfig.get_path("scripts")) / "unspeck")


def seconds_to_run(*command: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def time_start_up(repeats: int) -> None:
    """The two commands take turns, so that a change in the machine's load touches both."""
    pairs = [
        (seconds_to_run(COMMAND, "--help"), seconds_to_run(sys.executable, "-c", "import numpy"))
        for _ in range(repeats)
    ]
    help_time, numpy_time = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"unspeck --help  {help_time * 1000:.0f} ms")
    print(f"import numpy    {numpy_time * 1000:.0f} ms")
    print(f"ratio           {help_time / numpy_time:.2f} (goal: at most 2)")


def noisy_photographs(count: int, side: int, colour: bool) -> list[np.ndarray]:
    clean = np.asarray(
        Image.fromarray(data.astronaut()).convert("RGB" if colour else "L").resize((side, side))
    )
    return [
        unspeck.add_noise(clean, sigma=15, density=0.05, values=(0, 255), seed=seed) for seed in range(count)
    ]


def time_folder(count: int, side: int, colour: bool) -> None:
    """The folder's time is the whole command's, start-up included; the models are loaded for the other."""
    images = noisy_photographs(count, side, colour)
    unspeck.denoise(images[0])
    start = time.perf_counter()
    for image in images:
        unspeck.denoise(image)
    in_memory = time.perf_counter() - start
    with tempfile.TemporaryDirectory() as scratch:
        for index, image in enumerate(images):
            Image.fromarray(image).save(Path(scratch, f"{index:05}.png"))
        from_files = seconds_to_run(COMMAND, "denoise", scratch, "-o", str(Path(scratch, "out")))
    megapixels = count * side**2 / 1e6
    print(f"{count} {'colour' if colour else 'grey'} images of {side}×{side}")
    print(f"in memory       {megapixels / in_memory:.2f} MP/s")
    print(f"folder of PNGs  {megapixels / from_files:.2f} MP/s")
    print(f"share           {in_memory / from_files:.0%} (goal: at least 75%)")


def warm_seconds(work: Callable[[], object]) -> float:
    work()
    return statistics.median(timeit.repeat(work, number=1, repeat=3))


def time_inspect(megapixels: float, colour: bool) -> None:
    """Against decoding the same file and denoising a twelfth as many pixels: 2 MP for 24."""
    (large,), (small,) = (
        noisy_photographs(1, round((size * 1e6) ** 0.5), colour) for size in (megapixels, megapixels / 12)
    )
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "large.png")
        Image.fromarray(large).save(path, compress_level=1)
        if error := inspect_file(path, Clean()).error:
            raise SystemExit(error)
        inspecting = warm_seconds(lambda: inspect_file(path, Clean()))
        decoding = warm_seconds(lambda: io.read(path))
    denoising = warm_seconds(lambda: unspeck.denoise(small))
    print(f"inspect         {inspecting:.2f} s for {megapixels:g} MP")
    print(f"decode          {decoding:.2f} s")
    print(f"denoise         {denoising:.2f} s for {megapixels / 12:g} MP")
    print(f"ratio           {inspecting / (decoding + denoising):.2f} (goal: at most 1)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=200, help="images in the folder")
    parser.add_argument("--side", type=int, default=1000, help="their width and height")
    parser.add_argument("--colour", action="store_true", help="RGB instead of grey")
    parser.add_argument("--repeats", type=int, default=15, help="runs of each start-up timing")
    parser.add_argument("--megapixels", type=float, default=24, help="of the image to inspect")
    arguments = parser.parse_args()
    time_start_up(arguments.repeats)
    time_folder(arguments.count, arguments.side, arguments.colour)
    time_inspect(arguments.megapixels, arguments.colour)


if __name__ == "__main__":
    main()
