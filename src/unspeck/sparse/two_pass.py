"""The default denoiser: a threshold on the sparse code guides a Wiener filter in each window's own family."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

from unspeck.sparse.families import Families
from unspeck.sparse.shrinkage import threshold_gain, wiener_gain
from unspeck.sparse.windows import AREA, BLOCK, SIDE, Floats, average_windows, energy, times

STRIDE = 2  # of the second pass
CHOICES = 3  # families blended in each window
BLEND = 10.0  # the misfit, beyond the best family's, at which a family's weight reaches zero
OWN_VARIANCE, FAMILY_VARIANCE = 0.7, 0.4
TAPER = np.kaiser(SIDE, 2).astype(np.float32)
SHADING_SIDE = 13
SHADING_NOISE = 1.0


@dataclass(frozen=True, eq=False)
class TwoPassShrinkage:
    """Denoises (channels, rows, columns) of even sides, in units of sigma. The first channel leads."""

    filters: Floats
    families: Families

    reach = 3 * (SIDE - 1) + 2 * (SHADING_SIDE // 2)

    def __call__(self, planes: Floats) -> Floats:
        planes = planes - _noise_in_shading(planes)
        guide = average_windows(planes, self._threshold)
        return average_windows(np.concatenate([planes, guide]), self._wiener, STRIDE, TAPER)

    def _threshold(self, windows: Floats) -> tuple[Floats, Floats]:
        components = times(windows, self.filters.T)
        gains = threshold_gain(components)
        components *= gains
        return times(components, self.filters) + _means(windows), _trust(gains)

    def _wiener(self, windows: Floats) -> tuple[Floats, Floats]:
        channels, count = len(windows) // 2, windows.shape[1]
        chosen, shares = _best_families(self.families.misfit(windows[channels] - _means(windows[channels])))
        slots, owners = _slots_by_family(chosen.ravel(), len(self.families.bases))
        sources = np.zeros(len(owners) * BLOCK, np.intp)
        sources[slots] = np.arange(count).repeat(chosen.shape[1])
        bases, spectra = self.families.bases[owners], self.families.spectra[owners, None]
        blocks = windows.take(sources, 1).reshape(2, channels, -1, BLOCK, AREA)
        noisy, guide = blocks @ np.ascontiguousarray(bases.transpose(0, 2, 1))
        gains = wiener_gain(local_variance(guide, spectra))
        estimates = ((noisy * gains) @ bases).reshape(channels, -1, AREA).take(slots, 1)
        weights = _trust(gains).reshape(channels, -1)[:, slots].reshape(channels, count, -1) * shares
        total = weights.sum(-1)
        blended = (weights / total[..., None])[:, :, None] @ estimates.reshape(channels, count, -1, AREA)
        return blended[:, :, 0] + _means(windows[:channels]), total


def local_variance(guide: Floats, spectra: Floats) -> Floats:
    """Of each component: partly the guide's own, and partly what the family expects at that contrast."""
    return OWN_VARIANCE * guide * guide + FAMILY_VARIANCE * energy(guide)[..., None] * spectra


def _best_families(misfit: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The few best for each window, and shares that fall to zero as a family drops out, so nothing jumps."""
    order = misfit.argsort(1)[:, : CHOICES + 1]
    ranked = np.take_along_axis(misfit, order, 1)
    cut = np.minimum(ranked[:, -1:], ranked[:, :1] + BLEND)
    margins = (cut - ranked[:, :CHOICES]).clip(0) + 1e-6
    return order[:, :CHOICES], margins / margins.sum(1, keepdims=True)


def _slots_by_family(labels: NDArray[np.intp], count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """A slot for each label, such that each block of slots is of one family; and each block's family."""
    sizes = np.bincount(labels, minlength=count)
    spare = -sizes % BLOCK
    slots = np.empty_like(labels)
    slots[labels.argsort()] = np.arange(len(labels)) + (np.cumsum(spare) - spare).repeat(sizes)
    return slots, np.arange(count).repeat((sizes + spare) // BLOCK)


def _noise_in_shading(planes: Floats) -> Floats:
    """No basis holds a window's mean, so the noise in the means would stay, as blotches in flat areas."""

    def smoothed(values: Floats, side: int) -> Floats:
        return uniform_filter(values, (1, side, side))

    means = smoothed(planes, SIDE - 1)
    ripple = means - smoothed(means, SHADING_SIDE)
    excess = np.clip(
        smoothed(np.minimum(ripple * ripple, 1e4), SHADING_SIDE) * (AREA / SHADING_NOISE), 0, None
    )
    return smoothed(ripple / (1 + excess * excess), SIDE - 1)


def _means(windows: Floats) -> Floats:
    return np.einsum("...i->...", windows)[..., None] / AREA


def _trust(gains: Floats) -> Floats:
    """The inverse of the noise that a window keeps."""
    return np.reciprocal(1 + energy(gains))
