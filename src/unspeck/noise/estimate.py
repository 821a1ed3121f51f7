"""Measures all of a frame's noise, from its survey."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unspeck.frames import Survey
from unspeck.noise.content import is_clean_graphic
from unspeck.noise.detection import Detection, measure_impulses
from unspeck.noise.grain import measure_grain
from unspeck.noise.profile import Grain


@dataclass(frozen=True)
class Measurement:
    """In the survey's normalised units."""

    detection: Detection | None  # None in a noise-free graphic
    grains: tuple[Grain, ...]  # one for each channel
    sigma: float  # over all channels, at their mean levels

    @property
    def correlation(self) -> float:
        return float(np.mean([grain.correlation for grain in self.grains]))


def measure(survey: Survey, model: Path | None, with_grain: bool = True) -> Measurement:
    no_grain = (Grain(),) * survey.values.shape[1]
    if len(survey.histogram[0]) > 1 and is_clean_graphic(survey):
        return Measurement(None, no_grain, 0.0)
    detection, doubt = measure_impulses(survey, model)
    if not with_grain or len(survey.histogram[0]) <= 2:
        return Measurement(detection, no_grain, 0.0)
    grains = measure_grain(survey, doubt, model)
    trusted = doubt < 0.5
    levels = np.sum(survey.values, (0, 2, 3), where=trusted) / np.maximum(trusted.sum((0, 2, 3)), 1)
    variances = [grain.sigma_at(level) ** 2 for grain, level in zip(grains, levels, strict=True)]
    return Measurement(detection, grains, float(np.sqrt(np.mean(variances))))
