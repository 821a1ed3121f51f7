"""Times the command's start-up, and a folder of PNGs against the same images in memory.

python benchmarks/files.py [--count 200] [--side 1000] [--colour] [--repeats 15]
"""

import argparse
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

import unspeck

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=200, help="images in the folder")
    parser.add_argument("--side", type=int, default=1000, help="their width and height")
    parser.add_argument("--colour", action="store_true", help="RGB instead of grey")
    parser.add_argument("--repeats", type=int, default=15, help="runs of each start-up timing")
    arguments = parser.parse_args()
    time_start_up(arguments.repeats)
    time_folder(arguments.count, arguments.side, arguments.colour)


if __name__ == "__main__":
    main()
