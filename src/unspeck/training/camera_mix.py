"""The pictures that the two camera networks train on. Everything here is in 0-255."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage

from unspeck.noise.profile import Grain
from unspeck.noise.simulate import Noise, Planes, add_impulses
from unspeck.training.camera import expose
from unspeck.training.grains import neighbour_correlation, with_grain
from unspeck.training.mix import holes
from unspeck.training.pictures import LUMA, Pictures
from unspeck.training.scenes import log_uniform, point_sources


class CameraSample(NamedTuple):
    """One crop as arrays, or a batch of them as tensors."""

    clean: Any
    noisy: Any
    bad: Any  # impulses and holes that came after the camera, and so are sharp
    sigma: Any  # of the camera's grain; 0 if the grain is of another kind
    correlation: Any
    grain: Any  # Grain.vector() for each channel, with the errors of a blind estimate
    has_blobs: Any  # of the frame, though this crop may hold none
    blob_heights: Any
    typical_error: Any


@dataclass(frozen=True)
class CameraMix:
    """The chance of each kind of noise."""

    grain: float
    blobs: float
    other_grain: float = 0.0  # where there is neither of those
    science: float = 0.03
    puncta: float = 0.15  # which look much like blobs, and must stay

    def draw(self, pictures: Pictures, channels: int, size: int, rng: Generator) -> CameraSample:
        grainy = rng.random() < self.grain
        has_blobs = rng.random() < (self.blobs / 3 if grainy else self.blobs)
        crop = pictures.crop(rng, channels, size, 0.05, self.science)
        clean = np.clip(crop.pixels, 0, 255)
        if not crop.scientific:
            clean = _as_framed(clean, rng.random() < (0.85 if grainy else 0.3), rng)
        if rng.random() < self.puncta:
            clean = _with_puncta(clean, rng)
        if rng.random() < 0.2:
            clean = np.tensordot(LUMA, clean, 1)[None]

        if not (grainy or has_blobs) and rng.random() < self.other_grain + 0.5 * crop.scientific:
            kind, faint = str(rng.choice(["white", "shot"])), rng.random() < 0.5
            noisy, sigma, blobs = (
                np.clip(np.rint(with_grain(clean, kind, faint, rng)[0]), 0, 255),
                0.0,
                0 * clean,
            )
        else:
            noisy, sigma, blobs = expose(clean, grainy, has_blobs, rng)
        correlation = neighbour_correlation(noisy - clean - blobs)
        bad = holes(clean.shape, rng) if rng.random() < 0.04 else np.zeros(clean.shape, bool)
        if not has_blobs and rng.random() < (0.12 if grainy else 0.3):
            values = (0.0, 255.0) if rng.random() < 0.4 else None
            impulses = Noise(density=log_uniform(rng, 1e-3, 0.04 if grainy else 0.4), values=values)
            noisy, hit = add_impulses(noisy, impulses, rng, (0, 255), True)
            bad |= hit

        told = Grain((sigma * rng.lognormal(0, 0.22)) ** 2, low=0, high=255)
        fields = (
            *(np.broadcast_to(each, (3, size, size)) for each in (clean, noisy, bad)),
            sigma,
            correlation,
            [told.vector()] * 3,
            has_blobs,
            np.abs(blobs).max(0, keepdims=True),
            2 + 1.2 * sigma + np.mean(blobs**2) ** 0.5,
        )
        return CameraSample(*(np.array(field, np.float32) for field in fields))


def _with_puncta(clean: Planes, rng: Generator) -> Planes:
    """White, tinted or stained with one dye each, and often on a dark ground."""
    size, count = clean.shape[-1], int(log_uniform(rng, 2, 40))
    colours = [
        np.ones((3, count)),
        rng.uniform(0.3, 1, (3, count)),
        np.eye(3)[:, rng.integers(3, size=count)],
    ]
    peaks = colours[rng.choice(3, p=[0.25, 0.15, 0.6])] * rng.uniform(20, 260, count)
    light = point_sources(peaks, log_uniform(rng, 1.9, 3.6), size, rng)
    ground = clean if rng.random() < 0.4 else clean * log_uniform(rng, 0.005, 0.3) + rng.uniform(0, 30)
    return np.minimum(ground + light, 255).astype(np.float32)


def _as_framed(clean: Planes, soft: bool, rng: Generator) -> Planes:
    """At its full size a camera's picture is softer than a published one, and a noisy one is often dark."""
    if soft:
        size = clean.shape[-1]
        side = size / rng.uniform(1.1, 2.8)
        planes = (Image.fromarray(plane) for plane in clean)
        enlarged = [
            each.resize((size, size), Image.Resampling.BICUBIC, (0, 0, side, side)) for each in planes
        ]
        clean = np.array(enlarged, np.float32)
        clean = ndimage.gaussian_filter(clean, (0, *[rng.uniform(0, 1)] * 2))
        # Demosaicing blurs colour. A network that never saw that would sharpen it, and its grain too.
        luma = np.tensordot(LUMA, clean, 1)
        clean = luma + ndimage.gaussian_filter(clean - luma, (0, *[rng.uniform(0.8, 2.5)] * 2))
    return np.clip(clean, 0, 255) * np.float32(rng.uniform(0.15, 1) if rng.random() < 0.35 else 1)
