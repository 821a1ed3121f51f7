"""For each of the paper's networks: what it is given, and its loss."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from numpy.typing import NDArray
from torch import Tensor

from unspeck.methods.two_stage import DETECTOR, ONE_STAGE, RESTORER
from unspeck.training.pictures import Pictures
from unspeck.training.two_stage.losses import asymmetric_loss, frobenius_loss
from unspeck.training.two_stage.recipes import RATES, Recipe, StageNetwork
from unspeck.training.two_stage.samples import Examples

EASY_ERROR = 40 / 255**2  # for each dot; crops with less do not take over a balanced loss


class Stage(ABC):
    """A `trainer.Lesson`."""

    role: str
    share: float  # of the time
    channels = 1
    parent: str | None = None

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.batch, self.crop, self.rate = recipe.batch, recipe.crop, RATES[recipe.optimiser]

    @abstractmethod
    def network(self) -> StageNetwork: ...

    @abstractmethod
    def losses(self, output: Tensor, batch: Any) -> Tensor: ...

    def inputs(self, batch: Any) -> dict[str, Tensor]:
        return {"image": batch.noisy}

    def score(self, losses: Tensor) -> float:
        """The PSNR of the output, in decibels."""
        return float(-10 * (2 * losses.mean() / self.crop**2).log10())

    def batches(self, photographs: Sequence[NDArray], size: int, seed: int) -> Examples:
        groups = [[each] for each in photographs] if self.recipe.epochs_per_cut else [photographs]
        sources = [Pictures(group) for group in groups]
        return Examples(sources, self.recipe.noise, self.recipe.graphics, self.crop, size, seed)

    def settings(self) -> dict[str, Any]:
        return {"recipe": self.recipe.name, **asdict(self.recipe.noise)}


class Mapping(Stage):
    role = DETECTOR
    share = 0.25

    def network(self) -> StageNetwork:
        return self.recipe.detector()

    def losses(self, output: Tensor, batch: Any) -> Tensor:
        return asymmetric_loss(output, batch.noise_map, self.recipe.penalty)

    def settings(self) -> dict[str, Any]:
        return super().settings() | asdict(self.recipe.penalty)


class Filling(Stage):
    role = RESTORER
    share = 0.75

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.parent = recipe.parent

    def network(self) -> StageNetwork:
        return self.recipe.restorer()

    def inputs(self, batch: Any) -> dict[str, Tensor]:
        return {"image": batch.dotted}

    def losses(self, output: Tensor, batch: Any) -> Tensor:
        losses = frobenius_loss(output, batch.clean)
        if not self.recipe.balanced:
            return losses
        return (2 * losses / (batch.noise_map.sum((1, 2, 3)) + 1) / EASY_ERROR + 1).log()

    def score(self, losses: Tensor) -> float:
        return float(-10 / math.log(10) * losses.mean()) if self.recipe.balanced else super().score(losses)


class Baseline(Stage):
    role = ONE_STAGE
    share = 1.0

    def network(self) -> StageNetwork:
        return self.recipe.one_stage()

    def losses(self, output: Tensor, batch: Any) -> Tensor:
        return frobenius_loss(output, batch.clean)


STAGES: dict[str, type[Stage]] = {"detector": Mapping, "restorer": Filling, "one-stage": Baseline}
