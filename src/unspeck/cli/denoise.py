"""`unspeck denoise`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from unspeck.cli import options
from unspeck.cli.messages import complain
from unspeck.cli.outcomes import show_outcomes
from unspeck.cli.progress import BatchProgress
from unspeck.errors import UnspeckError

if TYPE_CHECKING:
    from unspeck.files import Clean, Job, Outcome


def denoise(
    inputs: options.Inputs,
    output: options.Output = None,
    impulses_only: Annotated[
        bool | None,
        Option(
            "--impulses-only/--with-grain",
            help="Replace defects and keep every other pixel exactly, or remove grain too. "
            "Grain goes by default, except from files with variance planes.",
        ),
    ] = None,
    method: Annotated[
        str, Option(metavar="NAME", help="auto, two-stage, sparse or sparse-published.")
    ] = "auto",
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
    device: options.Device = "auto",
    threads: options.Threads = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Send the files to a dask.distributed cluster.")
    ] = None,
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
    options.cap_libraries(threads)
    from unspeck.files import Clean, plan_jobs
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
        device=device,
        threads=threads,
        selection=options.selection(datasets, channel_axis),
        keep_flags=save_mask is not None,
        crop_side=crop_side_for(len(jobs)) if report else None,
    )
    progress = BatchProgress()
    with _running(jobs, task, scheduler, progress) as outcomes:
        if report:
            from unspeck.files.reporting import reported

            outcomes = reported(outcomes, report, overwrite=overwrite)
        show_outcomes(outcomes, len(jobs), as_json=as_json, progress=progress)


@contextmanager
def _running(
    jobs: list[Job], task: Clean, scheduler: str | None, progress: BatchProgress
) -> Iterator[Iterator[Outcome]]:
    from unspeck.files import run_batch, run_job
    from unspeck.runtime.devices import check_name

    if scheduler is not None:
        from unspeck.files.cluster import connected, run_on_cluster

        check_name(task.device)
        replace(task, device="cpu").check()  # the workers can have a GPU that this machine lacks
        for name in ("distributed", "distributed.client"):  # they log tracebacks of what is reported anyway
            logging.getLogger(name).setLevel(logging.CRITICAL)
        with connected(scheduler) as client:
            yield run_on_cluster(jobs, task, client, complain)
        return
    task.check()
    if task.threads:  # reading and writing beside the computing would go past the cap
        yield (run_job(job, task, progress.advance) for job in jobs)
    else:
        yield run_batch(jobs, task, progress.advance)
