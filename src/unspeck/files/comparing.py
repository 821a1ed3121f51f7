"""PSNR and SSIM between two image files."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from unspeck import io
from unspeck.errors import UnspeckError
from unspeck.files.tasks import Selection

_SSIM_WINDOW = 11


@dataclass(frozen=True)
class Comparison:
    psnr: float
    """In decibels; infinite for equal images."""
    ssim: float | None
    """None where the images are smaller than its window."""
    data_range: float


def compare_files(
    reference: Path, image: Path, *, data_range: float | None = None, selection: Selection | None = None
) -> Comparison:
    """Score an image against a reference, both upright, leaving out alpha and pixels that hold no signal.

    The range defaults to that of the reference's depth for 1 to 16 bits, else to the span of its values.
    """
    expected, actual = (_layers(path, selection or Selection()) for path in (reference, image))
    shapes = [[(*layer.plane_shape, layer.channels) for layer in layers] for layers in (expected, actual)]
    if shapes[0] != shapes[1]:
        sizes = [", ".join("×".join(map(str, shape)) for shape in each) for each in shapes]
        raise UnspeckError(
            f"The images differ in shape: {reference} is {sizes[0]} and {image} is {sizes[1]}."
        )
    if data_range is None:
        ranges = {_depth_range(layer) for layer in expected + actual} - {None}
        if len(ranges) > 1:
            raise UnspeckError(
                "The images differ in bit depth; if their units are the same, give --data-range."
            )
    pairs = [
        pair
        for layers in zip(expected, actual, strict=True)
        for pair in zip(*map(_planes, layers), strict=True)
    ]
    valid = [np.isfinite(first) & np.isfinite(second) for first, second in pairs]
    truth, result = (
        np.concatenate([pair[side][ok] for pair, ok in zip(pairs, valid, strict=True)]) for side in (0, 1)
    )
    if not truth.size:
        raise UnspeckError("The images have no pixel with a finite value in common.")
    if data_range is None:
        data_range = _depth_range(expected[0]) or float(np.ptp(truth)) or 1.0
    if not 0 < data_range < np.inf:
        raise UnspeckError(f"The data range must be a positive number, not {data_range}.")
    return Comparison(_psnr(truth, result, data_range), _ssim(pairs, valid, data_range), data_range)


def _layers(path: Path, selection: Selection) -> list[io.Layer]:
    try:
        with io.opened(path) as opened:
            image, chosen = selection.apply(opened)
            layers = [image.layers[position] for position in chosen] or [image.main_layer]
            return list(io.upright(io.in_memory(replace(image, layers=tuple(layers)))).layers)
    except UnspeckError as error:
        raise error if str(path) in str(error) else UnspeckError(f"{path}: {error}") from None


def _depth_range(layer: io.Layer) -> float | None:
    dtype = layer.pixels.dtype
    if dtype.kind == "f" or dtype.itemsize > 2:
        return None
    return float(layer.maximum or (1 if dtype.kind == "b" else 256**dtype.itemsize - 1))


def _planes(layer: io.Layer) -> np.ndarray:
    values = layer.pixels.astype(np.float64)
    if (absent := layer.absent()) is not None:
        values[absent] = np.nan
    if layer.channel_axis is not None:
        values = np.moveaxis(values, layer.channel_axis, 0)
    return values.reshape(-1, *values.shape[-2:])


def _psnr(truth: np.ndarray, result: np.ndarray, data_range: float) -> float:
    from skimage.metrics import peak_signal_noise_ratio

    with np.errstate(divide="ignore"):
        return float(peak_signal_noise_ratio(truth, result, data_range=data_range))


def _ssim(
    pairs: list[tuple[np.ndarray, np.ndarray]], valid: list[np.ndarray], data_range: float
) -> float | None:
    """Wang et al.'s Gaussian-window form, averaged over the windows that hold only valid pixels."""
    from scipy.ndimage import minimum_filter
    from skimage.metrics import structural_similarity

    scores = [np.empty(0)]
    for (first, second), ok in zip(pairs, valid, strict=True):
        if min(ok.shape) >= _SSIM_WINDOW:
            _, local = structural_similarity(
                np.where(ok, first, 0),
                np.where(ok, second, 0),
                data_range=data_range,
                gaussian_weights=True,
                use_sample_covariance=False,
                full=True,
            )
            scores.append(local[minimum_filter(ok, _SSIM_WINDOW, mode="constant")])
    everything = np.concatenate(scores)
    return float(everything.mean()) if everything.size else None
