"""Black-and-white pages with specks."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from unspeck.noise.simulate import Planes
from unspeck.noise.specks import RATE_FLOOR
from unspeck.training.pictures import Pictures
from unspeck.training.scenes import SIZE, log_uniform

FONT_FILES = ("DejaVuS*.ttf", "STIXGeneral*.ttf", "cm[bst][1sit]*.ttf", "cmr10.ttf")  # among Matplotlib's
SYMBOL_FONTS = ("Display", "cmsy")
LETTERS = "eeeeettttaaaooooiiiinnnnssshhrrrddllccuummwwffggyyppbbvkjxqz" + " " * 12 + "..,,"
RARE_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.:;!?'-()%/=&*"


class PageSample(NamedTuple):
    """One crop as arrays, or a batch of them as tensors."""

    light: Any
    bad: Any
    rates: Any  # the chances that a dark pixel looks light and a light one dark, as measured


@dataclass(frozen=True)
class PageMix:
    """The chances of what a crop shows in place of print."""

    cut: float  # a picture, cut at one level
    dotted: float  # a picture in dots
    drawn: float  # rules, hatching and codes

    def draw(self, pictures: Pictures, channels: int, size: int, rng: Generator) -> PageSample:
        kind = rng.random()
        if kind < self.cut + self.dotted:
            picture = pictures.crop(rng, 1, size, graphics=0.4, science=0.1).pixels[0]
            light = _cut(picture, rng) if kind < self.cut else _dotted(picture, rng)
        else:
            make = drawing_scene if kind > 1 - self.drawn else print_scene
            light = _scanned(pictures.scene(make, size, rng)[0], rng)
            light = np.rot90(light, rng.choice(4, p=[0.85, 0.05, 0.05, 0.05]))
        light = light ^ (rng.random() < 0.15)

        rates = np.full(2, log_uniform(rng, 5e-4, 0.25) if rng.random() < 0.5 else rng.uniform(0.005, 0.06))
        if rng.random() < 0.3:
            rates[rng.integers(2)] *= rng.choice([0, rng.random()])
        bad = rng.random(light.shape) < rates[light.astype(int)]
        measured = rates * rng.lognormal(0, 0.15, 2) + RATE_FLOOR
        fields = (light ^ bad)[None], bad[None], measured
        return PageSample(*(np.asarray(field, np.float32) for field in fields))


def print_scene(rng: Generator) -> Planes:
    """Lines of print, either as a screen sets them or as a scanner's optics pass them on."""
    height, fine = int(log_uniform(rng, 11, 64)), int(rng.choice([1, 3, 3, 3]))
    font = ImageFont.truetype(_fonts()[rng.integers(len(_fonts()))], height * fine)
    page = Image.new("L", (SIZE * fine, SIZE * fine), 255)
    draw = ImageDraw.Draw(page)
    draw.fontmode = "1" if fine == 1 else "L"
    for top in range(-int(rng.integers(height)), SIZE, int(height * rng.uniform(1.05, 1.6))):
        letters = rng.choice([LETTERS, LETTERS + RARE_LETTERS, RARE_LETTERS, ".. "], p=[0.6, 0.3, 0.06, 0.04])
        line = "".join(rng.choice(list(letters), 4 * SIZE // height))
        draw.text((-rng.uniform(0, height * fine), top * fine), line, 0, font)
    if fine == 1:
        return np.asarray(page, np.float32)[None]
    page = page.rotate(rng.normal(0, 0.7), Image.Resampling.BILINEAR, fillcolor=255).reduce(fine)
    return ndimage.gaussian_filter(np.asarray(page, np.float32), rng.uniform(0.2, 0.4 + height / 35))[None]


def drawing_scene(rng: Generator) -> Planes:
    """Boxes of hatching, of broken lines and of a code's squares, among thin outlines."""
    rows, columns = np.indices((SIZE, SIZE))
    directions = (rows, columns), (columns, rows), (rows + columns, rows), (rows - columns, rows)
    page = Image.new("1", (SIZE, SIZE), 1)
    draw = ImageDraw.Draw(page)
    draw.ink = 0
    for _ in range(rng.integers(1, 6)):
        across, along = directions[rng.integers(4)]
        period, dash, module = rng.integers(3, 30), rng.integers(2, 12), rng.integers(1, 6)
        lines = across % period < rng.choice([1, 1, 2])
        dashes = lines & (along % dash < rng.integers(1, dash))
        code = (rng.random((SIZE, SIZE)) < 0.5)[rows // module, columns // module]
        box = _box(rng)
        page.paste(Image.fromarray(~(lines, dashes, code)[rng.integers(3)]).crop(box), box)
        (draw.line, draw.rectangle, draw.ellipse)[rng.integers(3)](_box(rng), width=int(rng.integers(1, 3)))
    grey = np.asarray(page.convert("L"), np.float32)
    return ndimage.gaussian_filter(grey, rng.choice([0, rng.uniform(0.3, 0.7)]))[None]


def _box(rng: Generator) -> tuple[int, int, int, int]:
    (left, right), (top, bottom) = np.sort(rng.integers(-30, SIZE + 30, (2, 2))).tolist()
    return left, top, right, bottom


@cache
def _fonts() -> list[Path]:
    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    paths = sorted(path for pattern in FONT_FILES for path in folder.glob(pattern))
    return [path for path in paths if not any(part in path.name for part in SYMBOL_FONTS)]


def _scanned(grey: Planes, rng: Generator) -> NDArray[np.bool_]:
    """The paper's and the scanner's grain leave the edges ragged."""
    grain = ndimage.gaussian_filter(rng.standard_normal(grey.shape), rng.uniform(0.3, 1.2))
    return grey + grain * (22 * rng.random() ** 1.5 / grain.std()) > rng.uniform(110, 185)


def _cut(picture: Planes, rng: Generator) -> NDArray[np.bool_]:
    blurred = ndimage.gaussian_filter(picture, rng.choice([0, rng.uniform(0.4, 2)]))
    return blurred > np.quantile(blurred, rng.uniform(0.1, 0.9))


def _dotted(picture: Planes, rng: Generator) -> NDArray[np.bool_]:
    """Dithered, or printed through a halftone screen and scanned."""
    if rng.random() < 0.4:
        return np.asarray(Image.fromarray(picture.clip(0, 255).astype(np.uint8)).convert("1"))
    rows, columns = np.indices(picture.shape) * (2 * np.pi / log_uniform(rng, 2.5, 9))
    angle = rng.choice([0, np.pi / 4, rng.uniform(0, np.pi)])
    screen = sum(np.cos(rows * np.sin(each) + columns * np.cos(each)) for each in (angle, angle + np.pi / 2))
    return _scanned(picture + rng.uniform(15, 70) * screen, rng)
