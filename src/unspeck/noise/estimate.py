"""Measures all of a frame's noise, from its survey."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from unspeck.frames import Survey
from unspeck.noise.camera import CameraNoise, measure_camera
from unspeck.noise.clipping import is_clipped_grain
from unspeck.noise.content import (
    is_clean_graphic,
    is_eight_bit,
    is_finished_photograph,
    is_flat_but_for_rounding,
    without_padding,
)
from unspeck.noise.detection import MANY, Detection, count_impulses, density_at_a_glance, untold_detector
from unspeck.noise.grain import is_colourless, measure_grain
from unspeck.noise.photons import Photons, measure_photons, possible_photons
from unspeck.noise.profile import Grain, Impulses
from unspeck.noise.sifting import Sifting, sifting_for
from unspeck.noise.specks import Specks, measure_specks
from unspeck.noise.tones import is_clean_in_few_tones
from unspeck.noise.unevenness import Unevenness
from unspeck.runtime.sessions import Networks

SMEARED = 0.3  # a correlation between neighbours
# These are in 8-bit levels.
TEXTURES = (4.8, 7.0)  # a clean photograph can seem to have this much white grain
SMEARED_TEXTURE = 10.0
UNSEEN = 2.0  # removing this much leaves a photograph within 42 dB of itself
UNSEEN_FROM_CAMERA = 2.3

DOUBTS = (0.1, 0.25)  # the meter's, for each of TEXTURES: it is unsure where no patch is plain
MANY_EXACT = 0.15  # neither demosaicing nor JPEG leaves so many impulses at an exact value
SOME_DARK, SOME_FAVOURED, SOME_BRIGHT = 3e-4, 3e-3, 8e-3  # densities of impulses
MANY_AMONG_PHOTONS = 0.005  # the sieve misses some of so many, and each is huge
BRIEF_LOOK = 6  # a stride through the patches, where the noise is explained already


@dataclass(frozen=True)
class Measurement:
    """In the survey's normalised units."""

    detection: Detection | Sifting | Specks | None  # None in a clean drawing or dither, and among blobs
    grains: tuple[Grain, ...]  # one for each channel
    sigma: float = 0.0  # over all channels, at their mean levels
    noise_share: float = 0.0  # of sigma; the rest may be the picture's own texture
    texture: float = TEXTURES[0]  # in 8-bit levels: weaker white grain may be a photograph's own
    camera: CameraNoise | None = None  # where the noise has been through demosaicing or JPEG
    colourless: bool = False  # whether three channels share one grain
    unevenness: Unevenness | None = None  # where `grains` are only the means over the frame
    photons: Photons | None = None  # where there are only a few in a pixel

    @property
    def correlation(self) -> float:
        return float(np.mean([grain.correlation for grain in self.grains]))

    @property
    def loudest_grains(self) -> tuple[Grain, ...]:
        if not self.unevenness:
            return self.grains
        factor = float(np.quantile(self.unevenness.scales, 0.95))
        return tuple(grain.scaled(factor) for grain in self.grains)

    @property
    def impulses(self) -> Impulses:
        if self.detection:
            return self.detection.impulses
        return self.camera.blobs if self.camera else Impulses()


def measure(survey: Survey, networks: Networks) -> Measurement:
    if photons := measure_photons(survey):
        return _with_photons(photons, survey, networks)
    no_grain, levels = (Grain(),) * survey.values.shape[1], len(survey.histogram[0])
    if levels > 1 and (is_clean_graphic(survey) or is_clean_in_few_tones(survey)):
        return Measurement(None, no_grain)
    if levels == 2:
        return Measurement(measure_specks(survey), no_grain)
    survey = without_padding(survey)
    untold = untold_detector(survey, networks)
    if levels < 2:
        return Measurement(count_impulses(untold, survey)[0], no_grain)

    detection, measured = _impulses_and_grain(untold, survey)
    spots = untold.impulses.spots
    if spots and all(is_clipped_grain(spot, survey, measured.grains) for spot in spots):
        detection, measured = _impulses_and_grain(replace(untold, impulses=Impulses(counted=False)), survey)
    white = _is_plainly_white(measured, survey)
    if white and detection.impulses.density < MANY:
        finder = _finder_of_few(survey, detection, measured.loudest_grains)
        measured = replace(measured, detection=finder, colourless=is_colourless(survey, measured.sigma))
    elif is_flat_but_for_rounding(survey):  # the detector takes its many small dots for a picture's
        rounding = (Grain(survey.step**2 / 12),) * len(no_grain)
        measured = replace(measured, detection=sifting_for(survey, detection, rounding))
    elif not white:
        measured = replace(measured, detection=detection.without_grain())
    if _may_be_from_camera(survey, detection.impulses) and (
        camera := measure_camera(survey, detection.impulses, networks, BRIEF_LOOK if white else 1)
    ):
        return _with_camera(measured, camera, survey, white)
    return measured


def _finder_of_few(survey: Survey, detection: Detection, grains: tuple[Grain, ...]) -> Detection | Sifting:
    """In a photograph the detector finds more than the sieve, but it takes stars for bright impulses."""
    sifting, impulses = sifting_for(survey, detection, grains), detection.impulses
    favoured = sum(spot.density for spot in impulses.spots)
    plenty = impulses.dark >= SOME_DARK or favoured >= SOME_FAVOURED or sifting.impulses.bright >= SOME_BRIGHT
    starry = impulses.bright > max(10 * impulses.dark, 2 * sifting.impulses.bright, SOME_FAVOURED)
    return detection if sifting.sharp_picture and impulses.counted and plenty and not starry else sifting


