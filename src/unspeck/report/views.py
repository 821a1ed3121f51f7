"""A plane as 8-bit pictures: whole, or reduced and in crops that keep single pixels."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from unspeck.report.plane import Plane


@dataclass(frozen=True, eq=False)
class View:
    title: str
    before: Image.Image
    after: Image.Image
    removed: Image.Image
    flags: np.ndarray
    reduction: int = 1


def views_of(plane: Plane, crop_side: int) -> tuple[View, ...]:
    rows, columns = plane.before.shape[1:]
    reduction = math.ceil(math.sqrt(rows * columns) / (2 * crop_side))
    if reduction == 1:
        return (_view("Whole picture", plane, plane),)
    overview = _view(f"Whole picture, reduced {reduction}×", plane, plane, reduction)
    corners = [(top, left) for top in _starts(rows, crop_side) for left in _starts(columns, crop_side)]
    crops = {
        (top, left): plane.part(slice(top, top + crop_side), slice(left, left + crop_side))
        for top, left in corners
    }
    most_changed = max(crops, key=lambda corner: np.square(crops[corner].removed).sum())
    corners.remove(most_changed)
    most_detailed = max(corners, key=lambda corner: _detail(crops[corner]))
    chosen = (("Most changed area", most_changed), ("Finest detail", most_detailed))
    return (
        overview,
        *(
            _view(f"{title}, from x {left}, y {top}", crops[top, left], plane)
            for title, (top, left) in chosen
        ),
    )


def _starts(length: int, side: int) -> list[int]:
    return np.linspace(0, max(length - side, 0), math.ceil(length / side)).astype(int).tolist()


def _detail(crop: Plane) -> float:
    """Where the result has most fine structure, harm would show first."""
    values = np.where(crop.known, crop.after, np.nan)
    return float(sum(np.nansum(np.abs(np.diff(values, axis=axis))) for axis in (1, 2)))


def _view(title: str, shown: Plane, whole: Plane, reduction: int = 1) -> View:
    reach = whole.removed_reach
    strips: list[list[np.ndarray]] = []
    for band in shown.bands(reduction):
        pictures = (
            _picture(np.where(band.absent, np.nan, band.before), *whole.stretch),
            _picture(np.where(band.absent, np.nan, band.after), *whole.stretch),
            _picture(band.removed, -reach, reach, inks_mix=False),
            # In floats, so that one flagged pixel still marks its block.
            Image.fromarray(band.flagged_pixels.astype(np.float32)),
        )
        strips.append([np.asarray(picture.reduce(reduction)) for picture in pictures])
    *sides, flags = (np.concatenate(each) for each in zip(*strips, strict=True))
    before, after, removed = map(Image.fromarray, sides)
    return View(title, before, after, removed, flags > 0, reduction)


def _picture(values: np.ndarray, black: float, white: float, inks_mix: bool = True) -> Image.Image:
    """What holds no value is drawn black."""
    scaled = (np.clip(values, black, white, dtype=float) - black) * (255 / (white - black))
    samples = np.moveaxis(np.rint(np.nan_to_num(scaled)).astype(np.uint8), 0, -1)
    rows, columns, channels = samples.shape
    if channels == 4 and not inks_mix:
        return Image.fromarray(np.rint(255 - samples.mean(-1)).astype(np.uint8))
    mode = {1: "L", 3: "RGB", 4: "CMYK"}[channels]
    picture = Image.frombytes(mode, (columns, rows), samples.tobytes())
    return picture.convert("RGB") if mode == "CMYK" else picture
