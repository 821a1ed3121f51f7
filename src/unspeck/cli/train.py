"""`unspeck train`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unspeck.cli.messages import complain, say
from unspeck.errors import UnspeckError


def train(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Clean images, in any subfolders.")],
    output: Annotated[
        Path, Option("--output", "-o", help="The folder for the models. Training goes on from any it holds.")
    ],
    networks: Annotated[
        list[str] | None,
        Option(
            "--network",
            help="detector, meter, grain-grey, fill-grey, grain-colour or fill-colour. Repeatable; default all.",
        ),
    ] = None,
    minutes: Annotated[float, Option(min=0.001, help="The time for all the networks together.")] = 60,
    steps: Annotated[
        int | None, Option(min=1, help="Steps for each network, in place of --minutes: repeats exactly.")
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    rate: Annotated[float | None, Option(min=0, help="The peak learning rate.")] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Do not start from the shipped weights.")
    ] = False,
) -> None:
    """Train models on your own images, on a CUDA GPU where there is one."""
    if not (find_spec("torch") and find_spec("onnx")):
        raise UnspeckError("Training needs PyTorch and ONNX: install unspeck with its [train] extra.")
    from unspeck.runtime.model_file import SHIPPED
    from unspeck.training.folder import read_pictures
    from unspeck.training.programme import tasks_named, train_networks
    from unspeck.training.trainer import Run

    tasks = tasks_named(networks or ())
    training, validation = read_pictures(folder, complain)
    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UnspeckError(f"The folder {output} cannot be made: {error.strerror}.") from error
    say(f"Training on {len(training)} pictures, with {len(validation)} held back.")
    sources = (output,) if from_scratch else (output, SHIPPED)
    train_networks(tasks, Run(training, validation, output, sources, 60 * minutes, steps, seed, rate, say))
    say(f"Use the result with --model {output}")
