"""Sparse-code shrinkage: Gaussian grain is removed in learned bases, with no neural network."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter

from unspeck.errors import UnspeckError
from unspeck.frames import Survey, Tile
from unspeck.methods.contract import Repair
from unspeck.methods.holes import bridge_holes
from unspeck.noise.content import is_clean_graphic
from unspeck.noise.tones import is_clean_in_few_tones
from unspeck.options import Options
from unspeck.sparse.basis import load_basis
from unspeck.sparse.impulse_check import impulse_share
from unspeck.sparse.noise_level import FEWEST_WINDOWS, distinct_share, estimate_sigma
from unspeck.sparse.published import PublishedShrinkage
from unspeck.sparse.two_pass import STRIDE, TwoPassShrinkage
from unspeck.sparse.windows import AREA, SIDE, Floats

PUBLISHED = "sparse-published"
FAINTEST = 1e-6  # in ranges: float32 resolves no finer grain
STRONGEST = 1e6
HOLE_ROUNDS = 4
MANY_IMPULSES = 0.003

# Brightness and two colour differences. The rows are orthonormal, so white noise stays white.
OPPONENT = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])).astype(np.float32)


def check(options: Options) -> None:
    if options.goal != "denoise":
        raise UnspeckError(f"The {options.method} method finds no impulses: use the default method, 'auto'.")
    if options.polarity != "both":
        raise UnspeckError(f"The {options.method} method removes no impulses, so it takes no polarity.")
    if options.device.startswith("cuda"):
        raise UnspeckError(f"The {options.method} method has no network, so it runs on the CPU only.")
    load_basis(options.model)


def prepare(survey: Survey, options: Options) -> SparseTreatment | None:
    channels = survey.values.shape[1]
    mixing = OPPONENT if channels == 3 else np.eye(channels, dtype=np.float32)
    if options.removes_grain:
        windows = _windows(survey, mixing)
        sigmas = _sigmas(survey, windows, options) * max(options.strength, 1)
        if sigmas.max() > FAINTEST:
            sigmas = np.clip(sigmas, FAINTEST, STRONGEST).astype(np.float32)[:, None]
            shrinkage = _shrinkage(windows / sigmas[..., None], options)
            return SparseTreatment(shrinkage, mixing / sigmas, mixing.T * sigmas.T, min(options.strength, 1))
    return SparseTreatment(None, mixing, mixing.T, 0) if options.has_mask else None


@dataclass(frozen=True, eq=False)
class SparseTreatment:
    shrinkage: TwoPassShrinkage | PublishedShrinkage | None  # None only fills the masked samples
    mixing: Floats  # to decorrelated channels, in units of sigma
    unmixing: Floats
    strength: float

    alignment = STRIDE

    @property
    def halo(self) -> int:
        return (self.shrinkage.reach if self.shrinkage else 0) + 4 * HOLE_ROUNDS

    def apply(self, tile: Tile) -> Repair:
        image, no_impulses = _filled(tile), np.zeros(tile.values.shape, bool)
        if self.shrinkage is None:
            return Repair(image, no_impulses, everywhere=False)
        planes = _mixed(self.mixing, image)
        change = _mixed(self.unmixing, self.shrinkage(planes) - planes)
        return Repair(image + np.float32(self.strength) * change, no_impulses, everywhere=True)


def _sigmas(survey: Survey, windows: Floats, options: Options) -> np.ndarray:
    graphic = is_clean_graphic(survey) or is_clean_in_few_tones(survey)
    if not graphic and (share := impulse_share(survey)):
        _report_impulses(share, options)
    if options.sigma is not None:
        return np.full(len(windows), options.sigma / survey.units.span)
    if graphic or len(survey.histogram[0]) <= 2:
        return np.zeros(len(windows))
    return np.array([estimate_sigma(channel, distinct_share(survey)) for channel in windows])


def _report_impulses(share: float, options: Options) -> None:
    """Many would spoil the estimate of sigma. A few could be stars or glints, so the grain still goes."""
    message = (
        f"The image holds impulses, which the {options.method} method cannot remove: "
        "use the default method, 'auto'"
    )
    if options.sigma is None and share > MANY_IMPULSES:
        raise UnspeckError(f"{message}, or give sigma to remove only the grain.")
    warnings.warn(f"{message}.", stacklevel=1)


def _shrinkage(windows: Floats, options: Options) -> TwoPassShrinkage | PublishedShrinkage:
    basis = load_basis(options.model)
    if options.method == PUBLISHED:
        return PublishedShrinkage.fitted(basis.filters, basis.densities, windows)
    return TwoPassShrinkage(basis.filters, basis.families)


def _windows(survey: Survey, mixing: Floats) -> Floats:
    """The survey's windows that show its grain whole, as (decorrelated channels, count, AREA)."""

    def cut(patches: np.ndarray) -> np.ndarray:
        windows = sliding_window_view(patches, (SIDE, SIDE), (2, 3))[:, :, ::2, ::2]
        return np.moveaxis(windows, 1, 0).reshape(patches.shape[1], -1, AREA)

    windows = cut(survey.values)
    usable = ~cut(survey.unknown).any((0, 2)) & (windows != windows[..., :1]).any((0, 2))
    clipped = np.sum((windows <= survey.limits[0]) | (windows >= survey.limits[1]), (0, 2))
    unclipped = usable & (clipped <= len(windows))
    return _mixed(mixing, windows[:, unclipped if unclipped.sum() >= 3 * FEWEST_WINDOWS else usable])


def _filled(tile: Tile) -> Floats:
    """Each unknown sample relaxes towards the mean of its neighbours."""
    image, gaps = bridge_holes(tile)
    if gaps is not None:
        for _ in range(HOLE_ROUNDS):
            np.copyto(image, uniform_filter(image, (1, 3, 3)), where=gaps)
    return image


def _mixed(matrix: Floats, channels: Floats) -> Floats:
    return np.einsum("ij,j...->i...", matrix, channels)
