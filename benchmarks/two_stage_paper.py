"""Puts the claims of the two-stage paper to the test: `python benchmarks/two_stage_paper.py DATA`."""

import argparse
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from quality import psnr, read_set
from scipy import ndimage
from skimage import color, data
from sparse_paper import row, table

import unspeck
from unspeck.training.folder import read_pictures
from unspeck.training.optimiser import OptimiserName
from unspeck.training.pictures import LUMA
from unspeck.training.trainer import Run
from unspeck.training.two_stage.curves import diverged, draw_curves
from unspeck.training.two_stage.losses import Penalty
from unspeck.training.two_stage.networks import NoiseMapper
from unspeck.training.two_stage.programme import train_stage
from unspeck.training.two_stage.recipes import PAPER, RATES, Recipe, narrow_drunet
from unspeck.training.two_stage.samples import SALT, SaltAndPepper
from unspeck.training.two_stage.stages import STAGES

DENSITY, VALUES, EXTREMES = 0.2, (16, 239), (0, 255)
STEPS = 1000
SIDE = 320  # of the centre of each held-back picture, on which the experiments are scored
PENALTY = Penalty()
BETAS = (-1.0, PENALTY.beta, 0.0, 1.0, 10.0)
SMALL = replace(
    PAPER,
    name="small",
    detector=partial(NoiseMapper, 16, 2),
    restorer=narrow_drunet,
    one_stage=narrow_drunet,
    crop=48,
)
NAMES = {"muon": "Muon", "adam": "Adam", "sgd": "SGD"}

Denoiser = Callable[[NDArray], NDArray]


@dataclass(frozen=True)
class Trial:
    """One training run."""

    network: str
    optimiser: OptimiserName = "muon"
    values: tuple[int, int] = VALUES
    beta: float = PENALTY.beta
    rate_factor: float = 1
    budgets: int = 1
    seed: int = 0

    @property
    def rate(self) -> float:
        return RATES[self.optimiser] * self.rate_factor


