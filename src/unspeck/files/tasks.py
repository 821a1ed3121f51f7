"""What is done to a file's layers: the bridge from files to the array functions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

import unspeck
from unspeck import io
from unspeck.errors import UnspeckError
from unspeck.files.masks import MaskFile

_GRAIN_SPARED = "Only impulses were removed, to keep the variance true; --with-grain removes grain too."


@dataclass(frozen=True)
class Selection:
    """Which layers of a file are worked on, and how their axes are read where the file does not say."""

    datasets: tuple[str, ...] = ()
    channel_axis: int | Literal["auto"] | None = "auto"

    def apply(self, image: io.ImageFile) -> tuple[io.ImageFile, list[int]]:
        """Return the image with its axes settled, and the positions of the chosen layers."""
        image = replace(image, layers=tuple(map(self._with_channel_axis, image.layers)))
        if self.datasets:
            return image, sorted({position for name in self.datasets for position in _find(image, name)})
        return image, [position for position, layer in enumerate(image.layers) if layer.role == "image"]

    def _with_channel_axis(self, layer: io.Layer) -> io.Layer:
        axis, dimensions = self.channel_axis, layer.pixels.ndim
        if axis == "auto" or layer.axes_declared or dimensions == 2:
            return layer
        if axis is not None and not -dimensions <= axis < dimensions:
            raise UnspeckError(f"An image of shape {layer.pixels.shape} has no axis {axis} to hold channels.")
        return replace(layer, channel_axis=axis)


@dataclass(frozen=True)
class Edit:
    """A task's result for one file."""

    image: io.ImageFile
    history: str
    notes: tuple[str, ...] = ()


class Task(Protocol):
    @property
    def selection(self) -> Selection: ...

    @property
    def dtype(self) -> str | None: ...

    @property
    def exact(self) -> bool:
        """Whether the pixels that the task leaves alone must be stored exactly."""

    def edit(self, image: io.ImageFile, chosen: Sequence[int]) -> Edit: ...


@dataclass(frozen=True)
class Clean:
    """Remove noise. The options are those of `unspeck.denoise`, with image files as masks.

    `impulses_only` left at None means no, except for a file with variance or error planes, which removing
    grain would make untrue.
    """

    impulses_only: bool | None = None
    method: str = "auto"
    sigma: float | None = None
    strength: float | None = None
    polarity: str = "both"
    mask: Path | None = None
    protect: Path | None = None
    bayer: str | None = None
    dtype: str | None = None
    model: Path | None = None
    selection: Selection = field(default_factory=Selection)

    def __post_init__(self) -> None:
        _check_dtype(self.dtype)
        if self.impulses_only and (self.sigma, self.strength) != (None, None):
            raise UnspeckError("--sigma and --strength concern grain, which --impulses-only leaves alone.")

    @property
    def exact(self) -> bool:
        return bool(self.impulses_only)

    def check(self) -> None:
        """Load the masks and try the options on a small image, so that a batch reports a bad one once."""
        _ = self._mask_files
        self._cleaned(np.zeros((2, 2), np.float32), bool(self.impulses_only), bayer=self.bayer)

    def edit(self, image: io.ImageFile, chosen: Sequence[int]) -> Edit:
        asks_for_grain = (self.sigma, self.strength, self.method) != (None, None, "auto")
        has_variance = any(layer.role == "uncertainty" for layer in image.layers)
        spares_grain = self.impulses_only is None and has_variance and not asks_for_grain
        impulses_only = bool(self.impulses_only) or spares_grain
        layers = list(image.layers)
        for order, position in enumerate(chosen):
            layer = layers[position]
            marks = {
                name: file.marks_for(layer, order, len(chosen)) for name, file in self._mask_files.items()
            }
            layers[position] = self._cleaned_layer(layer, impulses_only, marks)
        history = f"unspeck removed {'impulses' if impulses_only else 'noise'} (method {self.method})"
        return Edit(replace(image, layers=tuple(layers)), history, (_GRAIN_SPARED,) if spares_grain else ())

    @cached_property
    def _mask_files(self) -> dict[str, MaskFile]:
        paths = {"mask": self.mask, "protect": self.protect}
        return {option: MaskFile.read(path) for option, path in paths.items() if path}

    def _cleaned_layer(self, layer: io.Layer, impulses_only: bool, marks: dict[str, np.ndarray]) -> io.Layer:
        signal, axis = _signal(layer), layer.channel_axis
        if axis is not None and _is_grey(layer):  # or it would cost more, and could come back tinted
            marks = {option: np.asarray(each.any(axis)) for option, each in marks.items()}
            grey = self._cleaned(
                signal.take(0, axis), impulses_only, channel_axis=None, bayer=self.bayer, **marks
            )
            return layer.with_pixels(layer.per_sample(grey).copy())
        bayer = self.bayer or (layer.bayer if axis is None else None)
        return layer.with_pixels(
            self._cleaned(signal, impulses_only, channel_axis=axis, bayer=bayer, **marks)
        )

    def _cleaned(self, signal: np.ndarray, impulses_only: bool, **options: Any) -> np.ndarray:
        options |= {
            "method": self.method,
            "polarity": self.polarity,
            "dtype": self.dtype,
            "model": self.model,
        }
        if impulses_only:
            return np.ma.getdata(unspeck.remove_impulses(signal, **options))
        strength = 1.0 if self.strength is None else self.strength
        return np.ma.getdata(unspeck.denoise(signal, sigma=self.sigma, strength=strength, **options))


