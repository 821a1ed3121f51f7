"""Showing a batch as it runs."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

from unspeck.cli.messages import complain, say
from unspeck.cli.progress import BatchProgress

if TYPE_CHECKING:
    from unspeck.files import Outcome


def show_outcomes(
    outcomes: Iterable[Outcome], total: int, *, as_json: bool, progress: BatchProgress | None = None
) -> None:
    """Report each file as it ends, and exit with status 1 if any failed."""
    statuses: Counter[str] = Counter()
    for outcome in (progress or BatchProgress()).shown(outcomes, total):
        statuses[outcome.status] += 1
        if as_json:
            print(json.dumps(_as_record(outcome)), flush=True)
        elif outcome.status == "written":
            remark = "" if outcome.changed_pixels else " (no pixel changed)"
            mask = f", {outcome.mask_target}" if outcome.mask_target else ""
            say(f"{outcome.source} -> {outcome.target}{mask}{remark}")
        for note in outcome.notes:
            complain(f"{outcome.source}: {note}")
        if outcome.error:
            complain(outcome.error)
    if not as_json and (total > 1 or statuses["skipped"]):
        say(", ".join(f"{statuses[status]} {status}" for status in ("written", "skipped", "failed")))
    if statuses["failed"]:
        raise typer.Exit(1)


def _as_record(outcome: Outcome) -> dict[str, object]:
    return {
        "input": str(outcome.source),
        "output": None if outcome.status == "failed" else str(outcome.target),
        "mask": outcome.mask_target and str(outcome.mask_target),
        "status": outcome.status,
        "pixels": outcome.pixels,
        "changed_pixels": outcome.changed_pixels,
        "notes": outcome.notes,
        "error": outcome.error,
    }
