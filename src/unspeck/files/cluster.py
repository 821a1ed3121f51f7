"""A batch on a `dask.distributed` cluster, whose scheduler does all the placing and retrying."""

import asyncio
import importlib.util
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path

from unspeck.errors import UnspeckError

if importlib.util.find_spec("distributed") is None:
    raise UnspeckError('--scheduler needs Dask: install unspeck with its extra "dask".')

from distributed import Client, Future, KilledWorker, Security
from distributed.comm import connect

from unspeck.files.batch import Outcome, failed, run_job, settled_by_existing_outputs
from unspeck.files.planning import Job
from unspeck.files.tasks import Clean

CONNECT_SECONDS = 5


def connected(address: str) -> Client:
    """Close it, or use it in a `with` block."""
    if not address.strip():  # Dask would start a cluster of its own
        raise UnspeckError("--scheduler needs an address, such as tcp://127.0.0.1:8786.")
    try:
        asyncio.run(asyncio.wait_for(_greet(address), CONNECT_SECONDS))
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise UnspeckError(f"No Dask scheduler answers at {address}.") from error
    except Exception as error:  # the address is parsed in several places
        raise UnspeckError(f"Cannot use {address} as a Dask scheduler: {_one_line(error)}.") from error


def run_on_cluster(
    jobs: Sequence[Job], task: Clean, client: Client, notify: Callable[[str], object] | None = None
) -> Iterator[Outcome]:
    """Yield each job's outcome in order. The workers must see the files under the same absolute paths."""
    if notify and not client.nthreads():
        notify("The cluster has no workers yet; waiting for one.")
    # A worker runs a file on each of its threads, and these add none of their own.
    task = replace(
        task,
        threads=task.threads or 1,
        mask=_absolute(task.mask),
        protect=_absolute(task.protect),
        model=_absolute(task.model),
    )
    settled = [settled_by_existing_outputs(job) for job in jobs]
    remaining = [_for_a_worker(job) for job, outcome in zip(jobs, settled, strict=True) if outcome is None]
    futures = client.map(run_job, remaining, task=task, key="unspeck", pure=False)[::-1]
    for job, outcome in zip(jobs, settled, strict=True):
        yield outcome or _outcome(job, futures.pop())


async def _greet(address: str) -> None:
    """A client would wait for ever on a port that accepts but does not answer, such as the dashboard's."""
    connection = await connect(address, **Security().get_connection_args("client"))
    await connection.close()


def _for_a_worker(job: Job) -> Job:
    # A worker can die between writing and saying so. Its successor must not take that output for an old one.
    is_new = not any(map(os.path.lexists, job.outputs))
    return replace(
        job,
        source=job.source.absolute(),
        target=job.target.absolute(),
        mask_target=_absolute(job.mask_target),
        overwrite=job.overwrite or is_new,
    )


def _outcome(job: Job, future: Future) -> Outcome:
    try:
        outcome: Outcome = future.result()
    except KilledWorker:
        return failed(job, UnspeckError("Each worker that took it died, perhaps for lack of memory."))
    except CancelledError:
        return failed(job, UnspeckError("The scheduler was lost, or cancelled it; --skip-existing resumes."))
    except Exception as error:
        return failed(job, UnspeckError(f"The cluster did not finish it: {_one_line(error)}."))
    mask_target = outcome.mask_target and job.mask_target
    return replace(outcome, source=job.source, target=job.target, mask_target=mask_target)


def _absolute(path: Path | None) -> Path | None:
    return path and path.absolute()


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__
