"""Measures all of a frame's noise, from its survey."""

from dataclasses import dataclass

import numpy as np

from unspeck.frames import Survey
from unspeck.noise.content import is_clean_graphic, is_finished_photograph
from unspeck.noise.detection import MANY, Detection, measure_impulses
from unspeck.noise.grain import measure_grain
from unspeck.noise.profile import Grain
from unspeck.noise.sifting import Sifting, sifting_for
from unspeck.noise.specks import Specks, measure_specks
from unspeck.runtime.sessions import Networks

SMEARED = 0.3  # a correlation between neighbours
TEXTURE = 4.8  # in 8-bit levels; a clean photograph can seem to have this much grain
UNSEEN = 2.0  # in 8-bit levels; removing this much leaves a photograph within 42 dB of itself


@dataclass(frozen=True)
class Measurement:
    """In the survey's normalised units."""

    detection: Detection | Sifting | Specks | None  # None in a noise-free graphic
    grains: tuple[Grain, ...]  # one for each channel
    sigma: float = 0.0  # over all channels, at their mean levels
    noise_share: float = 0.0  # of sigma; the rest may be the picture's own texture

    @property
    def correlation(self) -> float:
        return float(np.mean([grain.correlation for grain in self.grains]))


def measure(survey: Survey, networks: Networks) -> Measurement:
    no_grain, levels = (Grain(),) * survey.values.shape[1], len(survey.histogram[0])
    if levels > 1 and is_clean_graphic(survey):
        return Measurement(None, no_grain)
    if levels == 2:
        return Measurement(measure_specks(survey), no_grain)
    detection, doubt = measure_impulses(survey, networks)
    if levels < 2:
        return Measurement(detection, no_grain)

    grains = measure_grain(survey, doubt, networks)
    trusted = doubt < 0.5
    means = np.sum(survey.values, (0, 2, 3), where=trusted) / np.maximum(trusted.sum((0, 2, 3)), 1)
    sigma = float(
        np.sqrt(np.mean([each.sigma_at(mean) ** 2 for each, mean in zip(grains, means, strict=True)]))
    )
    smeared = np.mean([grain.correlation for grain in grains]) > SMEARED
    share = _share_that_is_noise(survey, sigma, bool(smeared), detection.impulses.density)
    plainly_grain = sigma >= TEXTURE * survey.step if is_finished_photograph(survey) else share > 0
    white = not smeared and all(grain.variance for grain in grains)
    if plainly_grain and white and detection.impulses.density < MANY:
        return Measurement(sifting_for(survey, detection, grains), grains, sigma, share)
    return Measurement(detection, grains, sigma, share)


def _share_that_is_noise(survey: Survey, sigma: float, smeared: bool, density: float) -> float:
    """A finished 8-bit photograph has a fine texture of a few levels that its owner takes for the picture."""
    levels = sigma / survey.step
    if not is_finished_photograph(survey):
        return float(sigma > 1e-5 and levels > 0.25)
    if density >= 0.01:  # filling alone keeps every good pixel exact
        return float(levels >= TEXTURE)
    if levels < 1.5:
        return 0.0
    # Smeared grain is a camera's, and shows far more than its size suggests.
    if smeared or not UNSEEN < levels < TEXTURE:
        return 1.0
    return float(np.interp(levels, [TEXTURE - 0.6, TEXTURE], [UNSEEN, TEXTURE]) / levels)
