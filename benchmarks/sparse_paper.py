"""Puts the claims of Shang's sparse-coding paper to the test: `python benchmarks/sparse_paper.py DATA`."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from quality import psnr, read_set
from scipy.fft import dct
from scipy.stats import ortho_group
from skimage.restoration import denoise_wavelet
from sklearn.decomposition import MiniBatchDictionaryLearning

import unspeck
from unspeck.sparse.basis import FILE_NAME, Basis, load_basis, write_basis
from unspeck.sparse.coding import Code, descend, fastica_start, orthogonalised, whitening
from unspeck.sparse.cost import Cost, kurtosis
from unspeck.sparse.families import Families
from unspeck.sparse.learning import (
    DESCENT_STEPS,
    PICTURES_FOR_CODE,
    even_contrast,
    learn_code,
    sample_pictures,
)
from unspeck.sparse.pictures import grey_pictures
from unspeck.sparse.shrinkage import Densities
from unspeck.sparse.windows import SIDE

SEED = 0
SIGMA = 25
STEPS_SHOWN = (0, 10, DESCENT_STEPS, 100, 200)
COLOUR_IMAGES = 8

Denoiser = Callable[[NDArray], NDArray]


@dataclass(frozen=True)
class Patches:
    raw: NDArray  # those that `unspeck train` learns the code from
    seen: NDArray  # the same, at even contrast
    unseen: NDArray  # from ten other pictures, at even contrast
    whitener: NDArray

    @classmethod
    def read(cls, folder: Path) -> Patches:
        pictures = islice(grey_pictures(folder, SEED, print), 2 * PICTURES_FOR_CODE)
        samples = sample_pictures(pictures, np.random.default_rng(SEED))
        raw, others = np.concatenate(samples[:PICTURES_FOR_CODE]), np.concatenate(samples[PICTURES_FOR_CODE:])
        return cls(raw, even_contrast(raw), even_contrast(others), whitening(even_contrast(raw)))

    @property
    def white(self) -> NDArray:
        return self.seen @ self.whitener.T

    def basis_with(self, filters: NDArray) -> Basis:
        """The shipped basis with another code."""
        filters = orthogonalised(filters)
        return replace(load_basis(), filters=filters, densities=Densities.fit(self.raw @ filters.T))


def table(title: str, *columns: str) -> None:
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def score(denoise: Denoiser, images: list[NDArray], sigma: float = SIGMA) -> str:
    noisy = (unspeck.add_noise(each.astype(np.float32), sigma=sigma, seed=n) for n, each in enumerate(images))
    return f"{np.mean([psnr(denoise(each), clean) for each, clean in zip(noisy, images, strict=True)]):.2f}"


def score_basis(basis: Basis, method: str, images: list[NDArray]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, FILE_NAME).open("wb") as stream:
            write_basis(basis, stream)
        return score(partial(unspeck.denoise, method=method, model=folder), images)


def descent(white: NDArray, start: Code, cost: Cost, steps: int) -> list[tuple[Code, float]]:
    """The code and its cost after each step. One that has stopped stays where it is."""
    path = list(islice(descend(white, start, cost), steps + 1))
    return path + path[-1:] * (steps + 1 - len(path))


def convergence(patches: Patches) -> Iterator[tuple[str, NDArray]]:
    """Prints how the cost falls from either start, and yields the filters that each cost arrives at."""
    white = patches.white
    began = time.process_time()
    ica = fastica_start(white, SEED)
    ica_ended = time.process_time()
    from_ica = descent(white, ica, Cost(), STEPS_SHOWN[-1])
    ica_in_steps = (ica_ended - began) / (time.process_time() - ica_ended) * STEPS_SHOWN[-1]
    turn = ortho_group.rvs(white.shape[1], random_state=SEED).astype(np.float32)
    from_random = descent(white, Code(turn, turn), Cost(), STEPS_SHOWN[-1])

    table("Cost after so many steps", "Start", *map(str, STEPS_SHOWN))
    for name, path in (("FastICA", from_ica), ("Random", from_random)):
        row(name, *(f"{path[step][1]:.3f}" for step in STEPS_SHOWN))
    print(f"\nFastICA itself took as long as {ica_in_steps:.0f} steps.")

    yield "The paper's cost", from_ica[DESCENT_STEPS][0].filters
    yield f"The paper's cost, {STEPS_SHOWN[-1]} steps", from_ica[-1][0].filters
    yield f"From a random start, {STEPS_SHOWN[-1]} steps", from_random[-1][0].filters
    unfixed = descent(white, ica, Cost(fixed_variance=0), STEPS_SHOWN[-1])
    yield f"Without fixed variance, {STEPS_SHOWN[-1]} steps", unfixed[-1][0].filters
    yield "Plain ICA", ica.filters
    yield "Standard sparse coding", standard_sparse_coding(white, ica)


def standard_sparse_coding(white: NDArray, start: Code) -> NDArray:
    """The filters of atoms that minimise the reconstruction error plus an L1 penalty."""
    learner = MiniBatchDictionaryLearning(
        dict_init=start.atoms,
        fit_algorithm="cd",
        max_iter=1,
        tol=0,
        max_no_improvement=None,
        random_state=SEED,
    )
    return np.linalg.inv(learner.fit(white.astype(np.float64)).components_).T


def dependence(values: NDArray) -> str:
    """The mean size of the correlation between two different columns."""
    correlations = np.corrcoef(values.T)
    return f"{np.abs(correlations[np.triu_indices_from(correlations, 1)]).mean():.3f}"


def compare_costs(patches: Patches, images: list[NDArray]) -> None:
    codes = list(convergence(patches))
    table(
        "Costs",
        *("Code", "Kurtosis", "Kurtosis, unseen", "Correlation, unseen", "Correlation of sizes, unseen"),
        *("Variances", "PSNR"),
    )
    for name, white_filters in codes:
        filters = white_filters @ patches.whitener
        seen, unseen = patches.seen @ filters.T, patches.unseen @ filters.T
        row(
            name,
            *(f"{kurtosis(each).mean():.1f}" for each in (seen, unseen)),
            *(dependence(each) for each in (unseen, np.abs(unseen))),
            f"{seen.var(0).min():.2f} to {seen.var(0).max():.2f}",
            score_basis(patches.basis_with(filters), "sparse-published", images),
        )


def compare_denoisers(patches: Patches, images: list[NDArray]) -> None:
    cosines = dct(np.eye(SIDE), norm="ortho", axis=0)
    with_dct = patches.basis_with(np.kron(cosines, cosines)[1:])
    spectrum = np.mean((patches.raw @ with_dct.filters.T) ** 2, 0)
    dct_family = Families(with_dct.filters[None], spectrum[None] / spectrum.sum())
    uneven = patches.basis_with(learn_code(patches.raw, SEED))
    wavelets = partial(denoise_wavelet, wavelet="sym8", wavelet_levels=4)

    table(f"Denoisers, blind, on Set12 at sigma {SIGMA}", "Denoiser", "PSNR")
    row("Wavelet shrinkage (BayesShrink, sym8, 4 levels)", score(wavelets, images))
    for name, basis, method in (
        ("Published rule, learned code", load_basis(), "sparse-published"),
        ("Published rule, code learned without evening contrast", uneven, "sparse-published"),
        ("Published rule, DCT", with_dct, "sparse-published"),
        ("Default rule, learned code and families", load_basis(), "sparse"),
        ("Default rule, DCT and learned families", with_dct, "sparse"),
        ("Default rule, DCT in both passes", replace(with_dct, families=dct_family), "sparse"),
    ):
        row(name, score_basis(basis, method, images))


def other_noise(grey: list[NDArray], colour: list[NDArray]) -> None:
    table("Other noise, blind", "Images", "Sigma", "Published rule", "Default rule")
    for name, images, sigma in (
        ("Set12", grey, 15),
        ("Set12", grey, 50),
        (f"The first {len(colour)} of CBSD68", colour, SIGMA),
    ):
        methods = (partial(unspeck.denoise, method=method) for method in ("sparse-published", "sparse"))
        row(name, sigma, *(score(method, images, sigma) for method in methods))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds train/ and test/")
    parser.add_argument("--only", nargs="+", choices=("costs", "denoisers", "noise"))
    arguments = parser.parse_args()
    parts = arguments.only or ("costs", "denoisers", "noise")
    patches, set12 = Patches.read(arguments.data / "train"), read_set(arguments.data, "set12")
    if "costs" in parts:
        compare_costs(patches, set12)
    if "denoisers" in parts:
        compare_denoisers(patches, set12)
    if "noise" in parts:
        other_noise(set12, read_set(arguments.data, "cbsd68")[:COLOUR_IMAGES])


if __name__ == "__main__":
    main()
