"""Trains the paper's networks in turn, and draws how their losses fell."""

from collections.abc import Sequence
from dataclasses import replace

from unspeck.errors import UnspeckError
from unspeck.training.optimiser import StepCuts
from unspeck.training.trainer import Run, train_network
from unspeck.training.two_stage.curves import diverged, draw_curves
from unspeck.training.two_stage.recipes import Recipe
from unspeck.training.two_stage.stages import STAGES, Stage


def stages_named(names: Sequence[str], recipe: Recipe) -> list[Stage]:
    """Both stages if none is named."""
    if unknown := set(names) - set(STAGES):
        raise UnspeckError(f"There is no network {min(unknown)!r}; choose from {', '.join(STAGES)}.")
    return [stage(recipe) for name, stage in STAGES.items() if name in (names or ("detector", "restorer"))]


def train_stages(stages: Sequence[Stage], run: Run) -> None:
    total_share = sum(stage.share for stage in stages)
    for stage in stages:
        train_stage(stage, replace(run, seconds=run.seconds * stage.share / total_share))


def train_stage(stage: Stage, run: Run) -> list[float]:
    """Returns the loss at each step, whose picture it leaves beside the model."""
    recipe = stage.recipe
    losses: list[float] = []
    cuts = (
        StepCuts(recipe.epochs_per_cut * len(run.training) / recipe.batch) if recipe.epochs_per_cut else None
    )
    try:
        train_network(stage, replace(run, optimiser=recipe.optimiser, cuts=cuts, on_loss=losses.append))
    finally:
        if losses:
            curves = {f"{recipe.name} recipe, {recipe.optimiser}": losses}
            draw_curves({stage.role: curves}, run.output / f"{stage.role}-loss.png")
    if losses and diverged(losses):
        run.log(f"{stage.role}: training diverged, so the best earlier weights were kept. Lower the rate.")
    return losses
