"""The noise that each network trains on. Everything here is in 0-255."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from unspeck.noise.detection import DETECTORS, detector_role
from unspeck.noise.profile import Grain, Impulses, Spot
from unspeck.noise.sifting import KNEE, logarithmic, sky_level
from unspeck.noise.simulate import Noise, Planes, add_impulses
from unspeck.training.grains import SIGMAS, resampled, with_grain
from unspeck.training.jpeg import through_jpeg
from unspeck.training.pictures import Pictures, blow_out, sharpen
from unspeck.training.scenes import log_uniform

FAINT_CORRELATION = 0.25


class GrainShares(NamedTuple):
    none: float = 0
    white: float = 0
    shot: float = 0
    smeared: float = 0


class ImpulseShares(NamedTuple):
    none: float = 0
    fixed: float = 0
    jittered: float = 0
    random: float = 0
    both: float = 0
    sensor: float = 0  # a few hot and dead pixels, and tracks
    dark_current: float = 0  # many hot pixels, most of them faint
    holes: float = 0  # marked by the user


@dataclass(frozen=True)
class Mix:
    """Relative shares of each kind of scene and noise."""

    grain: GrainShares
    impulses: ImpulseShares
    sparse: float  # the chance of few impulses
    least_density: float = 0.03  # where they are not few
    skew: float = 1.35  # towards that density; 1 spreads them evenly
    graphics: float = 0.08
    science: float = 0.04
    sensor_science: float = 0.5  # the chance of a scientific scene under sensor defects
    sigmas: tuple[float, float] = SIGMAS
    faint: float = 0.12  # the chance of barely visible grain
    compressed: float = 0.0  # the chance that a picture without grain has been through JPEG
    sharpened: float = 0.0  # the chance that a picture was sharpened before it met the noise
    resampled: float = 0.0  # the chance that a picture was enlarged, moved or smeared, with any white grain
    blown: float = 0.0  # the chance that whole areas are black or white, as salt and pepper are
    untold: float = 0.0  # the chance that the detector is not told the rates of impulses
    strays: float = 0.0  # the chance of a few impulses of any value, among those at fixed values
    sifted: bool = False  # as the sieve hands a frame on: with its defects marked, on a logarithmic scale

    def draw(self, pictures: Pictures, channels: int, size: int, rng: Generator) -> Sample:
        return _draw_sample(pictures, self, channels, size, rng)


class Sample(NamedTuple):
    """One crop as arrays, or a batch of them as tensors."""

    clean: Any
    noisy: Any
    bad: Any
    doubt: Any  # `bad`, until a detector has had its say
    detector: Any  # its place in DETECTORS, or -1 where `bad` is given
    grain: Any  # Grain.vector() for each channel
    measured_grain: Any  # the same, with the errors of a blind estimate
    spots: Any
    rates: Any
    span: Any
    unlisted: Any  # the share of samples that are impulses outside the spots
    typical_error: Any  # about the mean squared error that a good restorer leaves


def _draw_sample(pictures: Pictures, mix: Mix, channels: int, size: int, rng: Generator) -> Sample:
    kind = _pick(mix.impulses, rng)
    science = {"sensor": mix.sensor_science, "dark_current": 0.2}.get(kind, mix.science)
    crop = pictures.crop(rng, channels, size, mix.graphics, science)
    clean, grain_kind = crop.pixels, _pick(mix.grain, rng)
    if mix.sharpened and not crop.scientific and rng.random() < mix.sharpened:
        clean = sharpen(clean, rng)
    if mix.blown and rng.random() < mix.blown:
        clean = blow_out(clean, rng)
    from_sensor = kind in ("sensor", "dark_current") or crop.scientific
    if from_sensor and rng.random() < 0.85:
        grain_kind = "shot" if rng.random() < 0.6 else "white"
    faint = rng.random() < (0.85 if kind == "dark_current" else 0.5 if from_sensor else mix.faint)
    if grain_kind == "none" and rng.random() < mix.compressed:
        clean = through_jpeg(clean, rng)
    noisy, grains = with_grain(clean, grain_kind, faint, rng, mix.sigmas)
    if mix.resampled and not grains[0].correlation and rng.random() < mix.resampled:
        clean, (noisy, grains) = resampled(clean, (noisy, grains), rng)
    sigma = float(np.mean([grain.sigma_at(float(clean.mean())) for grain in grains]))

    eight_bit = rng.random() < (0.15 if from_sensor else 0.35 if kind == "none" and sigma else 0.85)
    if eight_bit:
        noisy = np.clip(np.rint(noisy), 0, 255)
    if eight_bit or (noisy.min() == 0 and grain_kind == "shot"):
        grains = [replace(grain, low=0, high=255 if eight_bit else np.inf) for grain in grains]

    recipes = _impulse_recipes(kind, sigma, crop.scientific, mix, rng)
    bad = holes(clean.shape, rng) if kind == "holes" else np.zeros(clean.shape, bool)
    for recipe in recipes:
        noisy, hit = add_impulses(before := noisy, recipe, rng, (0, 255), eight_bit)
        # Filling a barely warm pixel would do more harm than leaving it.
        bad |= hit & (noisy - before > max(1.5 * sigma, 3)) if kind == "dark_current" else hit
    if eight_bit:
        noisy = np.clip(np.rint(noisy), 0, 255)

    typical_error = _typical_error(sigma, float(bad.mean()), kind, channels, crop.scientific)
    if mix.sifted:
        sky = sky_level(noisy)
        knee = KNEE * max(grains[0].sigma_at(sky), 0.1)
        clean, noisy = (logarithmic(each, sky, knee) for each in (clean, noisy))
        typical_error = 0.12 * float(bad.mean()) + 1e-4

    span = 255 * rng.uniform(0.7, 1.05) + 3 * sigma * (not eight_bit)
    if from_sensor or (not recipes and rng.random() < 0.3):
        span = max(float(np.ptp(np.percentile(noisy, [1, 99]))), 2) * log_uniform(rng, 1, 4)
    prior = _prior_as_measured(recipes, noisy, clean, bad, span, mix.untold, rng)
    fields = (
        clean,
        noisy,
        bad,
        bad,
        -1 if kind == "holes" or mix.sifted else DETECTORS.index(detector_role(prior, channels, 255)),
        [grain.vector() for grain in grains],
        [_grain_as_measured(grain, clean, eight_bit, rng).vector() for grain in grains],
        prior.spot_map(noisy, span),
        prior.rates(),
        span,
        prior.bright + prior.dark,
        typical_error,
    )
    return Sample(*(np.asarray(field, np.float32) for field in fields))


def _typical_error(sigma: float, share_bad: float, kind: str, channels: int, scientific: bool) -> float:
    density = min(share_bad, 0.95) * (1 if kind in ("fixed", "jittered") else 2)
    fill_error = 70 * density / (1 - 0.8 * min(density, 1)) * (0.1 if scientific else 1)
    return min(3.2 * sigma, 0.4 * sigma**2) / channels**0.4 + fill_error / channels**0.8 + 0.01


def _pick(shares: GrainShares | ImpulseShares, rng: Generator) -> str:
    return shares._fields[int(np.searchsorted(np.cumsum(shares), rng.random() * sum(shares), "right"))]


def _impulse_recipes(kind: str, sigma: float, scientific: bool, mix: Mix, rng: Generator) -> list[Noise]:
    sparse = rng.random() < mix.sparse
    if kind in ("none", "holes"):
        return []
    whole_pixels = rng.random() < 0.2
    if kind == "dark_current":
        tracks = int(rng.choice([0, 1, 2, 4])) * scientific  # in a photograph they would cost its highlights
        return [
            Noise(
                hot=rng.uniform(0.02, 0.35),
                height=max(2 * sigma, log_uniform(rng, 2, 60)),
                spread=rng.uniform(0.8, 2.2),
                clustering=0.3 * rng.random() ** 2,
            ),
            Noise(tracks=tracks, height=max(sigma, 1) * log_uniform(rng, 4, 400)),
        ]
    if kind == "sensor":
        return [
            Noise(
                hot=log_uniform(rng, 0.001, 0.02),
                dead=log_uniform(rng, 0.0005, 0.01) * (rng.random() < 0.3),
                tracks=int(rng.choice([0, 0, 1, 2, 4])),
                height=max(sigma, 0.5) * log_uniform(rng, 3, 200),
                spread=rng.uniform(0.8, 2.2),
                clustering=rng.uniform(0, 0.5),
                whole_pixels=whole_pixels,
            )
        ]

    def density(most: float) -> float:
        most *= 0.7 if sigma and rng.random() < 0.8 else 1
        if sparse:
            return log_uniform(rng, 0.001, 0.05)
        return mix.least_density + (most - mix.least_density) * rng.random() ** mix.skew

    pairs = np.array([(0, 255), (rng.integers(0, 45), rng.integers(210, 256)), rng.integers(0, 256, 2)])
    values = pairs[rng.choice(3, p=[0.35, 0.45, 0.2])]
    if rng.random() < 0.12:
        values = rng.choice(values, 1)
    fixed = Noise(density=density(0.96), values=tuple(map(float, values)), whole_pixels=whole_pixels)
    random = Noise(density=density(0.62), whole_pixels=whole_pixels)
    strays = [Noise(density=log_uniform(rng, 4e-4, 6e-3))] if mix.strays and rng.random() < mix.strays else []
    return {
        "fixed": [*strays, fixed],
        "jittered": [replace(fixed, jitter=int(rng.integers(1, 15)))],
        "random": [random],
        "both": [replace(random, density=random.density * 0.7), replace(fixed, density=fixed.density / 3)],
    }[kind]


def holes(shape: tuple[int, ...], rng: Generator) -> NDArray[np.bool_]:
    """Blocks, rows and columns."""
    marked = np.zeros(shape, bool)
    for _ in range(rng.integers(3, 12)):
        length = int(rng.integers(2, 12)) if rng.random() < 0.5 else shape[1]
        rows, columns = rng.permutation([int(rng.integers(1, 4)), length])
        top, left = rng.integers(shape[1] - rows + 1), rng.integers(shape[2] - columns + 1)
        marked[:, top : top + rows, left : left + columns] = True
    return marked


def _grain_as_measured(grain: Grain, clean: Planes, eight_bit: bool, rng: Generator) -> Grain:
    """On a plain background, a frame shows neither its gain nor how rounding adds to its grain."""
    if rng.random() < 0.4:
        grain = replace(grain, variance=grain.sigma_at(float(np.median(clean))) ** 2, gain=0)
    if grain.correlation < FAINT_CORRELATION and rng.random() < 0.6:
        # The meter then takes part of the grain for the picture.
        grain = replace(grain, correlation=0).scaled(1 - 0.6 * grain.correlation)
    rounded = replace(grain, variance=grain.variance + (1 / 12 if eight_bit else 1e-2))
    return rounded.scaled(rng.lognormal(0, 0.1))


def _prior_as_measured(
    recipes: list[Noise],
    noisy: Planes,
    clean: Planes,
    bad: NDArray[np.bool_],
    span: float,
    untold: float,
    rng: Generator,
) -> Impulses:
    """What measuring the whole frame would say of these impulses, errors included."""
    spots = []
    for recipe in recipes:
        for value in recipe.values or ():
            density = recipe.density / len(recipe.values or ()) * rng.lognormal(0, 0.2)
            reach = recipe.jitter + 0.5 + (rng.integers(2) if recipe.jitter else 0)
            if density > 0.003 or rng.random() < 0.6:
                centre = float(np.clip(value, 0, 255))
                spots.append(Spot(max(centre - reach, -0.5), min(centre + reach, 255.5), density))
    if rng.random() < 0.12:  # clipping or a flat colour, taken for impulses
        value = float(rng.choice([noisy.min(), noisy.max(), rng.choice(noisy.ravel())]))
        spots.append(Spot(value - span / 512, value + span / 512, log_uniform(rng, 1e-4, 5e-3)))

    others = bad & (Impulses(tuple(spots)).spot_map(noisy, span) == 0)
    rates = np.array([np.mean(others & (noisy > clean)), np.mean(others & (noisy < clean))])
    if any(recipe.density and not recipe.values for recipe in recipes):
        rates += rng.random() ** 0.5 * (rates.mean() - rates)  # the frame is not as bright as this crop
    bright, dark = (rates * rng.lognormal(-0.05, 0.2) + log_uniform(rng, 1e-4, 3e-3)) * rng.lognormal(
        0, 0.2, 2
    )
    return Impulses(tuple(spots), bright, dark, counted=rng.random() > untold)
