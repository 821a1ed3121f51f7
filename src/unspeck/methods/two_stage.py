"""The two stages of Yang, Liu and Zeng: one network maps impulses, they go black, another fills the dots."""

from dataclasses import dataclass

import numpy as np

from unspeck.errors import UnspeckError
from unspeck.frames import Flags, Planes, Survey, Tile
from unspeck.methods.contract import Repair
from unspeck.methods.holes import bridge_holes
from unspeck.noise.sifting import count_nearby
from unspeck.options import Options
from unspeck.runtime.model_file import file_for
from unspeck.runtime.sessions import Network, load_network

DETECTOR, RESTORER, ONE_STAGE = "two-stage-detector", "two-stage-restorer", "one-stage"
ROLES = {"two-stage": (DETECTOR, RESTORER), ONE_STAGE: (ONE_STAGE,)}
THRESHOLD = 0.5
OUTLYING = 0.002  # the share of samples that may lie beyond black, and beyond white
OVERSHOOT = 0.25  # how far beyond them stage two still sees a value as it is
NEARLY_BLACK = np.float32(1e-6)


def check(options: Options) -> None:
    method, model = options.method, options.model
    if options.sigma or options.strength not in (0, 1):
        raise UnspeckError(f"The {method} method removes only impulses, so it takes no sigma or strength.")
    if method == ONE_STAGE and (options.goal != "denoise" or options.polarity != "both"):
        raise UnspeckError("The one-stage method finds no impulses: it redraws every pixel. Use 'two-stage'.")
    if model is None:
        if method == ONE_STAGE:
            raise UnspeckError(
                "The one-stage method ships no weights: give it a model from "
                "`unspeck train --method two-stage --network one-stage`."
            )
    elif model.is_dir():
        if not any(file_for(role, model).exists() for role in ROLES[method]):
            raise UnspeckError(f"The folder {model} holds no model for the {method} method.")
    elif (role := load_network(model).card.role) not in ROLES[method]:
        raise UnspeckError(f"{model} is a {role} model, which the {method} method does not use.")
    for role in ROLES[method]:  # so that a broken file stops a batch before it starts
        options.networks.for_role(role)


def prepare(survey: Survey, options: Options) -> TwoStageTreatment | OneStageTreatment | None:
    if len(survey.histogram[0]) < 2 and not options.has_mask:
        return None
    first = options.networks.for_role(ROLES[options.method][0])
    scale = _as_stored(survey, first) if first.card.recipe.get("values") else _stretched(survey)
    return (OneStageTreatment if options.method == ONE_STAGE else TwoStageTreatment)(scale, options)


def black_out(image: Planes, noise_map: Flags) -> Planes:
    """Equation 1. A clean black pixel is lifted by a trace, so that 0 means noise and nothing else."""
    return np.where(noise_map, np.float32(0), np.where(image == 0, NEARLY_BLACK, image))


def _lone(flags: Flags) -> Flags:
    """Those with no other among their eight neighbours."""
    return flags & (count_nearby(flags) == 1)


@dataclass(frozen=True)
class GreyScale:
    """The levels that stand for the paper's 0 and 255. The networks see those as 0 and 1."""

    black: float
    white: float

    def onto(self, values: Planes) -> Planes:
        return (values - self.black) / (self.white - self.black)

    def back(self, image: Planes) -> Planes:
        return image * (self.white - self.black) + self.black


@dataclass(frozen=True)
class _Treatment:
    scale: GreyScale
    options: Options

    @property
    def networks(self) -> list[Network]:
        return [self.options.networks.for_role(role) for role in ROLES[self.options.method]]

    @property
    def halo(self) -> int:
        return sum(network.card.receptive_field for network in self.networks)

    @property
    def alignment(self) -> int:
        return max(network.card.alignment for network in self.networks)


class TwoStageTreatment(_Treatment):
    def apply(self, tile: Tile) -> Repair:
        detector, restorer = self.networks
        values, gaps = bridge_holes(tile)
        image = self.scale.onto(values)
        noise_map = _by_channel(detector, image.clip(0, 1)) > THRESHOLD
        if gaps is not None:
            noise_map |= gaps
        only_the_map = self.options.goal == "detect_impulses" and self.options.polarity == "both"
        if only_the_map or not noise_map.any():
            return Repair(values, noise_map, everywhere=False)
        seen = image.clip(-OVERSHOOT, 1 + OVERSHOOT)
        # A hot pixel that stage one missed stays, but must not spill into the fills beside it.
        restored = _by_channel(restorer, black_out(seen, noise_map | _lone(seen != image)))
        return Repair(np.where(noise_map, self.scale.back(restored), values), noise_map, everywhere=False)


class OneStageTreatment(_Treatment):
    """The paper's baseline: a DRUNet straight from the noisy image to the clean one."""

    def apply(self, tile: Tile) -> Repair:
        restored = _by_channel(self.networks[0], self.scale.onto(bridge_holes(tile)[0]).clip(0, 1))
        return Repair(self.scale.back(restored), np.zeros(restored.shape, bool), everywhere=True)


def _by_channel(network: Network, image: Planes) -> Planes:
    return network.run_in_batches(image=image[:, None])[:, 0]


def _stretched(survey: Survey) -> GreyScale:
    """Salt and pepper lie at or near a frame's ends, whatever its units."""
    levels, counts = survey.histogram
    if len(levels) < 2:
        return GreyScale(-0.5, 0.5)
    black, white = levels[
        np.searchsorted(np.cumsum(counts), np.array([OUTLYING, 1 - OUTLYING]) * counts.sum())
    ]
    if black == white:
        black, white = levels[[0, -1]]
    return GreyScale(float(black), float(white))


def _as_stored(survey: Survey, network: Network) -> GreyScale:
    """A stretch would move the only two values that this network knows."""
    origin, span = survey.units.origin, survey.units.span
    stored = survey.histogram[0].astype(float) * span + origin
    if not np.allclose(stored, np.rint(stored).clip(0, 255), atol=1e-3):
        raise UnspeckError(
            f"{network.path} was trained on two exact values, so it takes only whole numbers from 0 to 255."
        )
    return GreyScale(-origin / span, (255 - origin) / span)