@dataclass(frozen=True)
class Laboratory:
    """Trains each trial once, and keeps it in `folder`."""

    training: list[NDArray]
    held_back: list[NDArray]
    recipe: Recipe
    steps: int
    folder: Path

    @property
    def images(self) -> list[NDArray]:
        corners = [np.maximum(np.subtract(each.shape[1:], SIDE), 0) // 2 for each in self.held_back]
        pairs = zip(self.held_back, corners, strict=True)
        return [each[0, top : top + SIDE, left : left + SIDE] for each, (top, left) in pairs]

    def trained(self, trial: Trial) -> Path:
        settings = str((self.recipe.name, self.steps, *astuple(trial)))
        output = self.folder / "_".join(re.findall(r"[\w.-]+", settings))
        if not (output / "losses.npy").exists():
            output.mkdir(parents=True, exist_ok=True)
            recipe = replace(
                self.recipe,
                optimiser=trial.optimiser,
                epochs_per_cut=None if trial.optimiser == "muon" else self.recipe.epochs_per_cut,
                penalty=replace(PENALTY, beta=trial.beta),
                noise=SaltAndPepper(DENSITY, trial.values),
            )
            steps = self.steps * trial.budgets
            run = Run(
                self.training, self.held_back, output, (), 0, steps, trial.seed, trial.rate, lambda _: None
            )
            np.save(output / "losses.npy", train_stage(STAGES[trial.network](recipe), run))
        return output

    def losses(self, trial: Trial) -> list[float]:
        return np.load(self.trained(trial) / "losses.npy").tolist()

    @contextmanager
    def model(self, *trials: Trial) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            for trial in trials:
                shutil.copy(next(self.trained(trial).glob("*.onnx")), folder)
            yield Path(folder)

    def score(self, *trials: Trial, values: tuple[int, int] = VALUES) -> str:
        method = "one-stage" if trials[0].network == "one-stage" else "two-stage"
        with self.model(*trials) as model:
            return score(partial(unspeck.denoise, method=method, model=model), self.images, values=values)


def spoilt(images: list[NDArray], **noise: object) -> Iterator[tuple[NDArray, NDArray]]:
    noise = {"density": DENSITY, "values": VALUES} | noise
    return ((unspeck.add_noise(clean, seed=seed, **noise), clean) for seed, clean in enumerate(images))


def score(denoise: Denoiser, images: list[NDArray], **noise: object) -> str:
    return f"{np.mean([psnr(denoise(noisy), clean) for noisy, clean in spoilt(images, **noise)]):.2f}"


def alarms(model: Path | None, images: list[NDArray]) -> list[str]:
    """False alarms, misses, false alarms in bright regions, and the largest patch of those."""
    pairs = list(spoilt(images))
    maps = [unspeck.detect_impulses(noisy, method="two-stage", model=model) for noisy, _ in pairs]
    largest = max(
        np.bincount(ndimage.label(found & (noisy == clean) & (clean >= SALT[0]))[0].ravel())[1:].max(
            initial=0
        )
        for found, (noisy, clean) in zip(maps, pairs, strict=True)
    )
    found, noisy, clean = (np.concatenate(each, None) for each in (maps, *zip(*pairs, strict=True)))
    rates = found[noisy == clean], ~found[noisy != clean], found[(noisy == clean) & (clean >= SALT[0])]
    return [*(f"{100 * each.mean():.2f}%" for each in rates), f"{largest} px"]


def two_against_one(lab: Laboratory) -> None:
    table("Two stages against one", "Optimiser", "Two stages", "One stage", "One stage, twice the steps")
    for optimiser in ("adam", "muon"):
        detector, restorer, baseline = (Trial(network, optimiser) for network in STAGES)
        singles = (lab.score(replace(baseline, budgets=budgets)) for budgets in (1, 2))
        row(NAMES[optimiser], lab.score(detector, restorer), *singles)


def penalty(lab: Laboratory) -> None:
    columns = ("False alarms", "Misses", "False alarms, bright", "Largest patch", "PSNR")
    table(f"The penalty, with alpha = {PENALTY.alpha}", "Optimiser", "Beta", "Seed", *columns)
    trials = [Trial("detector", "adam", beta=beta) for beta in (PENALTY.beta, 0.0)]
    trials += [Trial("detector", beta=beta) for beta in BETAS]
    trials += [Trial("detector", beta=beta, seed=1) for beta in (PENALTY.beta, 0.0)]
    for trial in trials:
        rates = alarms(lab.trained(trial), lab.images)
        row(
            NAMES[trial.optimiser], f"{trial.beta:g}", trial.seed, *rates, lab.score(trial, Trial("restorer"))
        )
    shipped = partial(unspeck.denoise, method="two-stage")
    row("Shipped weights", PENALTY.beta, "", *alarms(None, lab.images), score(shipped, lab.images))


def collapse(lab: Laboratory) -> None:
    table("Other values than those trained on", "Model", "Trained on", "PSNR at 0/255", "PSNR at 16/239")
    for name, network, later in (
        ("One stage", "one-stage", ()),
        ("Two stages", "detector", [Trial("restorer")]),
    ):
        for own in (EXTREMES, VALUES):
            scores = (lab.score(Trial(network, values=own), *later, values=met) for met in (EXTREMES, VALUES))
            row(name, f"{own[0]}/{own[1]}", *scores)


def optimisers(lab: Laboratory) -> None:
    table("Optimisers, on both stages", "Optimiser", "Rate", "PSNR")
    panels: dict[str, dict[str, list[float]]] = {"Stage one": {}, "Stage two": {}}
    for optimiser, factor in (("adam", 1), ("adam", 10), ("sgd", 1), ("sgd", 0.1), ("muon", 1)):
        trials = [Trial(network, optimiser, rate_factor=factor) for network in ("detector", "restorer")]
        failed = [trial.network for trial in trials if diverged(lab.losses(trial))]
        result = f"the {' and '.join(failed)} diverged" if failed else lab.score(*trials)
        row(NAMES[optimiser], f"{trials[0].rate:g}", result)
        for curves, trial in zip(panels.values(), trials, strict=True):
            curves[f"{NAMES[optimiser]}, {trial.rate:g}"] = lab.losses(trial)
    draw_curves(panels, lab.folder / "two-stage-curves.png")


def panel(lab: Laboratory) -> None:
    clean = np.rint(255 * color.rgb2gray(data.astronaut())).astype(np.uint8)[20:276, 150:470]
    noisy, _ = next(spoilt([clean]))
    figure = Figure((13, 5.7), dpi=100, layout="constrained")
    with lab.model(Trial("detector", beta=max(BETAS)), Trial("restorer")) as small:
        models = {"Shipped weights": None, f"Published form, β = {max(BETAS):g}": small}
        for axes, (name, model) in zip(figure.subplots(2, 4), models.items(), strict=True):
            found = unspeck.detect_impulses(noisy, method="two-stage", model=model)
            result = unspeck.denoise(noisy, method="two-stage", model=model)
            views = {"Noisy": noisy, "Noise map": 255 * found, "Zeroed": noisy * ~found}
            views[f"Result, {psnr(result, clean):.1f} dB"] = result
            for each, (title, view) in zip(axes, views.items(), strict=True):
                each.imshow(view, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
                each.set(title=title, xticks=[], yticks=[])
            axes[0].set_ylabel(name)
    figure.savefig(lab.folder / "two-stage-panel.png")


def shipped_weights(set12: list[NDArray]) -> None:
    table("The shipped weights on Set12", "Density", "Values", "PSNR")
    denoise = partial(unspeck.denoise, method="two-stage")
    for density, values in (
        (DENSITY, VALUES),
        (0.05, VALUES),
        (0.5, VALUES),
        (0.2, EXTREMES),
        (0.2, (40, 215)),
    ):
        row(
            f"{density:.0%}",
            f"{values[0]}/{values[1]}",
            score(denoise, set12, density=density, values=values),
        )
    row(f"{DENSITY:.0%}", "16/239, each ±8", score(denoise, set12, jitter=8))


def grey(picture: NDArray) -> NDArray:
    return np.rint(np.tensordot(LUMA, picture, 1)[None] if len(picture) == 3 else picture).astype(np.uint8)


EXPERIMENTS = {each.__name__: each for each in (two_against_one, penalty, collapse, optimisers, panel)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds train/ and test/")
    parser.add_argument(
        "--output", type=Path, default=Path("build/two-stage"), help="for models and pictures"
    )
    parser.add_argument("--steps", type=int, default=STEPS, help="for each network")
    parser.add_argument("--full-size", action="store_true", help="the paper's networks, which need a GPU")
    parser.add_argument("--only", nargs="+", choices=("shipped", *EXPERIMENTS))
    arguments = parser.parse_args()
    parts = arguments.only or ("shipped", *EXPERIMENTS)
    if "shipped" in parts:
        shipped_weights(read_set(arguments.data, "set12"))
    if experiments := [EXPERIMENTS[name] for name in parts if name in EXPERIMENTS]:
        training, held_back = (
            list(map(grey, each)) for each in read_pictures(arguments.data / "train", print)
        )
        recipe = PAPER if arguments.full_size else SMALL
        lab = Laboratory(training, held_back, recipe, arguments.steps, arguments.output)
        for experiment in experiments:
            experiment(lab)
        print(f"\nThe models and pictures are in {arguments.output}.")


if __name__ == "__main__":
    main()
