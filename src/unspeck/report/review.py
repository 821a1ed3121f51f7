"""What the page needs of one file, small enough to keep while a batch runs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from unspeck import io, lazy
from unspeck.lazy import Array
from unspeck.noise.report import NoiseReport
from unspeck.report.histogram import Histogram, histogram_of
from unspeck.report.plane import Plane
from unspeck.report.views import View, views_of

_CROP_SIDE_ALONE, _CROP_SIDE_IN_BATCH = 1024, 320
_LARGEST_HELD = 2**26  # in bytes


@dataclass(frozen=True, eq=False)
class Cleaning:
    """One layer before and after, with what was found in it."""

    before: io.Layer
    after: io.Layer
    flags: Array | None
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
    rows, columns = io.turned(np.broadcast_to(False, layer.plane_shape), orientation).shape[-2:]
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

    def stacked(samples: Array) -> Array:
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
            for window, words in _windows(arrays[0][frame][group]):
                before, after, flagged, missing = (
                    np.asarray(each[frame][group][:, *window]) for each in arrays
                )
                yield Plane(before, after, flagged, missing, layer.maximum), place + words


def _windows(plane: Array) -> Iterator[tuple[lazy.Region, list[str]]]:
    """All of it, unless it is streamed and too large to hold."""
    size = plane.shape[1:]
    if not lazy.is_lazy(plane) or plane.nbytes <= _LARGEST_HELD:
        yield lazy.whole(size), []
        return
    side = math.isqrt(lazy.BLOCK_SAMPLES)
    for rows, columns in lazy.grid(
        lazy.whole(size), tuple(math.ceil(each / math.ceil(each / side)) for each in size)
    ):
        yield (
            (rows, columns),
            [f"rows {rows.start} to {rows.stop - 1}", f"columns {columns.start} to {columns.stop - 1}"],
        )
