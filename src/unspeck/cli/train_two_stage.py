"""`unspeck train --method two-stage`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

from unspeck.cli.options import parsed_values
from unspeck.errors import UnspeckError

if TYPE_CHECKING:
    from unspeck.training.trainer import Run
    from unspeck.training.two_stage.recipes import Recipe


RecipeName = Annotated[
    str | None,
    Option(
        "--recipe",
        metavar="NAME",
        help="For two-stage: compact (the default, as shipped) or paper (full-size networks).",
    ),
]
Optimiser = Annotated[
    str | None,
    Option(metavar="NAME", help="For two-stage: muon, adam or sgd; the recipe's by default."),
]
Epochs = Annotated[
    int | None,
    Option(min=1, help="For two-stage: in place of --minutes. An epoch is one crop for each image."),
]
Alpha = Annotated[
    float | None,
    Option(help="For two-stage: the detector's weight on clean pixels; 1.1 by default."),
]
Beta = Annotated[
    float | None,
    Option(help="For two-stage: added to that weight on noise pixels; -0.1 by default."),
]
Density = Annotated[
    float | None, Option(help="For two-stage: train on this one density, not on 0.05 to 0.5.")
]
Values = Annotated[
    str | None,
    Option(metavar="A,B", help="For two-stage: train on these two values, such as 16,239, not on a range."),
]


@dataclass(frozen=True)
class Choices:
    """The flags that only this method takes."""

    recipe: str | None
    optimiser: str | None
    epochs: int | None
    alpha: float | None
    beta: float | None
    density: float | None
    values: str | None

    def given(self) -> list[str]:
        return [f"--{name}" for name, value in asdict(self).items() if value is not None]

    def trainer(self, networks: Sequence[str]) -> Callable[[Run], None]:
        """Checks the flags at once, before any image is read."""
        from unspeck.training.two_stage.programme import stages_named, train_stages

        recipe = self._recipe()
        stages = stages_named(networks, recipe)
        if (self.alpha, self.beta) != (None, None) and networks and "detector" not in networks:
            raise UnspeckError("--alpha and --beta belong to the detector, which is not being trained.")

        def train(run: Run) -> None:
            if self.epochs:
                run = replace(run, steps=math.ceil(self.epochs * len(run.training) / recipe.batch))
            # The shipped weights fit no other recipe's networks.
            train_stages(stages, run if recipe.name == "compact" else replace(run, sources=(run.output,)))

        return train

    def _recipe(self) -> Recipe:
        from unspeck.training.two_stage.losses import Penalty
        from unspeck.training.two_stage.recipes import RATES, RECIPES
        from unspeck.training.two_stage.samples import SaltAndPepper

        recipe = RECIPES.get(self.recipe or "compact")
        if recipe is None:
            raise UnspeckError(f"--recipe must be {' or '.join(RECIPES)}, not {self.recipe!r}.")
        optimiser = next((name for name in RATES if name == (self.optimiser or recipe.optimiser)), None)
        if optimiser is None:
            raise UnspeckError(f"--optimiser must be one of {', '.join(RATES)}, not {self.optimiser!r}.")
        if self.epochs and not recipe.epochs_per_cut:
            raise UnspeckError(f"The {recipe.name} recipe has no epochs: give --minutes or --steps.")
        usual = recipe.penalty
        alpha = usual.alpha if self.alpha is None else self.alpha
        penalty = Penalty(alpha, usual.beta if self.beta is None else self.beta)
        noise = SaltAndPepper(self.density, parsed_values(self.values))
        return replace(recipe, optimiser=optimiser, penalty=penalty, noise=noise)
