"""Cosmic rays on generated star fields, beside astroscrappy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special
from tables import judged, table

import unspeck
from unspeck.noise.simulate import Noise, add_impulses

SIDE, SPACING, READ_NOISE = 512, 24, 5.0
SKIES = (30, 200, 2000)
WIDTHS = (2, 2.5, 3, 4)


@dataclass(frozen=True)
class Field:
    """In electrons."""

    unhit: NDArray
    hit: NDArray
    sigma: NDArray
    sky: float
    apertures: NDArray  # each star's pixels hold its number, from 1


def star_field(fwhm: float, sky: float, seed: int) -> Field:
    """Stars with peaks from 5 to 1,000 sigmas of the sky, and hits from about 3 to 3,000."""
    rng = np.random.default_rng(seed)
    grid = np.mgrid[SPACING : SIDE - SPACING : SPACING, SPACING : SIDE - SPACING : SPACING].reshape(2, -1)
    centres = grid + rng.uniform(-4, 4, grid.shape)
    sky_sigma, width = np.sqrt(sky + READ_NOISE**2), fwhm / 2.355
    # The FWHM is that of the image, which the pixels' own width has widened.
    down, across = np.diff(
        special.ndtr((np.arange(SIDE + 1) - centres[..., None]) / np.sqrt(width**2 - 1 / 12))
    )
    fluxes = sky_sigma * np.exp(rng.uniform(np.log(5), np.log(1000), len(down))) * 2 * np.pi * width**2
    scene = sky + (down.T * fluxes) @ across
    unhit = (rng.poisson(scene) + rng.normal(0, READ_NOISE, scene.shape)).astype(np.float32)
    rays = Noise(tracks=25, hot=2e-4, height=100 * sky_sigma)
    hit = add_impulses(unhit[None], rays, rng, (0, 1), whole_numbers=False)[0][0]
    apertures = np.zeros((SIDE, SIDE), int)
    rows, columns = np.ogrid[:SIDE, :SIDE]
    for number, (row, column) in enumerate(centres.T, 1):
        apertures[np.hypot(rows + 0.5 - row, columns + 0.5 - column) <= 1.5 * fwhm] = number
    return Field(unhit, hit, np.sqrt(scene + READ_NOISE**2), sky, apertures)


def outcomes(field: Field, cleaned: NDArray) -> tuple[NDArray, NDArray]:
    """Whether each unhit star kept its flux within 1%, and whether each hit above 10 sigma is within 5."""
    stars = np.setdiff1d(field.apertures, [0, *field.apertures[field.hit != field.unhit]])
    before, after = (ndimage.sum(each - field.sky, field.apertures, stars) for each in (field.unhit, cleaned))
    strong = field.hit - field.unhit > 10 * field.sigma
    return np.abs(after / before - 1) <= 0.01, (np.abs(cleaned - field.unhit) < 5 * field.sigma)[strong]


def astroscrappy(frame: NDArray) -> NDArray:
    from astroscrappy import detect_cosmics

    return detect_cosmics(frame, gain=1.0, readnoise=READ_NOISE, satlevel=np.inf)[1]


def stars() -> str:
    settings = [(fwhm, sky) for fwhm in WIDTHS for sky in SKIES]
    fields = [star_field(fwhm, sky, seed) for seed, (fwhm, sky) in enumerate(settings)]

    def shares(clean: Callable[[NDArray], NDArray]) -> list[float]:
        results = zip(*(outcomes(field, clean(field.hit)) for field in fields), strict=True)
        return [np.concatenate(each).mean() for each in results]

    kept, repaired = shares(unspeck.remove_impulses)
    rows = (
        (
            "`remove_impulses`, blind",
            judged(f"{kept:.1%}", kept >= 0.99),
            judged(f"{repaired:.1%}", repaired >= 0.98),
        ),
        ("astroscrappy, run and told gain and read noise", *(f"{each:.1%}" for each in shares(astroscrappy))),
    )
    return table(("Star fields", "Unhit stars kept (goal 99%)", "Hit pixels repaired (goal 98%)"), rows)
