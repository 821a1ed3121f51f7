"""`unspeck add-noise`."""

from typing import Annotated

from typer import Option

from unspeck.cli import options
from unspeck.cli.outcomes import show_outcomes


def add_noise(
    inputs: options.Inputs,
    output: options.Output = None,
    sigma: Annotated[float, Option(help="Standard deviation of Gaussian grain, in the image's units.")] = 0,
    density: Annotated[float, Option(help="Share of samples that impulses replace, from 0 to 1.")] = 0,
    values: Annotated[
        str | None,
        Option(metavar="A[,B]", help="The impulses' values, such as 0,255. Random if left out."),
    ] = None,
    jitter: Annotated[float, Option(help="Each impulse varies by up to this much.")] = 0,
    whole_pixels: Annotated[
        bool, Option("--whole-pixels", help="Impulses hit all channels of a pixel.")
    ] = False,
    gain: Annotated[float, Option(help="Adds shot noise: the image's units for each photon.")] = 0,
    correlation: Annotated[float, Option(help="Of the grain between neighbours, from 0 to 0.95.")] = 0,
    hot: Annotated[float, Option(help="Share of pixels that are hot, from 0 to 1.")] = 0,
    tracks: Annotated[int, Option(help="Number of cosmic-ray tracks.")] = 0,
    seed: Annotated[int | None, Option(help="Makes the noise repeatable.")] = None,
    channel_axis: options.ChannelAxis = "auto",
    datasets: options.Datasets = None,
    dtype: options.Dtype = None,
    recursive: options.Recursive = False,
    overwrite: options.Overwrite = False,
    skip_existing: options.SkipExisting = False,
    as_json: options.Json = False,
) -> None:
    """Add simulated noise to images.

    Without -o, photo.png becomes photo.noisy.png, and so does photo.jpg: JPEG would smear the noise.
    """
    from unspeck.files import AddNoise, plan_jobs, run_batch

    task = AddNoise(
        sigma=sigma,
        density=density,
        values=options.parsed_values(values),
        jitter=jitter,
        whole_pixels=whole_pixels,
        gain=gain,
        correlation=correlation,
        hot=hot,
        tracks=tracks,
        seed=seed,
        dtype=dtype,
        selection=options.selection(datasets, channel_axis),
    )
    jobs = plan_jobs(
        inputs,
        output,
        label="noisy",
        recursive=recursive,
        exact=task.exact,
        overwrite=overwrite,
        skip_existing=skip_existing,
    )
    task.check()
    show_outcomes(run_batch(jobs, task), len(jobs), as_json=as_json)
