"""The two pictures of the benchmark page."""

from functools import partial
from pathlib import Path

import numpy as np
import peers
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter
from quality import FIXED, GREY_SIGMA_25, mean_psnr, psnr, spoilt
from scipy import ndimage
from skimage import data as photographs
from speed import SMALL, own, peer, rates

import unspeck

CROP = np.s_[100:228, 200:328]


def quality_against_speed(data: Path, path: Path) -> str:
    def nl_means(image: np.ndarray) -> np.ndarray:
        return np.asarray(peers.nl_means(np.clip(np.rint(image), 0, 255).astype(np.uint8)))

    run = {
        "unspeck": unspeck.denoise,
        "unspeck, sparse": partial(unspeck.denoise, method="sparse"),
        "OpenCV NL-means": nl_means,
    }
    scores = {name: mean_psnr(spoilt(data, GREY_SIGMA_25), call) for name, call in run.items()}
    scores |= GREY_SIGMA_25.peers
    timed = [name if name == "BM3D" else f"{name} graph" for name in GREY_SIGMA_25.peers]
    speeds = rates(
        *(own(call, SMALL, 1, "grain") for call in ("denoise", "denoise sparse")),
        *(peer(name, SMALL, 1) for name in ("OpenCV NL-means", *timed)),
    )
    figure = Figure((6.4, 4), layout="constrained")
    axes = figure.subplots()
    for (name, score), rate in zip(scores.items(), speeds, strict=True):
        colour = "tab:red" if name.startswith("unspeck") else "tab:gray"
        axes.plot(rate, score, "o", color=colour, markerfacecolor=colour if name in run else "white")
        axes.annotate(
            f"{name}\n{score:.2f} dB", (rate, score), (0, 7), textcoords="offset points", ha="center"
        )
    axes.set(xscale="log", xlabel="Megapixels a second, 512×512 grey", ylabel="PSNR on BSD68 at sigma 25")
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.margins(0.2, 0.18)
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)
    return f"![Quality against speed](images/{path.name})"


def crops(path: Path) -> str:
    clean = photographs.camera()
    noises = {
        "Sigma 25": {"sigma": 25},
        "20% at any value": {"density": 0.2},
        "Sigma 25 and 20% at 16, 239": {"sigma": 25, "density": 0.2, **FIXED},
    }
    denoisers = {
        "Noisy": np.asarray,
        "3×3 median": partial(ndimage.median_filter, size=3),
        "BM3D, sigma 25": lambda image: 255 * np.asarray(peers.bm3d(image)),
        "unspeck": unspeck.denoise,
        "Original": lambda _: clean,
    }
    figure = Figure((10, 6.7), layout="constrained")
    for row, (label, noise) in zip(figure.subplots(len(noises), len(denoisers)), noises.items(), strict=True):
        noisy = unspeck.add_noise(clean, seed=0, **noise)
        row[0].set_ylabel(label, fontsize=9)
        for axes, (name, denoise) in zip(row, denoisers.items(), strict=True):
            result = denoise(noisy)
            axes.imshow(result[CROP], "gray", vmin=0, vmax=255, interpolation="nearest")
            axes.set_title(name if result is clean else f"{name}: {psnr(result, clean):.1f} dB", fontsize=9)
            axes.set(xticks=[], yticks=[])
    figure.savefig(path, dpi=100, pil_kwargs={"optimize": True})
    return f"![Crops from unspeck and its peers](images/{path.name})"
