"""Markdown tables, in which a figure that misses its goal is marked."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def judged(figure: str, met: bool) -> str:
    return figure if met else f"{figure} **missed**"
