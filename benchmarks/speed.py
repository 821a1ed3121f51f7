"""Times the whole blind call beside its peers, in one run."""

import time
from functools import cache, partial
from itertools import product

import numpy as np
import peers
from numpy.typing import NDArray
from skimage import color, data
from tables import judged, table

import unspeck

SMALL, LARGE = (512, 512), (1504, 2000)
NOISES = {
    "grain": {"sigma": 25},
    "impulses": {"density": 0.2, "values": (16, 239)},
    "both": {"sigma": 15, "density": 0.2, "values": (16, 239)},
}


def noisy(shape: tuple[int, int], channels: int, noise: str) -> NDArray:
    photograph = data.astronaut()
    if channels == 1:
        photograph = np.rint(255 * color.rgb2gray(photograph)).astype(np.uint8)
    clean = photograph[np.ix_(*(np.arange(size) % len(photograph) for size in shape))]
    if noise == "sparse defects":
        return unspeck.add_noise(clean * np.float32(8) + 100, gain=1, sigma=5, hot=2e-4, tracks=5, seed=0)
    return unspeck.add_noise(clean, seed=0, **NOISES[noise])


def rates(*entrants: tuple[peers.Denoiser, NDArray]) -> list[float]:
    """Megapixels a second for each: the best of up to 15 runs within about ten seconds, once warm.

    They take turns, since a shared machine's speed drifts.
    """
    for denoise, image in entrants:
        denoise(image[:128, :128].copy())
    rounds: list[list[float]] = []
    while len(rounds) < 2 or (len(rounds) < 15 and np.sum(rounds) < 10):
        rounds.append([_seconds(*each) for each in entrants])
    pixels = [image.shape[0] * image.shape[1] for _, image in entrants]
    return (pixels / np.min(rounds, 0) / 1e6).tolist()


def _seconds(denoise: peers.Denoiser, image: NDArray) -> float:
    time.sleep(0.1)  # a peer's idle threads spin for a while
    start = time.perf_counter()
    denoise(image)
    return time.perf_counter() - start


@cache
def peer(name: str, shape: tuple[int, int], channels: int) -> tuple[peers.Denoiser, NDArray]:
    makers = {
        "FFDNet graph": partial(peers.ffdnet, channels),
        "DRUNet graph": peers.drunet,
        "BM3D": lambda: peers.bm3d,
        "OpenCV NL-means": lambda: peers.nl_means,
        "astroscrappy": lambda: peers.astroscrappy,
    }
    return makers[name](), noisy(shape, channels, "sparse defects" if name == "astroscrappy" else "grain")


def own(call: str, shape: tuple[int, int], channels: int, noise: str) -> tuple[peers.Denoiser, NDArray]:
    function, _, method = call.partition(" ")
    return partial(getattr(unspeck, function), method=method or "auto"), noisy(shape, channels, noise)


def speed() -> str:
    races = [
        ("denoise", shape, channels, noise, "FFDNet graph", 2)
        for shape, channels, noise in product((LARGE, SMALL), (1, 3), NOISES)
    ]
    races += [
        ("denoise", SMALL, 1, "grain", "BM3D", 40),
        ("denoise", SMALL, 1, "grain", "DRUNet graph", 30),
        ("denoise", LARGE, 1, "grain", "OpenCV NL-means", 1),
        ("denoise sparse", SMALL, 1, "grain", "BM3D", 10),
        ("denoise two-stage", SMALL, 1, "impulses", "DRUNet graph", 10),
        ("remove_impulses", LARGE, 1, "sparse defects", "astroscrappy", 4),
    ]
    rows = []
    for call, shape, channels, noise, name, goal in races:
        ours, theirs = rates(own(call, shape, channels, noise), peer(name, shape, channels))
        image = f"{shape[1]}×{shape[0]} {'grey' if channels == 1 else 'colour'}"
        ratio = judged(f"{ours / theirs:.2f}", ours / theirs >= goal)
        rows.append((call, image, noise, f"{ours:.2f}", name, f"{theirs:.3f}", ratio, goal))
    return table(("Call", "Image", "Noise", "MP/s", "Peer, run", "Its MP/s", "Ratio", "Goal"), rows)
