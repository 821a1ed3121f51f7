"""The public functions."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from unspeck import streaming
from unspeck.array_types import Wrapping, in_data_loader_worker, is_dask, split_mask, wrapping_of
from unspeck.arrays import ChannelAxis, Layout, as_image, output_dtype
from unspeck.engine import Progress, treat_stack
from unspeck.errors import UnspeckError
from unspeck.lazy import is_lazy
from unspeck.methods import method_named
from unspeck.noise.defects import middle_frames, stuck_pixels
from unspeck.noise.estimate import measure
from unspeck.noise.report import NoiseReport, combine, report_frame
from unspeck.options import Options, Polarity
from unspeck.runtime.devices import resolved
from unspeck.sampling import compared_frames, sampled_surveys
from unspeck.stacks import Stack

type Image = Any
"""A NumPy, masked, Dask or xarray array, or a PyTorch tensor."""
Model = str | PathLike[str] | None


def denoise(
    image: Image,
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
    device: str = "cpu",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Image:
    """Remove impulses and grain from an image, told nothing about them.

    Parameters
    ----------
    image : array
        Any integer, float or bool array with two or more axes. Leading axes are frames. It is not modified.
        A NumPy, masked or xarray array, a PyTorch tensor, or a Dask array, whose result is lazy.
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
        By default a last axis of 1, 3 or 4 holds channels. Three are denoised jointly, other counts one by
        one. It is 1 for NCHW tensors, and can be the name of an xarray dimension.
    dtype : dtype, optional
        The output's dtype, in the same units. float32 keeps the precision that denoising gains.
    model : path, optional
        A model file or folder from ``unspeck train``.
    device : {"cpu", "cuda", "cuda:N", "auto"}
        Where the networks run, wherever the image lies. "auto" takes CUDA if it works.
    threads : int, optional
        The most threads to use. By default one for each core, but one in a DataLoader worker or Dask task.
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
    options = _options(
        model, device, threads, method=method, sigma=sigma, strength=strength, polarity=polarity
    )
    return _clean(image, options, mask, protect, bayer, channel_axis, dtype, progress)


