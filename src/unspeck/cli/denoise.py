"""`unspeck denoise`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unspeck.cli import options
from unspeck.cli.outcomes import show_outcomes
from unspeck.errors import UnspeckError


def denoise(
    inputs: options.Inputs,
    output: options.Output = None,
    impulses_only: Annotated[
        bool | None,
        Option(
            "--impulses-only/--with-grain",
            help="Replace defects and keep every other pixel exactly, or remove grain too. "
            "Grain goes by default, except from FITS files with variance planes.",
        ),
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help="auto, two-stage or sparse.")] = "auto",
    sigma: Annotated[
        float | None, Option(help="Known noise level, in the image's units. Estimated if left out.")
    ] = None,
    strength: Annotated[
        float | None, Option(help="Scales grain removal: 1 by default, 0 leaves grain.")
    ] = None,
    polarity: Annotated[
        str, Option(metavar="KIND", help="Which impulses go: both, bright or dark.")
    ] = "both",
    mask: Annotated[
        Path | None, Option(metavar="FILE", help="Image that is non-zero at known bad pixels.")
    ] = None,
    protect: Annotated[
        Path | None, Option(metavar="FILE", help="Image that is non-zero at pixels to keep.")
    ] = None,
    bayer: options.Bayer = None,
    channel_axis: options.ChannelAxis = "auto",
    datasets: options.Datasets = None,
    dtype: options.Dtype = None,
    model: options.Model = None,
    save_mask: Annotated[
        str | None,
        Option(metavar="FILE|DIR", help="Write the replaced pixels as an image that --mask reads."),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page that shows what was changed.")
    ] = None,
    recursive: options.Recursive = False,
    overwrite: options.Overwrite = False,
    skip_existing: options.SkipExisting = False,
    as_json: options.Json = False,
) -> None:
    """Remove noise from images.

    Without -o, photo.png becomes photo.clean.png. Depth, alpha, frames and metadata are kept.
    """
    from unspeck.files import Clean, plan_jobs, run_batch
    from unspeck.report.review import crop_side_for

    if save_mask and save_mask.startswith("-"):  # taken for a switch, it would swallow the next flag
        raise UnspeckError(f"--save-mask needs a file or folder after it, not {save_mask}.")
    jobs = plan_jobs(
        inputs,
        output,
        recursive=recursive,
        exact=bool(impulses_only),
        overwrite=overwrite,
        skip_existing=skip_existing,
        also_read=[path for path in (mask, protect, model) if path],
        save_mask=save_mask,
        report=report,
    )
    task = Clean(
        impulses_only=impulses_only,
        method=method,
        sigma=sigma,
        strength=strength,
        polarity=polarity,
        mask=mask,
        protect=protect,
        bayer=bayer,
        dtype=dtype,
        model=model,
        selection=options.selection(datasets, channel_axis),
        keep_flags=save_mask is not None,
        crop_side=crop_side_for(len(jobs)) if report else None,
    )
    task.check()
    outcomes = run_batch(jobs, task)
    if report:
        from unspeck.files.reporting import reported

        outcomes = reported(outcomes, report, overwrite=overwrite)
    show_outcomes(outcomes, len(jobs), as_json=as_json)
