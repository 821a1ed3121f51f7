"""Generated scenes, for what photographs lack: stripes, text, line art, flat colour, stars and fibres.

Each is (3, SIZE, SIZE) in 0-255.
"""

import string
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage, special

from unspeck.noise.simulate import Planes

SIZE = 128
Scene = Callable[[Generator], Planes]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def gratings(rng: Generator) -> Planes:
    """Patches of bent stripes and weaves, as on cloth."""
    rows, columns = np.mgrid[:SIZE, :SIZE]
    scene = np.zeros((3, SIZE, SIZE))
    for layer in range(3):
        angle, period = rng.uniform(0, np.pi), log_uniform(rng, 2.3, 12)
        wave = np.zeros((SIZE, SIZE))
        for turn in (0, np.pi / 2)[: rng.choice([1, 1, 2])]:
            along = rows * np.sin(angle + turn) + columns * np.cos(angle + turn)
            wave += np.sin(2 * np.pi * (along + rng.uniform(0, 5) * _smooth_field(rng, 4)) / period)
        wave = np.tanh(wave * rng.uniform(0.3, 2)) * rng.uniform(10, 70) * (1 + 0.3 * _smooth_field(rng, 5))
        cloth = rng.uniform(70, 180) + rng.normal(0, 20, (3, 1, 1)) + 20 * _smooth_field(rng, 5) + wave
        cover = np.clip(20 * _smooth_field(rng, 3), 0, 1) if layer else 1
        scene += cover * (cloth - scene)
    return np.clip(scene + rng.normal(0, rng.uniform(0, 2), (SIZE, SIZE)), 0, 255)


def text(rng: Generator) -> Planes:
    paper, ink = ((255,) * 3, (0,) * 3) if rng.random() < 0.4 else (_colour(rng), _colour(rng))
    page = Image.new("RGB", (SIZE, SIZE), paper)
    draw = ImageDraw.Draw(page)
    draw.fontmode = str(rng.choice(["1", "L", "L"]))
    size = int(log_uniform(rng, 9, 40))
    font = ImageFont.load_default(size)
    for top in range(0, SIZE, int(size * rng.uniform(1.1, 1.8))):
        line = "".join(rng.choice(list(string.ascii_letters + string.digits + "....,,:;ii-       "), 30))
        draw.text((-rng.uniform(0, 8), top), line, ink, font)
    return _blurred_sometimes(page, rng)