def remove_impulses(
    image: Image,
    *,
    method: str = "auto",
    polarity: Polarity = "both",
    mask: ArrayLike | None = None,
    protect: ArrayLike | None = None,
    bayer: str | None = None,
    channel_axis: ChannelAxis = "auto",
    dtype: DTypeLike | None = None,
    model: Model = None,
    device: str = "cpu",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Image:
    """Replace impulses and sensor defects, and keep every other pixel bit for bit.

    The options are those of `denoise`.
    """
    options = _options(model, device, threads, goal="remove_impulses", method=method, polarity=polarity)
    return _clean(image, options, mask, protect, bayer, channel_axis, dtype, progress)


def detect_impulses(
    image: Image,
    *,
    method: str = "auto",
    polarity: Polarity = "both",
    mask: ArrayLike | None = None,
    protect: ArrayLike | None = None,
    bayer: str | None = None,
    channel_axis: ChannelAxis = "auto",
    model: Model = None,
    device: str = "cpu",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Image:
    """Return a bool array of the image's shape, true at the samples that `remove_impulses` replaces.

    The options are those of `denoise`.
    """
    options = _options(model, device, threads, goal="detect_impulses", method=method, polarity=polarity)
    return _clean(image, options, mask, protect, bayer, channel_axis, None, progress)


def estimate_noise(
    image: Image,
    *,
    mask: ArrayLike | None = None,
    bayer: str | None = None,
    channel_axis: ChannelAxis = "auto",
    model: Model = None,
    device: str = "cpu",
) -> NoiseReport:
    """Measure an image's grain and impulses, from a sample of its pixels.

    The options are those of `denoise`. Of a long stack, nine frames spread along it are measured.
    """
    options = _options(model, device, None)
    _check(options)
    stack, _ = _stacked(wrapping_of(image), channel_axis, bayer, mask)
    whole_numbers = stack.pixels.dtype.kind != "f"
    surveys = (each.without_equal_channels() for each in sampled_surveys(stack))
    return combine([report_frame(each, measure(each, options.networks), whole_numbers) for each in surveys])


def find_defects(
    frames: Image,
    *,
    polarity: Polarity = "both",
    bayer: str | None = None,
    channel_axis: ChannelAxis = "auto",
    model: Model = None,
    device: str = "cpu",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Image:
    """Return a bool map, as (rows, columns), of the pixels that are bad throughout a stack.

    Pass it to `denoise` as `mask`. It holds the pixels that stand out of the stack's median and, whatever the
    `polarity`, those that never change while their neighbours do. Dark frames show the most, but any stack
    will do, and so will one master dark. Of a long stack, 25 frames spread along it are compared. Those
    of a Dask array are computed now, and the map is a NumPy array.

    The options are those of `denoise`.
    """
    wrapping = wrapping_of(frames)
    array = as_image(wrapping.values)
    layout = Layout.of(array.shape, wrapping.axis(channel_axis), bayer)
    stack, absent = (None if each is None else compared_frames(each, layout) for each in split_mask(array))
    assert stack is not None
    gaps = np.zeros(stack.shape[1:], bool) if absent is None else absent.all(0)
    middles = middle_frames(stack)
    standing_out = detect_impulses(
        np.ma.MaskedArray(middles, np.broadcast_to(gaps, middles.shape)),
        polarity=polarity,
        bayer=bayer,
        channel_axis=1,
        model=model,
        device=device,
        threads=threads,
        progress=progress,
    )
    defects = standing_out.all(0) | np.stack([stuck_pixels(channel) for channel in stack.swapaxes(0, 1)])
    return wrapping.around_flags((defects & ~gaps).any(0), layout.plane_axes)


def add_noise(
    image: Image,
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
) -> Image:
    """Add simulated noise: first grain, then defects and impulses.

    Parameters
    ----------
    image : array
        As for `denoise`, but not a Dask array. Integer results are rounded and clipped to their dtype;
        floats are not clipped.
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

    wrapping = wrapping_of(image)
    array = as_image(wrapping.values)
    if is_dask(array):
        raise UnspeckError("add_noise works in memory: compute the Dask array first.")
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
    layout = Layout.of(array.shape, wrapping.axis(channel_axis))
    noisy = corrupt(np.asarray(array), layout, noise, seed, output_dtype(array.dtype, wrapping.dtype(dtype)))
    return wrapping.around_pixels(noisy, dtype)


def _options(model: Model, device: str, threads: int | None, **others: Any) -> Options:
    if threads is None and in_data_loader_worker():  # the loader already runs a worker on each core
        threads = 1
    return Options(model=None if model is None else Path(model), device=device, threads=threads, **others)


def _check(options: Options) -> None:
    method_named(options.method).check(options)
    resolved(options.device)


def _clean(
    image: Image,
    options: Options,
    mask: ArrayLike | None,
    protect: ArrayLike | None,
    bayer: str | None,
    channel_axis: ChannelAxis,
    dtype: DTypeLike | None,
    progress: Progress | None,
) -> Image:
    wrapping, detects = wrapping_of(image), options.goal == "detect_impulses"
    stack, layout = _stacked(wrapping, channel_axis, bayer, mask, protect)
    options = replace(options, has_mask=mask is not None)
    result_dtype = output_dtype(stack.pixels.dtype, bool if detects else wrapping.dtype(dtype))
    # A cluster's workers can have a GPU that this machine lacks.
    _check(replace(options, device="cpu") if is_dask(stack.pixels) else options)
    pictures: Image
    if is_dask(stack.pixels):
        from unspeck import chunked

        if progress:
            raise UnspeckError("A Dask array is computed later, so use Dask's own bar instead of progress.")
        pictures = chunked.treated(stack, options, result_dtype)
    elif is_lazy(stack.pixels):
        pictures = streaming.treated(stack, options, result_dtype)
    else:
        pictures = treat_stack(stack, options, result_dtype, progress)
    result = layout.unstacked(pictures)
    return wrapping.around_flags(result) if detects else wrapping.around_pixels(result, dtype)


def _stacked(
    wrapping: Wrapping,
    channel_axis: ChannelAxis,
    bayer: str | None,
    mask: ArrayLike | None,
    protect: ArrayLike | None = None,
) -> tuple[Stack, Layout]:
    array = as_image(wrapping.values)
    layout = Layout.of(array.shape, wrapping.axis(channel_axis), bayer)
    return Stack.of(array, layout, wrapping.flags("mask", mask), wrapping.flags("protect", protect)), layout
