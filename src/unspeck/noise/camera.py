"""Finds noise that has been through demosaicing or JPEG, which the white-grain meter takes for texture."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import PATCH, Flags, Planes, Survey
from unspeck.noise.profile import Impulses
from unspeck.runtime.sessions import Networks

POSSIBLE = -1.0  # a mean logit of camera grain
# Strong grain is unmistakable, so a strong reading with weak evidence is a texture.
SIGMAS, PLAIN = (3.0, 5.0), (1.0, 2.6)
# Coarse JPEG makes strong grain look like one too, but its blocks give it away.
# Each is a sigma, with the evidence and the blockiness that make it plain.
UNDER_BLOCKS = ((6.5, 0.5, 1.15), (13.0, 1.1, 1.045))
PLAIN_BLOB = 4.8  # a logit that clean photographs do not reach
LIKELY_BLOB = -1.0  # once the frame is known to have some
FEWEST_BLOBS = 2
SHEER = 0.15  # demosaicing gives a hot pixel's neighbours a quarter of its height or more


@dataclass(frozen=True)
class CameraNoise:
    """In the survey's normalised units."""

    sigma: float  # 0 if there are only blobs
    correlation: float
    plain: bool  # whether the grain could not be a clean picture's texture
    blobs: Impulses  # each counts as one sample; a lower bound once every patch has one
    level: float  # the size of one 8-bit level


def measure_camera(survey: Survey, sharp: Impulses, networks: Networks, stride: int) -> CameraNoise | None:
    """From one patch in `stride`. Clusters at the values that `sharp` favours are not blobs."""
    noise = _measured(survey, networks, stride)
    if not (noise and noise.blobs.density and sharp.spots):
        return noise
    bridged = _without_sheer_spots(survey.values, sharp.spot_map(survey.values) > 0)
    if bridged is survey.values:
        return noise
    rest = _measured(replace(survey, values=bridged), networks, stride)
    return noise if rest and rest.blobs.density else rest


def _without_sheer_spots(patches: Planes, spots: Flags) -> Planes:
    """They stay if the samples beside them follow them, as around a blob's saturated core."""
    from scipy import ndimage

    near = ndimage.binary_dilation(spots, axes=(2, 3))
    far = (~near).astype(np.float32)
    total, weight = (ndimage.gaussian_filter(each, 1.5, axes=(2, 3)) for each in (patches * far, far))
    around = np.divide(total, weight, patches.copy(), where=weight > 0)
    height, rim_height = (np.median(np.abs(patches - around)[each]) for each in (spots, near & ~spots))
    return np.where(spots, around, patches) if rim_height < SHEER * height else patches


def _measured(survey: Survey, networks: Networks, stride: int) -> CameraNoise | None:
    level = max(survey.step, 1 / 255)
    patches = survey.values[::stride][survey.unknown[::stride].mean((1, 2, 3)) < 0.1]
    patches = patches[np.ptp(patches, (2, 3)).any(1)]  # borders and blown highlights say nothing
    if not len(patches):
        return None
    patches = np.broadcast_to(np.clip(patches / level, -255, 255), (len(patches), 3, PATCH, PATCH))
    grain, log_sigma, blob, correlation = networks.for_role("camera-meter").run_in_batches(patches=patches).T
    evidence = float(np.clip(grain, -4, 4).mean())
    sigma = float(np.exp(np.median(log_sigma)))
    plain = bool(evidence > np.interp(sigma, SIGMAS, PLAIN))
    enough = [blocky for weakest, least, blocky in UNDER_BLOCKS if sigma > weakest and evidence > least]
    if enough and not plain:
        plain = _blockiness(survey) > min(enough)
    grainy = plain or (evidence > POSSIBLE and sigma < SIGMAS[-1])
    has_blobs = np.count_nonzero(blob > PLAIN_BLOB) >= FEWEST_BLOBS
    if not (grainy or has_blobs):
        return None
    share_without = (np.count_nonzero(blob < LIKELY_BLOB) + 0.5) / (len(blob) + 0.5)
    density = float(-np.log(share_without) / PATCH**2 * has_blobs)
    bright = _bright_share(patches[blob > PLAIN_BLOB]) if has_blobs else 0.0
    return CameraNoise(
        sigma=sigma * level * grainy,
        correlation=float(np.clip(np.median(correlation), 0, 0.95)),
        plain=plain,
        blobs=Impulses(bright=density * bright, dark=density * (1 - bright)),
        level=level,
    )


def _blockiness(survey: Survey) -> float:
    """The step between columns at its largest in a period of eight, over its typical size."""
    steps = np.abs(np.diff(survey.values.mean(1))).mean(1)
    steps /= steps.mean(1, keepdims=True) + 1e-9
    phases = ((survey.centres[:, 1:].astype(int) + np.arange(PATCH - 1)) % 8).ravel()
    by_phase = np.bincount(phases, steps.ravel()) / np.bincount(phases)
    return float(by_phase.max() / np.median(by_phase))


def _bright_share(patches: NDArray[np.float32]) -> float:
    """The share of the patches whose sharpest point is bright."""
    beside = (
        patches[..., :-2, 1:-1] + patches[..., 2:, 1:-1] + patches[..., 1:-1, :-2] + patches[..., 1:-1, 2:]
    )
    peaks = 4 * patches[..., 1:-1, 1:-1] - beside
    return float(np.mean(peaks.max((1, 2, 3)) > -peaks.min((1, 2, 3))))
