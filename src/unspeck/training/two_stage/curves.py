"""Loss curves as a picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

POINTS = 60
RUNAWAY = 100  # times the first loss

Curves = Mapping[str, Sequence[float]]
"""The loss at each step, by the name of the run."""


def diverged(losses: Sequence[float]) -> bool:
    return not losses[-1] < RUNAWAY * losses[0]


def draw_curves(panels: Mapping[str, Curves], path: Path) -> None:
    figure = Figure((4.2 * len(panels), 3.4), dpi=100, layout="constrained")
    for axes, (title, curves) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for name, losses in curves.items():
            if diverged(losses) and len(curves) > 1:  # it would flatten the other curves
                axes.plot([], [], label=f"{name}: diverged")
                continue
            spans = np.array_split(np.arange(len(losses)), min(POINTS, len(losses)))
            means = [np.take(losses, span).mean() for span in spans]
            axes.plot([span.mean() + 1 for span in spans], means, marker="." * (len(spans) < 10), label=name)
        axes.set(title=title, xlabel="step", ylabel="training loss", yscale="log")
        axes.legend(fontsize="small")
    figure.savefig(path)
