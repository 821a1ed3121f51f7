"""From clean pictures to a basis."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray

from unspeck.errors import UnspeckError
from unspeck.sparse.basis import Basis
from unspeck.sparse.coding import descend, fastica_start, orthogonalised, whitening
from unspeck.sparse.cost import Cost
from unspeck.sparse.families import learn_families
from unspeck.sparse.shrinkage import Densities
from unspeck.sparse.windows import AREA, SIDE, Floats, energy

PATCHES_PER_PICTURE = 5000
PICTURES_FOR_CODE = 10
DESCENT_STEPS = 40
FAMILY_PATCHES = 160_000
FEWEST_PATCHES = 1000
FAINTEST_DETAIL = 1e-3  # of a picture's mean; a fainter patch holds little but rounding


def learn_basis(pictures: Iterable[NDArray], seed: int = 0) -> Basis:
    """Learns from grey pictures in any units: the code from the first ten, and the families from all."""
    rng = np.random.default_rng(seed)
    samples = sample_pictures(pictures, rng)
    patches = np.concatenate(samples[:PICTURES_FOR_CODE])
    filters = learn_code(even_contrast(patches), seed)
    recipe = {"pictures": len(samples), "patches": len(patches), "seed": seed}
    families = learn_families(_for_families(np.concatenate(samples), rng), rng)
    return Basis(filters, Densities.fit(patches @ filters.T), families, recipe)


def learn_code(patches: Floats, seed: int) -> Floats:
    """The paper's learning, with its filters made orthonormal."""
    whitener = whitening(patches)
    white = patches @ whitener.T
    *_, (code, _) = islice(descend(white, fastica_start(white, seed), Cost()), DESCENT_STEPS + 1)
    return orthogonalised(code.filters @ whitener)


def even_contrast(patches: NDArray) -> NDArray:
    """Otherwise the few hardest edges decide the code, and it denoises worse."""
    return patches / np.sqrt(energy(patches) / AREA + FAINTEST_DETAIL)[:, None]


def sample_pictures(pictures: Iterable[NDArray], rng: Generator) -> list[Floats]:
    """The patches of each picture that has any detail."""
    samples = [patches for picture in pictures if len(patches := sample_patches(picture, rng))]
    found = sum(np.count_nonzero(energy(patches)) for patches in samples[:PICTURES_FOR_CODE])
    if found < FEWEST_PATCHES:
        raise UnspeckError(
            f"Learning a basis needs {FEWEST_PATCHES} patches of {SIDE}×{SIDE} pixels that are not flat, "
            f"and the images gave {found}."
        )
    return samples


def sample_patches(picture: NDArray, rng: Generator) -> Floats:
    """Random patches less their means, with a variance of one over all; none of a flat picture."""
    nothing = np.empty((0, AREA), np.float32)
    if min(picture.shape) < SIDE:
        return nothing
    windows = sliding_window_view(picture, (SIDE, SIDE))
    places = windows.shape[0] * windows.shape[1]
    chosen = rng.choice(places, min(PATCHES_PER_PICTURE, places), replace=False)
    patches = windows[np.unravel_index(chosen, windows.shape[:2])].reshape(-1, AREA).astype(np.float64)
    patches = patches[np.isfinite(patches).all(1)]
    patches -= patches[:, :1].copy()  # a flat patch becomes exactly zero
    patches -= patches.mean(1, keepdims=True)
    return (patches / patches.std()).astype(np.float32) if patches.any() else nothing


def _for_families(patches: Floats, rng: Generator) -> Floats:
    """Mostly patches whose detail would show through noise, mirrored and turned at random."""
    detail = energy(patches) / AREA
    patches = patches[rng.random(len(patches)) < detail / (detail + 0.3)]
    squares = rng.permutation(patches)[:FAMILY_PATCHES].reshape(-1, SIDE, SIDE)
    for move in (np.s_[:, ::-1], np.s_[:, :, ::-1], None):
        moved = squares.transpose(0, 2, 1) if move is None else squares[move]
        squares = np.where(rng.random((len(squares), 1, 1)) < 0.5, moved, squares)
    return squares.reshape(-1, AREA)
