"""What the page needs of one file, small enough to keep while a batch runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from unspeck import io
from unspeck.noise.report import NoiseReport
from unspeck.report.histogram import Histogram, histogram_of
from unspeck.report.plane import Plane
from unspeck.report.views import View, views_of

_CROP_SIDE_ALONE, _CROP_SIDE_IN_BATCH = 1024, 320


@dataclass(frozen=True, eq=False)
class Cleaning:
    """One layer before and after, with what was found in it."""

    before: io.Layer
    after: io.Layer
    flags: np.ndarray | None
    """The samples replaced as impulses; None if the method finds none."""
    noise: NoiseReport


@dataclass(frozen=True, eq=False)
class Review:
    """A file, as its most-changed plane shows it."""

    subject: str
    """The size and type, and which plane this is."""
    noise: NoiseReport
    change: float
    """The root mean square of what was removed, as a share of the range from black to white."""
    flagged: float | None
    """The share of pixels replaced as impulses."""
    black: float
    white: float
    removed_reach: float
    """The amount removed that is drawn white; its negative is drawn black."""
    histogram: Histogram
    views: tuple[View, ...]


def crop_side_for(file_count: int) -> int:
    return _CROP_SIDE_ALONE if file_count == 1 else _CROP_SIDE_IN_BATCH


def review_of(cleanings: Sequence[Cleaning], orientation: int, crop_side: int) -> Review:
    """`orientation` is EXIF's. A plane larger than four crops is shown reduced, and in crops."""
    candidates = (
        (plane, place, cleaning) for cleaning in cleanings for plane, place in _planes(cleaning, orientation)
    )
    plane, place, cleaning = max(candidates, key=lambda candidate: candidate[0].change)
    layer = cleaning.before
    rows, columns = plane.before.shape[1:]
    dataset = f"dataset {layer.number} {layer.name}".strip() if len(cleanings) > 1 else ""
    which = ", ".join(filter(None, (dataset, *place)))
    return Review(
        subject=f"{columns}×{rows}, {layer.pixels.dtype.name}"
        + (f"; most changed: {which}" if which else ""),
        noise=cleaning.noise,
        change=plane.change,
        flagged=None if cleaning.flags is None else float(plane.flagged_pixels.mean()),
        black=plane.stretch[0],
        white=plane.stretch[1],
        removed_reach=plane.removed_reach,
        histogram=histogram_of(plane, cleaning.noise.impulse_values),
        views=views_of(plane, crop_side),
    )


def _planes(cleaning: Cleaning, orientation: int) -> Iterator[tuple[Plane, list[str]]]:
    """Each frame in colour, or each of its channels where they make no colour, with words for its place."""
    layer = cleaning.before

    def stacked(samples: np.ndarray) -> np.ndarray:
        axis = layer.channel_axis
        return io.turned(
            samples[..., None, :, :] if axis is None else np.moveaxis(samples, axis, -3), orientation
        )

    flags, absent = (
        np.broadcast_to(False, layer.pixels.shape) if each is None else each
        for each in (cleaning.flags, layer.absent())
    )
    arrays = [stacked(each) for each in (layer.pixels, cleaning.after.pixels, flags, absent)]
    frames = list(np.ndindex(arrays[0].shape[:-3]))
    groups = [slice(None)]
    if layer.channels not in (1, 3) and not layer.cmyk:
        groups = [slice(channel, channel + 1) for channel in range(layer.channels)]
    for number, frame in enumerate(frames, 1):
        for group in groups:
            place = [f"frame {number} of {len(frames)}"] if len(frames) > 1 else []
            place += [f"channel {group.stop} of {len(groups)}"] if len(groups) > 1 else []
            before, after, flagged, missing = (each[frame][group] for each in arrays)
            yield Plane(before, after, flagged, missing, layer.maximum), place
