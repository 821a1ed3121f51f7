"""Writing the HTML report of a batch."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from unspeck import io
from unspeck.files.batch import Outcome
from unspeck.report.page import Entry, Page


def reported(outcomes: Iterable[Outcome], path: Path, *, overwrite: bool = False) -> Iterator[Outcome]:
    """Pass the outcomes on, and write their page after the last. The task needs a `crop_side`."""
    io.check_creatable(path)
    page, all_failed = Page(), True
    for outcome in outcomes:
        remarks = (*outcome.notes, *([outcome.error] if outcome.error else []))
        changed = (outcome.changed_pixels or 0) / (outcome.pixels or 1)
        page.add(Entry(str(outcome.source), outcome.status, remarks, changed, outcome.review))
        all_failed &= outcome.status == "failed"
        yield replace(outcome, review=None)
    if not all_failed:  # or a mistyped name would leave a page in the way of the next try
        io.write_bytes(page.html(), path, overwrite=overwrite)
