"""The paper's way of training, and the way in which the shipped weights are trained."""

from collections.abc import Callable
from dataclasses import dataclass, field

from unspeck.training.optimiser import OptimiserName
from unspeck.training.two_stage.compact import CompactMapper, CompactRestorer
from unspeck.training.two_stage.losses import Penalty
from unspeck.training.two_stage.networks import DRUNet, NoiseMapper
from unspeck.training.two_stage.samples import SaltAndPepper

StageNetwork = NoiseMapper | DRUNet | CompactRestorer

RATES: dict[OptimiserName, float] = {"muon": 5e-3, "adam": 1e-4, "sgd": 1e-4}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    detector: Callable[[], StageNetwork]
    restorer: Callable[[], StageNetwork]
    one_stage: Callable[[], StageNetwork]
    optimiser: OptimiserName
    batch: int
    crop: int
    epochs_per_cut: int | None  # the rate is cut tenfold this often; None takes the trainer's own schedule
    graphics: float = 0.0  # the share of crops from generated scenes
    balanced: bool = False  # whether stage two takes the logarithm of each crop's loss
    parent: str | None = None  # the role whose weights give stage two a head start
    penalty: Penalty = field(default_factory=Penalty)
    noise: SaltAndPepper = field(default_factory=SaltAndPepper)


def narrow_drunet() -> DRUNet:
    return DRUNet((16, 32, 48, 64), blocks=1)


PAPER = Recipe(
    name="paper",
    detector=NoiseMapper,
    restorer=DRUNet,
    one_stage=DRUNet,
    optimiser="adam",
    batch=4,
    crop=64,
    epochs_per_cut=100,
)
COMPACT = Recipe(
    name="compact",
    detector=CompactMapper,
    restorer=CompactRestorer,
    one_stage=narrow_drunet,
    optimiser="muon",
    batch=4,
    crop=80,
    epochs_per_cut=None,
    graphics=0.08,
    balanced=True,
    parent="fill-grey",
)
RECIPES = {recipe.name: recipe for recipe in (COMPACT, PAPER)}
