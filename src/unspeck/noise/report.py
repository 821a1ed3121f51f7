"""What `estimate_noise` tells its caller."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unspeck.frames import Survey
from unspeck.noise.estimate import Measurement
from unspeck.options import Polarity

NO_IMPULSES = 5e-5  # rarer ones cannot be counted in a sample, though they are still removed
_ONE_SIDED = 0.9
_SMEARED = 0.2


@dataclass(frozen=True, repr=False)
class NoiseReport:
    """An image's noise, in its own units. For several frames, each figure is their median."""

    sigma: float
    """The standard deviation of the grain, at the image's mean level."""
    gain: float
    """How fast the grain's variance grows with the level (units per photon); negative if it falls."""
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

    @property
    def polarity(self) -> Polarity | None:
        """Which side nine impulses in ten lie on, or "both"; None if there are none."""
        if not self.impulse_density:
            return None
        if max(self.bright_share, 1 - self.bright_share) < _ONE_SIDED:
            return "both"
        return "bright" if self.bright_share > 0.5 else "dark"

    @property
    def follows_signal(self) -> bool:
        """Whether the grain is stronger where the image is brighter, as shot noise is."""
        return self.gain > 0

    def findings(self) -> tuple[tuple[str, str], ...]:
        """The report in plain words, as pairs of a label and a phrase."""
        return ("Impulses", self._impulses_in_words()), ("Grain", self._grain_in_words())

    def __str__(self) -> str:
        return "\n".join(f"{label + ':':<10}{words}" for label, words in self.findings())

    def __repr__(self) -> str:
        shown = (
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in vars(self).items()
        )
        return f"NoiseReport({', '.join(shown)})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        row = '<tr><th>{}</th><td style="text-align: left">{}</td></tr>'
        return f"<table>{''.join(row.format(*finding) for finding in self.findings())}</table>"

    def _impulses_in_words(self) -> str:
        if self.polarity is None:
            return "none found in the sample"
        values = " and ".join(", ".join(map(amount, self.impulse_values)).rsplit(", ", 1))
        where = (
            f"at the value{'s' * (len(self.impulse_values) > 1)} {values}" if values else "at no fixed value"
        )
        side = f"{self.bright_share:.0%} bright, the rest dark" if self.polarity == "both" else self.polarity
        return f"{percentage(self.impulse_density)} of samples, {where}; {side}"

    def _grain_in_words(self) -> str:
        if not self.sigma:
            return "none found"
        words = f"sigma {amount(self.sigma)} in the image's units"
        if self.follows_signal:
            words += f" at its mean level, growing with the signal (gain {amount(self.gain)}"
            words += f", read noise {amount(self.read_noise)})" if self.read_noise else ")"
        elif self.gain:
            words += " at its mean level, stronger in the dark parts"
        else:
            words += ", the same at every level"
        if self.correlation >= _SMEARED:
            words += f"; smeared between neighbours (correlation {self.correlation:.2f})"
        return words


def amount(value: float) -> str:
    """Three significant digits, or every digit before the point."""
    return f"{value:.0f}" if 100 <= abs(value) < 1e10 else f"{value:.3g}"


def percentage(share: float) -> str:
    digits = np.format_float_positional(100 * share, 3 if share >= 0.1 else 2, fractional=False, trim="-")
    return f"{digits}%"


def report_frame(survey: Survey, measured: Measurement, whole_numbers: bool) -> NoiseReport:
    origin, span = survey.units.origin, survey.units.span
    impulses = measured.impulses
    centres = [(spot.low + spot.high) / 2 for spot in impulses.spots]
    middle = (survey.histogram[0][0] + survey.histogram[0][-1]) / 2 if centres else 0
    bright = impulses.bright + sum(spot.density for spot in impulses.spots if spot.low > middle)
    density = min(impulses.density, 1) if impulses.density > NO_IMPULSES else 0.0
    values = [origin + centre * span for centre in centres]
    decimals = 0 if whole_numbers else 5 - math.floor(math.log10(span))  # past these, float32's error shows
    at_zero = [grain.variance + grain.gain * (-origin / span - grain.origin) for grain in measured.grains]
    return NoiseReport(
        sigma=measured.sigma * span,
        gain=float(np.mean([grain.gain for grain in measured.grains])) * span,
        read_noise=float(np.sqrt(max(float(np.mean(at_zero)), 0))) * span,
        correlation=measured.correlation,
        impulse_density=float(density),
        impulse_values=tuple(round(float(value), decimals) + 0.0 for value in values),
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
