"""Trains the default method's networks in turn, sharing out the time."""

from collections.abc import Sequence
from dataclasses import replace

from unspeck.errors import UnspeckError
from unspeck.training.catalogue import TASKS
from unspeck.training.tasks import Task
from unspeck.training.trainer import Run, train_network


def tasks_named(roles: Sequence[str]) -> list[Task]:
    """All of them if none is named. The detector comes first, since the others learn from its output."""
    if unknown := set(roles) - set(TASKS):
        raise UnspeckError(f"There is no network {min(unknown)!r}; choose from {', '.join(TASKS)}.")
    return [task for role, task in TASKS.items() if role in roles or not roles]


def train_networks(tasks: Sequence[Task], run: Run) -> None:
    total_share = sum(task.share for task in tasks)
    for task in tasks:
        train_network(task, replace(run, seconds=run.seconds * task.share / total_share))
