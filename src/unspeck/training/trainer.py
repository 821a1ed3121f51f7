"""Trains one network for a set time, and keeps its best weights on disk."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from unspeck.errors import UnspeckError
from unspeck.noise.detection import DETECTORS
from unspeck.runtime.model_file import ModelCard, file_for
from unspeck.runtime.sessions import load_network
from unspeck.training.batches import Batches, BatchSource, on_device
from unspeck.training.catalogue import TASKS
from unspeck.training.export import agree, export, read_weights
from unspeck.training.inheritance import inherited
from unspeck.training.optimiser import OptimiserName, Optimisers, StepCuts, has_fast_bfloat16
from unspeck.training.pictures import Pictures
from unspeck.training.replay import echoed, replayed
from unspeck.training.steps import RecordedStepper, Stepper
from unspeck.training.tasks import Task, with_doubt

WARM_UP_STEPS = 100
DECAY_SHARE = 0.8
AVERAGING = 0.995
VALIDATION_BATCHES = 12
SECONDS_PER_CHECK = 240
STEPS_PER_CHECK = 5000  # in a run that is counted in steps
GPU_BATCH_FACTOR = 6


class Lesson(Protocol):
    """What stands in for a `Task` where a network has samples of its own and needs no detector.

    Its network has the attributes `reach` and `alignment`, for the model card.
    """

    role: str
    parent: str | None
    channels: int
    crop: int
    batch: int
    rate: float

    def network(self) -> nn.Module: ...

    def batches(self, photographs: Sequence[NDArray], size: int, seed: int) -> BatchSource: ...

    def inputs(self, batch: Any) -> dict[str, Tensor]: ...

    def losses(self, output: Tensor, batch: Any) -> Tensor: ...

    def score(self, losses: Tensor) -> float: ...

    def settings(self) -> dict[str, Any]:
        """For the model card."""


@dataclass(frozen=True)
class Run:
    training: Sequence[NDArray]
    validation: Sequence[NDArray]
    output: Path
    sources: tuple[Path, ...]  # folders of weights to go on from, in order of preference
    seconds: float
    steps: int | None = None  # in place of `seconds`, for a run that repeats exactly
    seed: int = 0
    rate: float | None = None
    log: Callable[[str], None] = print
    optimiser: OptimiserName = "muon"
    cuts: StepCuts | None = None  # in place of the schedule that ends with the run; the batch is then fixed
    on_loss: Callable[[float], None] | None = None  # told each step's loss

    def weights_file(self, role: str | None) -> Path | None:
        paths = (file_for(role, folder) for folder in self.sources) if role else ()
        return next((path for path in paths if path.exists()), None)


@contextmanager
def _without_subnormals() -> Iterator[None]:
    """They slow a CPU down. The switch changes all of the thread's arithmetic, so it must not stay on."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_without_subnormals()
