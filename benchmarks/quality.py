"""Scores the default method, blind, on synthetic and real noise: `python benchmarks/quality.py DATA`."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from skimage.metrics import structural_similarity

import unspeck

Pairs = Iterator[tuple[NDArray, NDArray]]
"""Results in 0-255, each with its reference."""


@dataclass(frozen=True)
class Row:
    images: str
    goal: float
    noise: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"`{', '.join(f'{name}={value}' for name, value in self.noise.items())}` | {self.images}"


PARTS = ("synthetic", "estimates", "real", "clean")
ROWS = (
    Row("set12", 39.1, {"density": 0.2, "values": (16, 239)}),
    Row("set12", 37.8, {"density": 0.2, "values": (16, 239), "jitter": 8}),
    Row("set12", 32.8, {"density": 0.5, "values": (16, 239)}),
    Row("bsd68", 30.0, {"density": 0.588, "values": (0, 255)}),
    Row("bsd68", 24.1, {"density": 0.902, "values": (0, 255)}),
    Row("cbsd68", 40.0, {"density": 0.2, "values": (16, 239)}),
    Row("set12", 32.5, {"density": 0.2}),
    Row("set12", 28.2, {"density": 0.4}),
    Row("set12", 31.0, {"density": 0.2, "values": (16, 239), "sigma": 15}),
    Row("bsd68", 31.3, {"sigma": 15}),
    Row("bsd68", 28.9, {"sigma": 25}),
    Row("bsd68", 26.0, {"sigma": 50}),
    Row("cbsd68", 30.8, {"sigma": 25}),
)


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


def spoilt(data: Path, row: Row) -> Pairs:
    for seed, clean in enumerate(read_set(data, row.images)):
        start = clean if "density" in row.noise else clean.astype(np.float32)
        yield unspeck.add_noise(start, seed=seed, **row.noise), clean


def synthetic(data: Path, row: Row, model: Path | None) -> Pairs:
    return ((unspeck.denoise(noisy, model=model), clean) for noisy, clean in spoilt(data, row))


def paired(folder: Path, noisy: str, clean: str, model: Path | None) -> Pairs:
    for path in sorted(folder.rglob(f"*{noisy}*.*")):
        yield unspeck.denoise(read(path), model=model), read(path.with_name(path.name.replace(noisy, clean)))


def under_dark_frame(data: Path, model: Path | None) -> Pairs:
    dark = tifffile.imread(data / "real/neutron/dc.tif").astype(float)
    for clean in read_set(data, "set12"):
        defects = dark[: clean.shape[0], : clean.shape[1]] - np.median(dark)
        noisy = np.clip(clean * 16.0 + 100 + defects, 0, 65535).astype(np.uint16)
        yield (unspeck.denoise(noisy, model=model) - 100.0) / 16, clean


def print_row(name: str, goal: float, pairs: Pairs) -> None:
    peak, structure = np.mean([(psnr(*pair), ssim(*pair)) for pair in pairs], axis=0)
    print(f"| {name} | {peak:.2f} | {structure:.4f} | {goal} |", flush=True)


def print_harm(data: Path, name: str, model: Path | None) -> None:
    images = read_set(data, name)
    scores = [psnr(unspeck.denoise(image, model=model), image) for image in images]
    changed = sum(np.count_nonzero(unspeck.remove_impulses(image, model=model) != image) for image in images)
    share = 1e4 * changed / sum(image.size for image in images)
    below = sum(score < 42 for score in scores)
    print(f"| {name} | {min(scores):.1f} | {below} of {len(images)} | {share:.2f} |", flush=True)


def print_estimates(data: Path, row: Row, model: Path | None) -> None:
    reports = [unspeck.estimate_noise(noisy, model=model) for noisy, _ in spoilt(data, row)]
    density = 100 * np.abs([each.impulse_density - row.noise.get("density", 0) for each in reports])
    cells = [f"{density.mean():.2f}, {density.max():.2f}", ""]
    if "sigma" in row.noise:
        sigma = np.abs([each.sigma / row.noise["sigma"] - 1 for each in reports])
        cells[1] = f"{sigma.mean():.1%}, {sigma.max():.1%} ({np.sum(sigma > 0.05)} above 5%)"
    print(f"| {row} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds test/ and real/")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS)
    arguments = parser.parse_args()
    data, model, parts = arguments.data, arguments.model, arguments.only or PARTS

    if "synthetic" in parts:
        print("\n| Noise | Set | PSNR | SSIM | Goal |\n|---|---|---|---|---|")
        for row in ROWS:
            print_row(str(row), row.goal, synthetic(data, row, model))
    if "estimates" in parts:
        print("\n| Noise | Set | Density error in points: mean, worst | Sigma error: mean, worst |")
        print("|---|---|---|---|")
        for row in ROWS:
            print_estimates(data, row, model)
    if "real" in parts:
        print("\n| Input | PSNR | SSIM | Goal |\n|---|---|---|---|")
        print_row("confocal", 37.3, paired(data / "real/confocal", "gaussianpoisson_", "", model))
        print_row("polyu", 39.0, paired(data / "real/polyu", "_real", "_mean", model))
        print_row("barbara", 29.2, paired(data / "real/barbara", "noisy", "clean", model))
        print_row("set12 under a neutron dark frame", 38.0, under_dark_frame(data, model))
    if "clean" in parts:
        print("\n| Clean set | Lowest PSNR after `denoise` | Below 42 dB | Samples in 10,000 replaced |")
        print("|---|---|---|---|")
        for name in ("set12", "bsd68", "cbsd68", "screenshots"):
            print_harm(data, name, model)


if __name__ == "__main__":
    main()