def line_art(rng: Generator) -> Planes:
    """Flat shapes and thin lines, with hard or smoothed edges."""
    size = SIZE * int(rng.choice([1, 1, 3]))
    page = Image.new("RGB", (size, size), _colour(rng))
    draw = ImageDraw.Draw(page)
    for _ in range(rng.integers(4, 30)):
        box = np.sort(rng.uniform(-10, size + 10, (2, 2)), axis=0).ravel().tolist()
        fill = _colour(rng) if rng.random() < 0.6 else None
        if rng.random() < 0.4:
            draw.line(rng.uniform(0, size, 4).tolist(), _colour(rng), int(rng.integers(1, 4)))
        else:
            (draw.rectangle, draw.ellipse)[rng.integers(2)](box, fill, _colour(rng))
    return _blurred_sometimes(page.reduce(size // SIZE), rng)


def point_sources(peaks: np.ndarray, fwhm: float, size: int, rng: Generator) -> Planes:
    """Gaussians at random places, given their peaks as (3, count)."""
    places = rng.uniform(0, size, (2, len(peaks[0])))
    down, across = (_profiles(each, fwhm * rng.uniform(1, 1.15), size) for each in places)
    return (peaks[..., None] * down).transpose(0, 2, 1) @ across


def _profiles(centres: np.ndarray, fwhm: float, size: int) -> np.ndarray:
    width = fwhm / 2.355
    edges = special.ndtr((np.arange(size + 1) - centres[:, None]) / np.sqrt(width**2 - 1 / 12))
    return np.diff(edges) * width * np.sqrt(2 * np.pi)


def stars(rng: Generator) -> Planes:
    """Stars or fluorescent puncta on a faint sky, sometimes with spectral lines."""
    fwhm, count = log_uniform(rng, 1.75, 5), int(log_uniform(rng, 15, 250))
    peaks = np.exp(rng.uniform(np.log(0.3), np.log(240), count)) * rng.uniform(0.7, 1, (3, count))
    if rng.random() < 0.15:  # each stained with one dye
        peaks *= np.eye(3)[:, rng.integers(3, size=count)]
    scene = point_sources(peaks, fwhm, SIZE, rng)
    if rng.random() < 0.15:  # saturated cores
        scene = np.minimum(scene * log_uniform(rng, 1, 10), 240)
    if rng.random() < 0.25:
        scene += rng.lognormal(2.5, 1.2, 10) @ _profiles(rng.uniform(0, SIZE, 10), fwhm, SIZE)
    return scene + log_uniform(rng, 0.5, 30) * np.exp(rng.uniform(0, 0.3) * _smooth_field(rng, 4))


def fibres(rng: Generator) -> Planes:
    """Filaments and cell bodies, as under a fluorescence microscope."""
    size = 2 * SIZE
    scene = np.zeros((3, size, size))
    length = int(rng.choice([200, 200, 16]))  # the short ones are organelles
    for _ in range(rng.integers(3, 40) * int((200 / length) ** 0.8)):
        heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, rng.uniform(0.01, 0.15), length))
        path = np.cumsum([np.sin(heading), np.cos(heading)], axis=1) + rng.uniform(0, size, (2, 1))
        row, column = path.astype(int) % size
        scene[:, row, column] += rng.uniform(0.1, 1, (3, 1))
    bodies = np.clip(3 * _smooth_field(rng, 8, size) - 1, 0, 1) * np.exp(0.3 * _smooth_field(rng, 40, size))
    width = rng.uniform(1.6, 3.5)
    scene = ndimage.gaussian_filter(scene + rng.uniform(0, 0.15) * bodies, (0, width, width))[:, ::2, ::2]
    return scene * rng.uniform(60, 240) / scene.max() + rng.uniform(0, 15)


def plates(rng: Generator) -> Planes:
    """Bright shapes with hard edges, as on a test chart or a depth map. A corner is no end of a track."""
    fineness = int(rng.choice([1, 1, 4]))
    page = Image.new("L", (SIZE * fineness,) * 2)
    draw, brightest = ImageDraw.Draw(page), log_uniform(rng, 15, 230)
    for _ in range(rng.integers(6, 22)):
        circle = (*rng.uniform(0, page.width, 2), fineness * log_uniform(rng, 5, 30))
        turn = rng.uniform(0, 90) if rng.random() < 0.5 else rng.choice([0, 45])
        sides, tone = int(rng.choice([3, 3, 4, 4, 4, 6, 24])), int(rng.integers(80, 256))
        draw.regular_polygon(circle, sides, float(turn), tone)
    shapes = np.asarray(page.reduce(fineness)) * (brightest / 255)
    return shapes * rng.uniform(0.7, 1, (3, 1, 1)) + 0.1 * flat_field(rng)


def flat_field(rng: Generator) -> Planes:
    return rng.uniform(5, 200, (3, 1, 1)) * np.exp(log_uniform(rng, 0.002, 0.1) * _smooth_field(rng, 3))


GRAPHICS: tuple[Scene, ...] = (gratings, gratings, text, line_art)
SCIENCE: tuple[Scene, ...] = (stars, stars, stars, fibres, fibres, plates, flat_field)


def _smooth_field(rng: Generator, knots: int, size: int = SIZE) -> np.ndarray:
    coarse = Image.fromarray(rng.standard_normal((knots, knots), np.float32))
    return np.asarray(coarse.resize((size, size), Image.Resampling.BICUBIC))


def _colour(rng: Generator) -> tuple[int, ...]:
    saturated = rng.random() < 0.35
    return tuple((rng.choice([0, 255], 3) if saturated else rng.integers(0, 256, 3)).tolist())


def _blurred_sometimes(page: Image.Image, rng: Generator) -> Planes:
    scene = np.asarray(page, np.float32).transpose(2, 0, 1)
    width = rng.uniform(0.4, 0.9) if rng.random() < 0.3 else 0
    return ndimage.gaussian_filter(scene, (0, width, width))
