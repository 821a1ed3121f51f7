"""A picture of a basis."""

import numpy as np
from PIL import Image, ImageDraw

from unspeck.sparse.basis import Basis
from unspeck.sparse.windows import SIDE, Floats, energy

ROWS = 8
SHOWN_PER_FAMILY = 4
ZOOM = 5
CELL = (SIDE + 1) * ZOOM
MARGIN = 24


def draw_basis(basis: Basis) -> Image.Image:
    """The sparse code on the left, and the strongest components of each family on the right."""
    leading = basis.families.bases[:, :SHOWN_PER_FAMILY]
    leading = leading[_roughness(leading[:, 0]).argsort()]
    panels = [
        _panel(basis.filters[_roughness(basis.filters).argsort()]),
        *(_panel(leading[first : first + ROWS], SHOWN_PER_FAMILY) for first in range(0, len(leading), ROWS)),
    ]
    titles = ["Sparse code, coarse to fine", f"Families: the {SHOWN_PER_FAMILY} strongest components of each"]
    lefts = np.cumsum([MARGIN, *(panel.width + MARGIN for panel in panels)]).tolist()
    picture = Image.new("L", (lefts[-1], ROWS * CELL + 3 * MARGIN), 255)
    for left, panel in zip(lefts, panels, strict=False):
        picture.paste(panel, (left, 2 * MARGIN))
    for left, title in zip(lefts, titles, strict=False):
        ImageDraw.Draw(picture).text((left, MARGIN), title, fill=0, font_size=16)
    return picture


def _panel(vectors: Floats, columns: int = ROWS) -> Image.Image:
    """Zero is mid-grey, and each vector is stretched until it reaches black or white."""
    panel = Image.new("L", (columns * CELL, ROWS * CELL), 255)
    for index, square in enumerate(vectors.reshape(-1, SIDE, SIDE)):
        levels = np.rint(127.5 + 127.5 * square / np.abs(square).max()).astype(np.uint8)
        corner = index % columns * CELL, index // columns * CELL
        panel.paste(Image.fromarray(levels.repeat(ZOOM, 0).repeat(ZOOM, 1)), corner)
    return panel


def _roughness(vectors: Floats) -> Floats:
    squares = vectors.reshape(-1, SIDE, SIDE)
    return energy(np.diff(squares, axis=1)).sum(1) + energy(np.diff(squares, axis=2)).sum(1)