def _with_photons(photons: Photons, survey: Survey, networks: Networks) -> Measurement:
    channels, untold = survey.values.shape[1], untold_detector(survey, networks)
    # The levels of a few photons would pass for favoured values, and their dots for impulses.
    spots = tuple(spot for spot in untold.impulses.spots if spot.low > photons.ceiling)
    untold = replace(untold, impulses=replace(untold.impulses, spots=spots), ceiling=photons.ceiling)
    detection: Detection | Sifting = sifting_for(survey, untold, (photons.cautious_grain,) * channels)
    if detection.impulses.density > MANY_AMONG_PHOTONS:
        detection = count_impulses(untold, survey)[0]
    return Measurement(detection, (photons.grain,) * channels, photons.sigma, 1.0, photons=photons)


def _impulses_and_grain(untold: Detection, survey: Survey) -> tuple[Detection, Measurement]:
    if density := density_at_a_glance(untold, survey):
        return _with_impulses(untold, survey, many=density >= MANY)
    measured = _with_grain(untold, survey, survey.unknown.astype(np.float32))
    if _is_plainly_white(measured, survey):  # the sieve counts them, and sooner
        return untold, measured
    detection = count_impulses(untold, survey)[0]
    return detection, replace(measured, detection=detection)


def _may_be_from_camera(survey: Survey, impulses: Impulses) -> bool:
    untouched = sum(spot.density for spot in impulses.spots) > MANY_EXACT or possible_photons(survey)
    return not untouched and (survey.values.shape[1] == 3 or is_eight_bit(survey))


def _with_impulses(untold: Detection, survey: Survey, many: bool) -> tuple[Detection, Measurement]:
    """Some of the patches are enough to count many impulses, but not to tell faint grain from texture."""

    def measured_on(part: Survey) -> tuple[Detection, Measurement]:
        detection, doubt = count_impulses(untold, part)
        return detection, _with_grain(detection, part, doubt)

    easy = untold.impulses.density >= MANY or survey.values.shape[1] > 1  # favoured values, or more samples
    if many and (part := survey.thinned(4 if easy else 2)) is not survey:
        detection, measured = measured_on(part)
        if not measured.noise_share or measured.sigma >= SMEARED_TEXTURE * survey.step:
            return detection, measured
    return measured_on(survey)


def _with_grain(detection: Detection, survey: Survey, doubt: NDArray[np.float32]) -> Measurement:
    grains, sigmas, sigma, least_doubt, unevenness = measure_grain(survey, doubt, detection.networks)
    measured = Measurement(detection, grains, sigma, texture=float(np.interp(least_doubt, DOUBTS, TEXTURES)))
    measured = replace(measured, noise_share=_share_that_is_noise(survey, measured))
    # Only plain grain in the quietest parts shows that the loud ones are not sand or gravel.
    if unevenness and _is_plainly_white(replace(measured, sigma=sigma * unevenness.scales.min()), survey):
        even = tuple(Grain(each**2, correlation=measured.correlation) for each in sigmas)
        return replace(measured, grains=even, unevenness=unevenness)
    return measured


def _is_plainly_white(measured: Measurement, survey: Survey) -> bool:
    plain = (
        measured.sigma >= measured.texture * survey.step
        if is_finished_photograph(survey)
        else measured.noise_share > 0
    )
    return plain and measured.correlation <= SMEARED and all(grain.variance for grain in measured.grains)


def _share_that_is_noise(survey: Survey, measured: Measurement) -> float:
    """A finished 8-bit photograph has a fine texture of a few levels that its owner takes for the picture."""
    levels = measured.sigma / survey.step
    if not is_finished_photograph(survey):
        return float(measured.sigma > 1e-5 and levels > 0.25)
    texture = SMEARED_TEXTURE if measured.correlation > SMEARED else measured.texture
    if measured.impulses.density >= 0.01:  # filling alone keeps every good pixel exact
        return float(levels >= texture)
    if levels < 1.5:
        return 0.0
    if not UNSEEN < levels < texture:
        return 1.0
    return float(np.interp(levels, [texture - 0.6, texture], [UNSEEN, texture]) / levels)


def _with_camera(measured: Measurement, camera: CameraNoise, survey: Survey, white: bool) -> Measurement:
    """Chooses between the two meters' accounts of the noise."""
    unseen = UNSEEN_FROM_CAMERA * camera.level
    share = 1.0 if camera.plain else min(unseen, camera.sigma) / (camera.sigma or 1)
    grains = (Grain(camera.sigma**2, 0, 0, camera.correlation, *survey.limits),) * len(measured.grains)
    from_camera = Measurement(measured.detection, grains, camera.sigma, share, camera=camera)
    if camera.blobs.density:  # the other networks take their rings for grain
        return replace(from_camera, detection=None)
    if measured.impulses.density >= MANY:
        return measured
    # Only JPEG hides grain from the first meter, and it is photographs that are saved so.
    may_be_hidden = is_finished_photograph(survey) or (is_eight_bit(survey) and len(grains) == 3)
    if not may_be_hidden and not (camera.plain and measured.sigma > camera.sigma / 2):
        return measured
    if not camera.plain:
        return measured if white or measured.sigma * measured.noise_share > unseen else from_camera
    if measured.sigma < camera.sigma:
        return from_camera
    grains = tuple(replace(each, correlation=camera.correlation) for each in measured.grains)
    return replace(measured, grains=grains, noise_share=1.0, camera=camera)
