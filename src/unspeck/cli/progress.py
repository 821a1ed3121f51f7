"""The progress bar of a batch, on a terminal."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unspeck.files import Outcome


class BatchProgress:
    """Counts files, and the part of a streamed file that is done, since one can take hours."""

    def __init__(self) -> None:
        self._shares: defaultdict[Path, float] = defaultdict(float)
        self._redraw: Callable[[], None] = lambda: None

    def advance(self, source: Path, share: float) -> None:
        self._shares[source] += share
        self._redraw()

    def shown(self, outcomes: Iterable[Outcome], total: int) -> Iterator[Outcome]:
        if not sys.stderr.isatty():
            yield from outcomes
            return
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeRemainingColumn

        columns = (SpinnerColumn(), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left")
        console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        # Lines are routed above the bar, but not out of a pipe or file that standard output goes to.
        bar = Progress(
            *columns,
            console=console,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
            speed_estimate_period=600,
        )
        with bar:
            files, done = bar.add_task("", total=total), 0
            self._redraw = lambda: bar.update(files, total=total, completed=done + sum(self._shares.values()))
            for outcome in outcomes:
                skipped = outcome.status == "skipped"  # it takes no time, and would spoil the estimate
                total, done = total - skipped, done + (not skipped)
                self._shares.pop(outcome.source, None)
                self._redraw()
                yield outcome
