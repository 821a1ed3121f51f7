"""The public functions."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from unspeck.arrays import ChannelAxis, Layout, as_image, output_dtype
from unspeck.engine import Progress, treat_frames
from unspeck.frames import Frame
from unspeck.methods import method_named
from unspeck.noise.defects import middle_frames, spread_frames, stuck_pixels
from unspeck.noise.estimate import measure
from unspeck.noise.report import NoiseReport, combine, report_frame
from unspeck.options import Options, Polarity
from unspeck.units import cast

Model = str | PathLike[str] | None
FRAMES_ESTIMATED = 9


def denoise(
    image: ArrayLike,
    *,
    method: str = "auto",
    sigma: float | None = None,
    strength: float = 1.0,
    polarity: Polarity = "both",
    mask: ArrayLike | None = None,
    protect: ArrayLike | None = None,
    bayer: str | None = None,
    channel_axis: ChannelAxis = "auto",
    dtype: DTypeLike | None = None,
    model: Model = None,
    progress: Progress | None = None,
) -> NDArray:
    """Remove impulses and grain from an image, told nothing about them.

    Parameters
    ----------
    image : array
        Any integer, float or bool array with two or more axes. Leading axes are frames. It is not modified.
    method : str
        The name of the method.
    sigma : float, optional
        The grain's standard deviation in the image's own units. Estimated when left out.
    strength : float
        Scales grain removal: 0 leaves grain alone, and more than 1 smooths more.
    polarity : {"both", "bright", "dark"}
        Which impulses to remove.
    mask, protect : bool array, optional
        Pixels known to be bad, which are filled, and pixels never to change. `protect` wins. Each has the
        image's shape, that shape without the channel axis, or the shape of one frame.
    bayer : {"RGGB", "BGGR", "GRBG", "GBRG"}, optional
        Marks the image as a raw mosaic, whose four sites are treated apart.
    channel_axis : int, None or "auto"
        By default a last axis of 3 or 4 holds channels. Three are denoised jointly, other counts one by one.
    dtype : dtype, optional
        The output's dtype, in the same units. float32 keeps the precision that denoising gains.
    model : path, optional
        A model file or folder from ``unspeck train``.
    progress : callable, optional
        Called as ``progress(done, total)``.

    Returns
    -------
    array
        Of the image's type, shape, dtype and units. NaN and infinity stay where they are.

    Examples
    --------
    >>> import numpy as np, unspeck
    >>> noisy = unspeck.add_noise(np.full((64, 64), 100, np.uint8), sigma=10, density=0.1, seed=0)
    >>> bool(unspeck.denoise(noisy).std() < 3)
    True
    """
    options = Options("denoise", method, sigma, strength, polarity, _path(model), mask is not None)
    return _clean(image, options, mask, protect, bayer, channel_axis, dtype, progress)


def remove_impulses(
    image: ArrayLike,
    *,
    method: str = "auto",
    polarity: Polarity = "both",
    mask: ArrayLike | None = None,
    protect: ArrayLike | None = None,
    bayer: str | None = None,
    channel_axis: ChannelAxis = "auto",
    dtype: DTypeLike | None = None,
    model: Model = None,
    progress: Progress | None = None,
) -> NDArray:
    """Replace impulses and sensor defects, and keep every other pixel bit for bit.

    The options are those of `denoise`.
    """
    options = Options(
        "remove_impulses", method, polarity=polarity, model=_path(model), has_mask=mask is not None
    )
    return _clean(image, options, mask, protect, bayer, channel_axis, dtype, progress)


def detect_impulses(
    image: ArrayLike,
    *,
    method: str = "auto",
    polarity: Polarity = "both",
    mask: ArrayLike | None = None,
    protect: ArrayLike | None = None,
    bayer: str | None = None,
    channel_axis: ChannelAxis = "auto",
    model: Model = None,
    progress: Progress | None = None,
) -> NDArray[np.bool_]:
    """Return a bool array of the image's shape, true at the samples that `remove_impulses` replaces.

    The options are those of `denoise`.
    """
    options = Options(
        "detect_impulses", method, polarity=polarity, model=_path(model), has_mask=mask is not None
    )
    return _clean(image, options, mask, protect, bayer, channel_axis, None, progress)


def estimate_noise(
    image: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    bayer: str | None = None,
    channel_axis: ChannelAxis = "auto",
    model: Model = None,
) -> NoiseReport:
    """Measure an image's grain and impulses, from a sample of its pixels.

    The options are those of `denoise`. Of a long stack, nine frames spread along it are measured.
    """
    array, options = as_image(image), Options(model=_path(model))
    method_named("auto").check(options)
    frames = _frames(array, Layout.of(array.shape, channel_axis, bayer), mask, None)
    surveys = (frames[index].survey() for index in spread_frames(len(frames), FRAMES_ESTIMATED))
    return combine(
        [report_frame(each, measure(each, options.networks), array.dtype.kind != "f") for each in surveys]
    )


def find_defects(
    frames: ArrayLike,
    *,
    polarity: Polarity = "both",
    bayer: str | None = None,
    channel_axis: ChannelAxis = "auto",
    model: Model = None,
    progress: Progress | None = None,
) -> NDArray[np.bool_]:
    """Return a bool map, as (rows, columns), of the pixels that are bad throughout a stack.

    Pass it to `denoise` as `mask`. It holds the pixels that stand out of the stack's median and, whatever the
    `polarity`, those that never change while their neighbours do. Dark frames show the most, but any stack
    will do, and so will one master dark. Of a long stack, 25 frames spread along it are compared.

    The options are those of `denoise`.
    """
    array = as_image(frames)
    axis = Layout.of(array.shape, channel_axis, bayer).channel_axis
    planar = array[..., None, :, :] if axis is None else np.moveaxis(array, axis, -3)
    places = list(np.ndindex(planar.shape[:-3]))
    stack = np.stack([np.asarray(planar[places[index]]) for index in spread_frames(len(places))])
    middles = middle_frames(stack)
    standing_out = detect_impulses(
        middles,
        polarity=polarity,
        bayer=bayer,
        channel_axis=None if axis is None else 1,
        model=model,
        progress=progress,
    )
    defects = standing_out.all(0) | np.stack([stuck_pixels(channel) for channel in stack.swapaxes(0, 1)])
    return defects.any(0)


def add_noise(
    image: ArrayLike,
    *,
    sigma: float = 0,
    density: float = 0,
    values: float | Sequence[float] | None = None,
    jitter: float = 0,
    whole_pixels: bool = False,
    gain: float = 0,
    correlation: float = 0,
    hot: float = 0,
    tracks: int = 0,
    seed: int | None = None,
    channel_axis: ChannelAxis = "auto",
    dtype: DTypeLike | None = None,
) -> NDArray:
    """Add simulated noise: first grain, then defects and impulses.

    Parameters
    ----------
    image : array
        As for `denoise`. Integer results are rounded and clipped to their dtype; floats are not clipped.
    sigma : float
        The standard deviation of Gaussian noise, in the image's own units.
    density : float
        The chance that a sample is replaced by an impulse.
    values : float or sequence of float, optional
        The impulses' values. By default any in 0-255 for uint8, and any in the image's own range otherwise.
    jitter : float
        Each of `values` varies uniformly by up to this much.
    whole_pixels : bool
        Whether an impulse hits all of a pixel's channels at once.
    gain : float
        Adds shot noise, with this many of the image's units to a photon.
    correlation : float
        Of the Gaussian noise, between neighbouring pixels.
    hot : float
        The share of hot pixels, which add a heavy-tailed amount to the signal.
    tracks : int
        The number of cosmic-ray tracks in each frame.
    seed : int, optional
        Makes the result repeatable.
    channel_axis, dtype
        As for `denoise`.
    """
    from unspeck.noise.simulate import Noise, corrupt  # needs SciPy, which is slow to load

    array = as_image(image)
    noise = Noise(
        sigma=sigma,
        gain=gain,
        correlation=correlation,
        density=density,
        values=None if values is None else tuple(np.ravel(values).tolist()),
        jitter=jitter,
        whole_pixels=whole_pixels,
        hot=hot,
        tracks=tracks,
    )
    layout = Layout.of(array.shape, channel_axis)
    noisy = corrupt(np.ma.getdata(array), layout, noise, seed, output_dtype(array.dtype, dtype))
    return _like(array, noisy)


def _clean(
    image: ArrayLike,
    options: Options,
    mask: ArrayLike | None,
    protect: ArrayLike | None,
    bayer: str | None,
    channel_axis: ChannelAxis,
    dtype: DTypeLike | None,
    progress: Progress | None,
) -> NDArray:
    array = as_image(image)
    layout = Layout.of(array.shape, channel_axis, bayer)
    frames = _frames(array, layout, mask, protect)
    if options.goal == "detect_impulses":
        output = np.zeros(array.shape, bool)
    else:
        output = cast(np.asarray(array), output_dtype(array.dtype, dtype))
    treat_frames(frames, list(layout.frames(output)), options, progress)
    return output if options.goal == "detect_impulses" else _like(array, output)


def _frames(array: NDArray, layout: Layout, mask: ArrayLike | None, protect: ArrayLike | None) -> list[Frame]:
    absent = np.ma.getmaskarray(array) if np.ma.is_masked(array) else None
    pixels = list(layout.frames(np.asarray(array)))
    flags = (layout.spread("mask", mask), absent, layout.spread("protect", protect))
    views = ([None] * len(pixels) if each is None else layout.frames(each) for each in flags)
    return [Frame(*fields) for fields in zip(pixels, *views, strict=True)]


def _like(array: NDArray, output: NDArray) -> NDArray:
    if not isinstance(array, np.ma.MaskedArray):
        return output
    fill_value = array.fill_value if output.dtype == array.dtype else None
    return np.ma.MaskedArray(output, np.ma.getmask(array).copy(), fill_value=fill_value)


def _path(model: Model) -> Path | None:
    return None if model is None else Path(model)
