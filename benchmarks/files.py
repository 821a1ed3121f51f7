"""Times the command's start-up, a folder of PNGs against the same images in memory, and inspect."""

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
from tables import judged, table

import unspeck
from unspeck import io
from unspeck.files import Clean, inspect_file

COMMAND = str(Path(sysconfig.get_path("scripts")) / "unspeck")
FOLDER_SIZE = 30

Row = tuple[str, str, str, str]


def seconds_to_run(*command: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def start_up() -> Row:
    """The two commands take turns, so that a change in the machine's load touches both."""
    pairs = [
        (seconds_to_run(COMMAND, "--help"), seconds_to_run(sys.executable, "-c", "import numpy"))
        for _ in range(9)
    ]
    own, numpy = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
    measured = judged(f"{own:.0f} ms", own <= 2 * numpy)
    return "`unspeck --help`", measured, f"Importing NumPy, {numpy:.0f} ms", "At most twice that"


def noisy_photograph(megapixels: float, seed: int = 0) -> np.ndarray:
    side = round((megapixels * 1e6) ** 0.5)
    clean = np.asarray(Image.fromarray(data.astronaut()).convert("L").resize((side, side)))
    return unspeck.add_noise(clean, sigma=15, density=0.05, values=(0, 255), seed=seed)


def folder() -> Row:
    """The folder's time is the whole command's, start-up included; the models are loaded for the other."""
    images = [noisy_photograph(1, seed) for seed in range(FOLDER_SIZE)]
    unspeck.denoise(images[0])
    in_memory = FOLDER_SIZE / timeit.timeit(lambda: list(map(unspeck.denoise, images)), number=1)
    with tempfile.TemporaryDirectory() as scratch:
        for index, image in enumerate(images):
            Image.fromarray(image).save(Path(scratch, f"{index:05}.png"))
        rate = FOLDER_SIZE / seconds_to_run(COMMAND, "denoise", scratch, "-o", str(Path(scratch, "out")))
    measured, beside = (
        judged(f"{rate:.2f} MP/s", rate >= 0.75 * in_memory),
        f"In memory, {in_memory:.2f} MP/s",
    )
    return f"A folder of {FOLDER_SIZE} grey 1 MP PNGs", measured, beside, "75% of that"


def warm_seconds(work: Callable[[], object]) -> float:
    work()
    return statistics.median(timeit.repeat(work, number=1, repeat=3))


def inspecting() -> Row:
    small = noisy_photograph(2)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "large.png")
        Image.fromarray(noisy_photograph(24)).save(path, compress_level=1)
        if error := inspect_file(path, Clean()).error:
            raise SystemExit(error)
        own = warm_seconds(lambda: inspect_file(path, Clean()))
        beside = warm_seconds(lambda: (io.read(path), unspeck.denoise(small)))
    measured = judged(f"{own:.2f} s", own <= beside)
    return "`inspect` on 24 MP", measured, f"Decoding it and denoising 2 MP, {beside:.2f} s", "No longer"


def files() -> str:
    return table(("", "Measured", "Beside", "Goal"), (start_up(), folder(), inspecting()))
