"""`unspeck train`."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unspeck.cli import train_two_stage as two_stage
from unspeck.cli.messages import complain, say
from unspeck.cli.train_sparse import train_sparse
from unspeck.errors import UnspeckError

MINUTES = 60


def train(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Clean images, in any subfolders.")],
    output: Annotated[
        Path,
        Option("--output", "-o", help="The folder for the models. Networks go on from any that it holds."),
    ],
    method: Annotated[
        str,
        Option(
            metavar="NAME", help="auto and two-stage train networks; sparse learns a basis, without PyTorch."
        ),
    ] = "auto",
    networks: Annotated[
        list[str] | None,
        Option(
            "--network",
            help="Such as detector or grain-grey; a wrong name lists them. Repeatable; default all. "
            "For two-stage: detector, restorer or one-stage; default the first two.",
        ),
    ] = None,
    minutes: Annotated[
        float | None, Option(min=0.001, help=f"The time for all the networks together; {MINUTES} by default.")
    ] = None,
    steps: Annotated[
        int | None, Option(min=1, help="Steps for each network, in place of --minutes: repeats exactly.")
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    rate: Annotated[float | None, Option(min=0, help="The peak learning rate.")] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Do not start from the shipped weights.")
    ] = False,
    recipe: two_stage.RecipeName = None,
    optimiser: two_stage.Optimiser = None,
    epochs: two_stage.Epochs = None,
    alpha: two_stage.Alpha = None,
    beta: two_stage.Beta = None,
    density: two_stage.Density = None,
    values: two_stage.Values = None,
) -> None:
    """Train models on your own images. Networks use a CUDA GPU where there is one."""
    choices = two_stage.Choices(recipe, optimiser, epochs, alpha, beta, density, values)
    if method != "two-stage" and choices.given():
        raise UnspeckError(f"{choices.given()[0]} is only for --method two-stage.")
    if epochs and (minutes or steps):
        raise UnspeckError("--epochs sets the length of the run, so it takes no --minutes or --steps.")
    if method in ("sparse", "sparse-published"):
        if networks or from_scratch or (minutes, steps, rate) != (None, None, None):
            raise UnspeckError(
                "The sparse method has no network, so it takes none of "
                "--network, --minutes, --steps, --rate and --from-scratch."
            )
        train_sparse(folder, output, seed)
        return
    if method not in ("auto", "two-stage"):
        raise UnspeckError(f"--method must be auto, two-stage or sparse, not {method!r}.")
    if not all(map(find_spec, ("torch", "onnx", "matplotlib"))):
        raise UnspeckError(
            "Training needs PyTorch, ONNX and Matplotlib: install unspeck with its [train] extra."
        )
    from unspeck.runtime.model_file import SHIPPED
    from unspeck.training.folder import read_pictures
    from unspeck.training.programme import tasks_named, train_networks
    from unspeck.training.trainer import Run

    names = networks or ()
    trainer = partial(train_networks, tasks_named(names)) if method == "auto" else choices.trainer(names)
    training, validation = read_pictures(folder, complain)
    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UnspeckError(f"The folder {output} cannot be made: {error.strerror}.") from error
    say(f"Training on {len(training)} pictures, with {len(validation)} held back.")
    sources = (output,) if from_scratch else (output, SHIPPED)
    seconds = 60 * (minutes or MINUTES)
    trainer(Run(training, validation, output, sources, seconds, steps, seed, rate, say))
    use = "" if method == "auto" else f"--method {'one-stage' if networks == ['one-stage'] else method} "
    say(f"Use the result with {use}--model {output}")
