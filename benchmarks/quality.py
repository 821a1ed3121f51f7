"""Scores the default method, blind, on synthetic noise, real noise and clean images."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from skimage.metrics import structural_similarity
from tables import judged, table

import unspeck

Pairs = Iterator[tuple[NDArray, NDArray]]
"""Images in 0-255, each with its reference."""


@dataclass(frozen=True)
class Row:
    images: str
    goal: float
    noise: dict[str, Any]
    peers: dict[str, float]

    @property
    def label(self) -> tuple[str, str]:
        return f"`{', '.join(f'{name}={value}' for name, value in self.noise.items())}`", self.images


def told_sigma(bm3d: float, ffdnet: float, drunet: float) -> dict[str, float]:
    return {"BM3D": bm3d, "FFDNet": ffdnet, "DRUNet": drunet}


FIXED, EXTREME = {"values": (16, 239)}, {"values": (0, 255)}
GREY_SIGMA_25 = Row("bsd68", 29.2, {"sigma": 25}, told_sigma(28.57, 29.19, 29.48))
ROWS = (
    Row(
        "set12",
        40.1,
        {"density": 0.2, **FIXED},
        {"two-stage paper (its own image)": 39.07, "biharmonic given the mask": 37.07},
    ),
    Row("set12", 39.0, {"density": 0.2, **FIXED, "jitter": 8}, {"best median": 27.23}),
    Row("set12", 33.8, {"density": 0.5, **FIXED}, {"biharmonic given the mask": 31.13}),
    Row("bsd68", 30.7, {"density": 0.588, **EXTREME}, {"SaltNet": 30.68}),
    Row("bsd68", 24.9, {"density": 0.902, **EXTREME}, {"SaltNet": 24.85}),
    Row("cbsd68", 43.0, {"density": 0.2, **FIXED}, {}),
    Row("set12", 34.5, {"density": 0.2}, {"best median": 27.86}),
    Row("set12", 30.3, {"density": 0.4}, {"best median": 24.15}),
    Row("set12", 31.6, {"density": 0.2, **FIXED, "sigma": 15}, {"median, then BM3D": 26.88}),
    Row("bsd68", 31.65, {"sigma": 15}, told_sigma(31.08, 31.63, 31.91)),
    GREY_SIGMA_25,
    Row("bsd68", 26.3, {"sigma": 50}, told_sigma(25.60, 26.29, 26.59)),
    Row("cbsd68", 31.25, {"sigma": 25}, told_sigma(30.71, 31.21, 31.69)),
)
SCORES = ("PSNR", "SSIM", "Goal", "Quoted peers; those ahead of unspeck in bold")


def read(path: Path) -> NDArray:
    image = Image.open(path)
    return np.asarray(image.convert("RGB") if image.mode in ("P", "RGBA") else image)


def read_set(data: Path, name: str) -> list[NDArray]:
    return [read(path) for path in sorted((data / "test" / name).iterdir())]


def psnr(result: NDArray, reference: NDArray) -> float:
    error = np.mean((np.clip(result, 0, 255).astype(float) - reference) ** 2)
    return float(10 * np.log10(255**2 / error)) if error else np.inf


def ssim(result: NDArray, reference: NDArray) -> float:
    pair = np.clip(result, 0, 255).astype(np.float32), reference.astype(np.float32)
    return float(structural_similarity(*pair, data_range=255, channel_axis=-1 if result.ndim == 3 else None))


def mean_psnr(pairs: Pairs, denoise: Callable[[NDArray], NDArray] = np.asarray) -> float:
    return float(np.mean([psnr(denoise(noisy), clean) for noisy, clean in pairs]))


def spoilt(data: Path, row: Row) -> Pairs:
    for seed, clean in enumerate(read_set(data, row.images)):
        start = clean if "density" in row.noise else clean.astype(np.float32)
        yield unspeck.add_noise(start, seed=seed, **row.noise), clean


def paired(folder: Path, noisy: str, clean: str) -> Pairs:
    for path in sorted(folder.rglob(f"*{noisy}*.*")):
        yield read(path), read(path.with_name(path.name.replace(noisy, clean)))


def under_dark_frame(data: Path) -> Pairs:
    dark = tifffile.imread(data / "real/neutron/dc.tif").astype(float)
    for clean in read_set(data, "set12"):
        defects = dark[: clean.shape[0], : clean.shape[1]] - np.median(dark)
        yield np.clip(clean * 16.0 + 100 + defects, 0, 65535).astype(np.uint16), clean


def scores(results: Pairs, goal: float, peers: dict[str, float]) -> tuple[object, ...]:
    peak, structure = np.mean([(psnr(*pair), ssim(*pair)) for pair in results], axis=0)
    named = (
        f"**{name} {score:.2f}**" if score > peak else f"{name} {score:.2f}" for name, score in peers.items()
    )
    return judged(f"{peak:.2f}", peak >= goal), f"{structure:.4f}", goal, "; ".join(named)


def denoised(pairs: Pairs) -> Pairs:
    return ((unspeck.denoise(noisy), clean) for noisy, clean in pairs)


def synthetic(data: Path) -> str:
    rows = ((*row.label, *scores(denoised(spoilt(data, row)), row.goal, row.peers)) for row in ROWS)
    return table(("Noise", "Set", *SCORES), rows)


def real(data: Path) -> str:
    confocal = denoised(paired(data / "real/confocal", "gaussianpoisson_", ""))
    polyu = denoised(paired(data / "real/polyu", "_real", "_mean"))
    barbara = denoised(paired(data / "real/barbara", "noisy", "clean"))
    dark = (((result - 100.0) / 16, clean) for result, clean in denoised(under_dark_frame(data)))
    rows = (
        ("confocal", *scores(confocal, 37.3, {"untreated": 31.63, "BM3D, best sigma for each": 36.92})),
        ("polyu", *scores(polyu, 39.0, {"untreated": 36.15, "BM3D, best of three sigmas": 38.70})),
        ("barbara", *scores(barbara, 29.2, {"untreated": 13.73, "BdCNN, its authors' output": 28.99})),
        ("dark frame", *scores(dark, 38.0, {"untreated": 14.49, "best bright-outlier median": 33.24})),
    )
    return table(("Input", *SCORES), rows)


def as_jpeg(image: NDArray, quality: int) -> NDArray:
    Image.fromarray(image).save(saved := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(saved))


def with_demosaiced_hot_pixels(image: NDArray, seed: int) -> NDArray:
    """One site of an RGGB mosaic in 2,000 is saturated, and bilinear demosaicing spreads the excess."""
    rows, columns = np.indices(image.shape[:2]) % 2
    hot = np.random.default_rng(seed).random(rows.shape) < 5e-4
    tent, cross = np.outer([1, 2, 1], [1, 2, 1]) / 4, np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]]) / 4
    added = [
        ndimage.convolve((255.0 - image[..., channel]) * hot * (rows + columns == channel), kernel)
        for channel, kernel in enumerate((tent, cross, tent))
    ]
    return np.clip(np.rint(image + np.dstack(added)), 0, 255).astype(np.uint8)


def blobs(data: Path) -> str:
    grey, colour = read_set(data, "set12"), read_set(data, "cbsd68")[::4]
    spoilt_sets = [
        (
            "Hot pixels after demosaicing",
            [(with_demosaiced_hot_pixels(each, seed), each) for seed, each in enumerate(colour)],
            "",
        )
    ]
    for name, images in (("grey", grey), ("colour", colour)):
        for density, quality in ((0.002, 75), (0.002, 95), (0.05, 85)):
            pairs = [
                (as_jpeg(unspeck.add_noise(each, density=density, seed=seed, **EXTREME), quality), each)
                for seed, each in enumerate(images)
            ]
            alone = mean_psnr((as_jpeg(each, quality), each) for each in images)
            label = f"{density:.1%} impulses, then JPEG at quality {quality}, {name}"
            spoilt_sets.append((label, pairs, f"{alone:.2f}"))
    rows = (
        (label, f"{mean_psnr(iter(pairs)):.2f}", f"{mean_psnr(iter(pairs), unspeck.denoise):.2f}", alone)
        for label, pairs, alone in spoilt_sets
    )
    return table(("Noise", "Untreated", "`denoise`", "That JPEG without the impulses"), rows)


def clean(data: Path) -> str:
    def harm(name: str) -> tuple[str, ...]:
        images = read_set(data, name)
        kept = [psnr(unspeck.denoise(image), image) for image in images]
        changed = sum(np.count_nonzero(unspeck.remove_impulses(image) != image) for image in images)
        share, below = 1e4 * changed / sum(image.size for image in images), sum(each < 42 for each in kept)
        lowest = judged(f"{min(kept):.1f}", not below) if min(kept) < np.inf else "unchanged"
        return name, lowest, f"{below} of {len(images)}", judged(f"{share:.2f}", share <= 1)

    header = ("Clean set", "Lowest PSNR after `denoise`", "Below 42 dB", "Samples in 10,000 replaced")
    return table(header, map(harm, ("set12", "bsd68", "cbsd68", "screenshots")))


def estimates(data: Path) -> str:
    def errors(row: Row) -> tuple[str, ...]:
        reports = [unspeck.estimate_noise(noisy) for noisy, _ in spoilt(data, row)]
        density = 100 * np.abs([each.impulse_density - row.noise.get("density", 0) for each in reports])
        cells = [judged(f"{density.mean():.2f}, {density.max():.2f}", density.max() <= 1), ""]
        if "sigma" in row.noise:
            sigma = np.abs([each.sigma / row.noise["sigma"] - 1 for each in reports])
            above = np.sum(sigma > 0.05)
            cells[1] = judged(f"{sigma.mean():.1%}, {sigma.max():.1%} ({above} above 5%)", not above)
        return *row.label, *cells

    header = ("Noise", "Set", "Density error in points: mean, worst", "Sigma error: mean, worst")
    return table(header, map(errors, ROWS))
