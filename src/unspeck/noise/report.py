"""What `estimate_noise` tells its caller."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unspeck.frames import Survey
from unspeck.noise.estimate import Measurement
from unspeck.noise.profile import Impulses

NO_IMPULSES = 5e-5  # rarer ones cannot be counted in a sample, though they are still removed


@dataclass(frozen=True)
class NoiseReport:
    """An image's noise, in its own units. For several frames, each figure is their median."""

    sigma: float
    """The standard deviation of the grain, at the image's mean level."""
    gain: float
    """How fast the grain's variance grows with the level (units per photon), or 0 if it does not."""
    read_noise: float
    """The standard deviation of the grain at level zero."""
    correlation: float
    """Of the grain, between neighbouring pixels."""
    impulse_density: float
    """The share of samples that are impulses or sensor defects."""
    impulse_values: tuple[float, ...]
    """The values that impulses favour; empty if they take any value."""
    bright_share: float
    """The share of the impulses that are bright."""


def report_frame(survey: Survey, measured: Measurement, whole_numbers: bool) -> NoiseReport:
    origin, span = survey.units.origin, survey.units.span
    impulses = measured.detection.impulses if measured.detection else Impulses()
    centres = [(spot.low + spot.high) / 2 for spot in impulses.spots]
    middle = (survey.histogram[0][0] + survey.histogram[0][-1]) / 2 if centres else 0
    bright = impulses.bright + sum(spot.density for spot in impulses.spots if spot.low > middle)
    density = min(impulses.density, 1) if impulses.density > NO_IMPULSES else 0.0
    values = [origin + centre * span for centre in centres]
    at_zero = [grain.variance + grain.gain * (-origin / span - grain.origin) for grain in measured.grains]
    return NoiseReport(
        sigma=measured.sigma * span,
        gain=float(np.mean([grain.gain for grain in measured.grains])) * span,
        read_noise=float(np.sqrt(max(float(np.mean(at_zero)), 0))) * span,
        correlation=measured.correlation,
        impulse_density=float(density),
        impulse_values=tuple(float(round(value) if whole_numbers else value) for value in values),
        bright_share=float(bright / impulses.density) if density else 0.0,
    )


def combine(reports: Sequence[NoiseReport]) -> NoiseReport:
    typical = sorted(reports, key=lambda report: report.impulse_density)[len(reports) // 2]
    figures = {
        name: float(np.median([getattr(report, name) for report in reports]))
        for name, value in vars(typical).items()
        if isinstance(value, float)
    }
    return NoiseReport(impulse_values=typical.impulse_values, **figures)
