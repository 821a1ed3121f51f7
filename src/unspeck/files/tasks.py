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
from unspeck.files.remarks import warnings_into
from unspeck.files.signals import Signal, masked
from unspeck.files.workspace import Workspace
from unspeck.lazy import Array
from unspeck.report.review import Cleaning, Review, review_of

Marks = dict[str, Array]
"""The `mask` and `protect` keywords."""

_MOST_LISTED = 40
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
        if candidates := [layer.name for layer in image.layers if layer.role == "candidate"]:
            raise UnspeckError(f"It holds several images, so pick with --dataset: {_listed(candidates)}.")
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
    flags: tuple[Array, ...] = ()
    """For each chosen layer, the samples replaced as impulses, if the task was asked for them."""
    review: Review | None = None


class Task(Protocol):
    @property
    def selection(self) -> Selection: ...

    @property
    def dtype(self) -> str | None: ...

    @property
    def exact(self) -> bool:
        """Whether the pixels that the task leaves alone must be stored exactly."""

    def edit(self, image: io.ImageFile, chosen: Sequence[int], workspace: Workspace) -> Edit: ...


@dataclass(frozen=True)
class Clean:
    """Remove noise. The options are those of `unspeck.denoise`, with image files as masks.

    `impulses_only` left at None means no, except for a file with variance or error planes, which removing
    grain would make untrue. `keep_flags` serves jobs that save a mask, and `crop_side` a report.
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
    device: str = "cpu"
    threads: int | None = None
    selection: Selection = field(default_factory=Selection)
    keep_flags: bool = False
    crop_side: int | None = None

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
        self._cleaned(self._trial, bool(self.impulses_only), {})
        if self.keep_flags:
            self._flags(self._trial, {})

    def spares_grain(self, image: io.ImageFile) -> bool:
        asks_for_grain = (self.sigma, self.strength, self.method) != (None, None, "auto")
        has_variance = any(layer.role == "uncertainty" for layer in image.layers)
        return self.impulses_only is None and has_variance and not asks_for_grain

    def edit(self, image: io.ImageFile, chosen: Sequence[int], workspace: Workspace) -> Edit:
        notes = [_GRAIN_SPARED] if self.spares_grain(image) else []
        impulses_only = bool(self.impulses_only or notes)
        notes += [note for file in self._mask_files.values() for note in file.doubts_about(image)]
        layers, orientation = list(image.layers), io.orientation_of(image)
        kept_flags, cleanings = [], []
        work = sum(layers[position].pixels.size for position in chosen) * (1 + self._needs_flags)
        with warnings_into(notes):
            for order, position in enumerate(chosen):
                signal = Signal.of(workspace.staged(layers[position]), self.bayer)
                marks = {
                    name: signal.narrowed(file.marks_for(signal.layer, order, len(chosen), orientation))
                    for name, file in self._mask_files.items()
                }
                results = [self._cleaned(signal, impulses_only, marks)]
                results += [self._flags(signal, marks)] if self._needs_flags else []
                share = signal.layer.pixels.size / work
                cleaned, *flags = (
                    signal.widened(workspace.kept(each, signal.channel_axis, share)) for each in results
                )
                layers[position] = signal.layer.with_pixels(cleaned)
                kept_flags += flags
                if self.crop_side:
                    found = flags[0] if flags else None
                    cleanings.append(Cleaning(signal.layer, layers[position], found, self._noise(signal)))
        return Edit(
            replace(image, layers=tuple(layers)),
            f"unspeck removed {'impulses' if impulses_only else 'noise'} (method {self.method})",
            tuple(dict.fromkeys(notes)),
            tuple(kept_flags),
            review_of(cleanings, orientation, self.crop_side) if self.crop_side and cleanings else None,
        )

    @cached_property
    def _mask_files(self) -> dict[str, MaskFile]:
        paths = {"mask": self.mask, "protect": self.protect}
        return {option: MaskFile.read(path) for option, path in paths.items() if path}

    @cached_property
    def _needs_flags(self) -> bool:
        """A report does without them where the method finds no impulses."""
        if self.keep_flags or not self.crop_side:
            return self.keep_flags
        try:
            self._flags(self._trial, {})
        except UnspeckError:
            return False
        return True

    @property
    def _trial(self) -> Signal:
        return Signal.of(io.Layer(np.zeros((2, 2), np.float32)), self.bayer)

    def _cleaned(self, signal: Signal, impulses_only: bool, marks: Marks) -> Array:
        options = self._options(signal, marks)
        options["dtype"] = self.dtype
        if impulses_only:
            return unspeck.remove_impulses(signal.values, **options)
        strength = 1.0 if self.strength is None else self.strength
        return unspeck.denoise(signal.values, sigma=self.sigma, strength=strength, **options)

    def _flags(self, signal: Signal, marks: Marks) -> Array:
        return unspeck.detect_impulses(signal.values, **self._options(signal, marks))

    def _noise(self, signal: Signal) -> unspeck.NoiseReport:
        model = self.model if self.method == "auto" else None  # other methods' models measure nothing
        return unspeck.estimate_noise(
            signal.values,
            bayer=signal.bayer,
            channel_axis=signal.channel_axis,
            model=model,
            device=self.device,
        )

    def _options(self, signal: Signal, marks: Marks) -> dict[str, Any]:
        shared = {name: getattr(self, name) for name in ("method", "polarity", "model", "device", "threads")}
        return {"channel_axis": signal.channel_axis, "bayer": signal.bayer, **shared, **marks}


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

    def edit(self, image: io.ImageFile, chosen: Sequence[int], workspace: Workspace) -> Edit:
        layers = list(io.in_memory(image, chosen).layers)
        for order, position in enumerate(chosen):
            layers[position] = self._noisy(layers[position], None if self.seed is None else self.seed + order)
        return Edit(replace(image, layers=tuple(layers)), "unspeck added simulated noise")

    def _noisy(self, layer: io.Layer, seed: int | None) -> io.Layer:
        options = {name: value for name, value in vars(self).items() if name not in ("selection", "seed")}
        noisy = unspeck.add_noise(
            masked(layer.pixels, layer.absent()), seed=seed, channel_axis=layer.channel_axis, **options
        )
        return layer.with_pixels(np.ma.getdata(noisy))


def _find(image: io.ImageFile, dataset: str) -> list[int]:
    """A name as written comes first: in HDF5, "1" and "Data" can lie beside the second dataset and "data"."""
    wanted = dataset.strip().strip("/")
    for matches in (
        lambda layer: image.format.streams == "always" and layer.name == wanted,
        lambda layer: wanted.casefold() in (layer.name.strip("/").casefold(), str(layer.number)),
    ):
        if found := [at for at, layer in enumerate(image.layers) if matches(layer)]:
            return found
    present = _listed([f"{layer.number} {layer.name}".strip() for layer in image.layers]) or "none"
    raise UnspeckError(f"It has no image dataset {dataset!r}; its datasets are {present}.")


def _listed(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def _check_dtype(name: str | None) -> None:
    if name is not None and name not in io.NUMBERS:
        raise UnspeckError(f"The dtype must be one of {', '.join(io.NUMBERS)}, not {name!r}.")
