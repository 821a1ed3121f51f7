"""Times every method through the function and the command, from a thumbnail to a whole photograph."""

import tempfile
import timeit
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import tifffile
from files import COMMAND, seconds_to_run
from speed import noisy
from tables import table

import unspeck

SHAPES = {"256×256": (256, 256), "3 MP": (1504, 2000), "24 MP": (4000, 6000)}
NOISES = {"auto": "both", "two-stage": "impulses", "sparse": "grain"}
KINDS = {
    f"{colour} {np.dtype(dtype)}": (channels, dtype)
    for (colour, channels), dtype in product((("Grey", 1), ("Colour", 3)), (np.uint8, np.float32))
}


def seconds(method: str, shape: tuple[int, int], channels: int, dtype: type) -> str:
    image = noisy(shape, channels, NOISES[method]).astype(dtype)
    unspeck.denoise(image[:128, :128], method=method)
    repeats = 3 if image.size < 1e6 else 1
    function = min(timeit.repeat(partial(unspeck.denoise, image, method=method), number=1, repeat=repeats))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "noisy.tif")
        tifffile.imwrite(path, image, photometric="rgb" if channels == 3 else "minisblack")
        command = seconds_to_run(COMMAND, "denoise", str(path), "--method", method)
    return f"{function:.3g}, {command:.3g}"


def interfaces() -> str:
    rows = (
        (f"`{method}`", size, *(seconds(method, shape, *kind) for kind in KINDS.values()))
        for method, (size, shape) in product(NOISES, SHAPES.items())
    )
    return table(("Method", "Size", *KINDS), rows)
