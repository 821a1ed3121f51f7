"""`unspeck train`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
        str, Option(metavar="NAME", help="auto trains networks; sparse learns a basis, without PyTorch.")
    ] = "auto",
    networks: Annotated[
        list[str] | None,
        Option(
            "--network",
            help="detector, meter, grain-grey, fill-grey, grain-colour or fill-colour. "
            "Repeatable; default all.",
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
) -> None:
    """Train models on your own images. Networks use a CUDA GPU where there is one."""
    if method in ("sparse", "sparse-published"):
        if networks or from_scratch or (minutes, steps, rate) != (None, None, None):
            raise UnspeckError(
                "The sparse method has no network, so it takes none of "
                "--network, --minutes, --steps, --rate and --from-scratch."
            )
        train_sparse(folder, output, seed)
        return
    if method != "auto":
        raise UnspeckError(f"--method must be auto or sparse, not {method!r}.")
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
    seconds = 60 * (minutes or MINUTES)
    train_networks(tasks, Run(training, validation, output, sources, seconds, steps, seed, rate, say))
    say(f"Use the result with --model {output}")