def train_network(task: Task | Lesson, run: Run) -> float:
    """Returns the best validation score, which is that of the file left in the output folder."""
    started = time.monotonic()
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(run.seed)
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.matmul.allow_tf32 = True
    network, earlier_steps = _starting_network(task, run, device)
    averaged = network if run.cuts else copy.deepcopy(network)
    prepare = _preparer(task, run, device)
    fills_gpu = device.type == "cuda" and not run.cuts
    size = task.batch * (GPU_BATCH_FACTOR if fills_gpu else 1)
    crop = task.gpu_crop if fills_gpu and isinstance(task, Task) else task.crop

    held_back = _batches(task, run.validation, 3 * task.batch, task.crop, 0)
    checks = [prepare(held_back[index]) for index in range(VALIDATION_BATCHES)]
    check_inputs = [task.inputs(batch) for batch in checks]
    best = -float("inf")

    def keep_if_best(step: int) -> None:
        nonlocal best
        with torch.no_grad():
            pairs = zip(check_inputs, checks, strict=True)
            score = task.score(torch.cat([task.losses(averaged(**given), batch) for given, batch in pairs]))
        run.log(f"{task.role}: step {step}, {time.monotonic() - started:.0f} s, validation {score:.3f} dB")
        if score > best:
            best = score
            recipe: dict[str, Any] = {"steps": earlier_steps + step, "batch": size, "crop": crop}
            recipe |= {
                "optimiser": run.optimiser,
                "rate": rate,
                "seed": run.seed,
                "pictures": len(run.training),
                "score": round(score, 3),
            }
            export(averaged, check_inputs[0], _card(task, network, recipe), file_for(task.role, run.output))

    def loss_of(batch: Any) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, has_fast_bfloat16(device), cache_enabled=False):
            output = network(**task.inputs(batch))
        return task.losses(output, batch).mean()

    rate = run.rate or task.rate
    batches = _batches(task, run.training, size, crop, run.seed + 1).stream(earlier_steps, device)
    if fills_gpu:
        batches = replayed(batches, prepare)
    else:
        batches = echoed(map(prepare, batches)) if isinstance(task, Task) else map(prepare, batches)
    stepper = (RecordedStepper if fills_gpu else Stepper)(
        network, loss_of, Optimisers(network, run.optimiser), math.inf if run.cuts else 1.0
    )
    keep_if_best(0)
    last_check = time.monotonic()
    for step, batch in enumerate(batches, 1):
        done = (step - 1) / run.steps if run.steps else (time.monotonic() - started) / run.seconds
        if done >= 1:
            keep_if_best(step - 1)
            break
        own_share = min(step / WARM_UP_STEPS, 1, (1 - done) / DECAY_SHARE)
        loss = stepper.step(
            batch, rate * (run.cuts.share(earlier_steps + step - 1) if run.cuts else own_share)
        )
        if averaged is not network:
            follow = get_ema_multi_avg_fn(min(AVERAGING, 1 - 10 / (step + 9)))
            follow(list(averaged.parameters()), list(network.parameters()), None)
        if run.on_loss:
            run.on_loss(loss.item())
        if step % STEPS_PER_CHECK == 0 if run.steps else time.monotonic() - last_check > SECONDS_PER_CHECK:
            keep_if_best(step)
            last_check = time.monotonic()
    return best


def _batches(
    task: Task | Lesson, photographs: Sequence[NDArray], size: int, crop: int, seed: int
) -> BatchSource:
    if isinstance(task, Task):
        return Batches(Pictures(photographs), task.mix, task.channels, crop, size, seed)
    return task.batches(photographs, size, seed)


def _preparer(task: Task | Lesson, run: Run, device: torch.device) -> Callable[[Any], Any]:
    """What brings a batch onto the device, with the doubt of the detectors that have weights."""
    if not (isinstance(task, Task) and task.heeds_detector):
        return partial(on_device, device=device)
    roles = [role for role in DETECTORS if TASKS[role].channels == task.channels and run.weights_file(role)]
    detectors = {role: _starting_network(TASKS[role], run, device)[0] for role in roles}
    return partial(with_doubt, detectors=detectors, device=device)


def _card(task: Task | Lesson, network: Any, recipe: dict[str, Any]) -> ModelCard:
    if isinstance(task, Task):
        return ModelCard(task.role, task.receptive_field, task.alignment, recipe)
    return ModelCard(task.role, network.reach, network.alignment, recipe | task.settings())


def _starting_network(task: Task | Lesson, run: Run, device: torch.device) -> tuple[nn.Module, int]:
    """The network with the best weights at hand, and how many steps those have had in this role."""
    network, steps = task.network(), 0
    if path := run.weights_file(task.role):
        network, steps = _stored_network(task, path, run), load_network(path).card.recipe.get("steps", 0)
    elif task.parent and (path := run.weights_file(task.parent)):
        parent = TASKS[task.parent]
        weights = _stored_network(parent, path, run).state_dict()
        network.load_state_dict(inherited(network.state_dict(), weights, task.channels // parent.channels))
    return network.to(device, memory_format=torch.channels_last), steps  # type: ignore[call-overload]


def _stored_network(task: Task | Lesson, path: Path, run: Run) -> nn.Module:
    """Weights of the right shapes may still be for other features, and saving them anew would spoil them."""
    network = task.network().eval()
    inputs = task.inputs(_batches(task, run.validation[:1], 2, task.crop, 0)[0])
    with suppress(RuntimeError):
        network.load_state_dict(read_weights(path))
        if agree(network, load_network(path), inputs):
            return network.train()
    raise UnspeckError(
        f"{path} holds a network of another shape, so training cannot go on from it: "
        "choose another output folder."
    )
