"""Chooses a frame's restorer. Only one meets each frame, so specialists cost no time."""

from unspeck.methods.photons import PhotonRestorer
from unspeck.methods.restorers import (
    BlobRestorer,
    CameraRestorer,
    ColourlessGrainRestorer,
    Filler,
    GrainRestorer,
    Restorer,
)
from unspeck.noise.detection import MANY
from unspeck.noise.estimate import Measurement
from unspeck.noise.profile import Grain, Impulses
from unspeck.noise.sifting import Sifting
from unspeck.options import Options

MANY_AT_ANY_VALUE = 0.015
MIXED = 0.01  # a density of impulses, where the detector finds them
# How much the variance changes over the frame's range, in its means. The second takes a dark ground.
STEEP, STEEP_IN_PICTURE = 1, 6
DENSE = 0.4
FEW_IMPULSES = 1e-3  # below this density, restoring around each costs less than restoring the frame


def restorer_for(measured: Measurement, grains: tuple[Grain, ...] | None, options: Options) -> Restorer:
    """`grains` is the grain that is to go."""
    impulses, camera, networks = measured.impulses, measured.camera, options.networks
    channels = len(measured.grains)
    if camera and camera.blobs.density:  # it must be told of plain grain even where that is to stay
        told = grains or tuple(each.scaled(camera.plain) for each in measured.grains)
        return BlobRestorer("camera", networks, told, camera)
    if camera and grains:
        return CameraRestorer("camera", networks, grains, camera)
    few = not options.has_mask and impulses.density * channels < FEW_IMPULSES
    if grains and measured.colourless:
        filler = Filler("fill-colour", networks, few, None)
        return ColourlessGrainRestorer("grain-grey", networks, grains[1:2], filler)
    if grains:
        role = (
            _colour_grain_role(impulses, grains) if channels == 3 else _grey_grain_role(measured, grains[0])
        )
        if measured.photons:
            return PhotonRestorer(role, networks, grains, measured.photons)
        return GrainRestorer(role, networks, grains)
    detection = measured.detection
    starry = detection if isinstance(detection, Sifting) and not detection.sharp_picture else None
    role = "fill-colour" if channels == 3 else "star-grey" if starry else _grey_filler_role(impulses)
    return Filler(role, networks, few, starry)


def _colour_grain_role(impulses: Impulses, told: tuple[Grain, ...]) -> str:
    plain = not any(each.correlation or each.gain < 0 for each in told)
    return "grain-colour" if plain and impulses.density < MANY else "mixed-colour"


def _grey_grain_role(measured: Measurement, told: Grain) -> str:
    """The sensor's restorer partly judges the grain for itself, so it cannot be asked for more or less."""
    if measured.impulses.density >= (MANY if isinstance(measured.detection, Sifting) else MIXED):
        return "mixed-grey"
    # That pays where the law is rough, as after a tone curve, but costs a photograph some fine texture.
    smooth = isinstance(measured.detection, Sifting) and not measured.detection.sharp_picture
    steepest = STEEP if smooth or told.gain < 0 else STEEP_IN_PICTURE
    rough = told.correlation or abs(told.gain) > steepest * measured.sigma**2
    return "sensor-grey" if rough and told in measured.grains else "grain-grey"


def _grey_filler_role(impulses: Impulses) -> str:
    if impulses.bright + impulses.dark >= MANY_AT_ANY_VALUE:
        return "random-grey"
    return "dense-grey" if impulses.density >= DENSE else "fill-grey"