@dataclass(frozen=True)
class AddNoise:
    """Add simulated noise. The options are those of `unspeck.add_noise`."""

    sigma: float = 0
    density: float = 0
    values: tuple[float, ...] | None = None
    jitter: float = 0
    whole_pixels: bool = False
    gain: float = 0
    correlation: float = 0
    hot: float = 0
    tracks: int = 0
    seed: int | None = None
    dtype: str | None = None
    selection: Selection = field(default_factory=Selection)

    exact = True

    def __post_init__(self) -> None:
        _check_dtype(self.dtype)
        if not any((self.sigma, self.density, self.gain, self.hot, self.tracks)):
            raise UnspeckError("Say which noise to add, with --sigma, --density, --gain, --hot or --tracks.")

    def check(self) -> None:
        """Try the options on a small image, so that a batch reports a bad one once."""
        self._noisy(io.Layer(np.zeros((2, 2), np.uint8)), self.seed)

    def edit(self, image: io.ImageFile, chosen: Sequence[int]) -> Edit:
        layers = list(image.layers)
        for order, position in enumerate(chosen):
            layers[position] = self._noisy(layers[position], None if self.seed is None else self.seed + order)
        return Edit(replace(image, layers=tuple(layers)), "unspeck added simulated noise")

    def _noisy(self, layer: io.Layer, seed: int | None) -> io.Layer:
        options = {name: value for name, value in vars(self).items() if name not in ("selection", "seed")}
        noisy = unspeck.add_noise(_signal(layer), seed=seed, channel_axis=layer.channel_axis, **options)
        return layer.with_pixels(np.ma.getdata(noisy))


def _find(image: io.ImageFile, dataset: str) -> list[int]:
    wanted = dataset.strip().casefold()
    found = [
        at for at, layer in enumerate(image.layers) if wanted in (layer.name.casefold(), str(layer.number))
    ]
    if not found:
        present = ", ".join(f"{layer.number} {layer.name}".strip() for layer in image.layers) or "none"
        raise UnspeckError(f"It has no image dataset {dataset!r}; its datasets are {present}.")
    return found


def _signal(layer: io.Layer) -> np.ndarray:
    absent = layer.absent()
    return layer.pixels if absent is None else np.ma.MaskedArray(layer.pixels, absent)


def _is_grey(layer: io.Layer) -> bool:
    if layer.channel_axis is None or layer.channels != 3:
        return False
    red, green, blue = np.moveaxis(layer.pixels, layer.channel_axis, 0)
    return np.array_equal(red, green) and np.array_equal(red, blue)


def _check_dtype(name: str | None) -> None:
    if name is not None and name not in io.NUMBERS:
        raise UnspeckError(f"The dtype must be one of {', '.join(io.NUMBERS)}, not {name!r}.")
