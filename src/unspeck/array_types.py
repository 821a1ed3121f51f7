"""Tensors, labelled and masked arrays: taken out of their wrapping, and their results put back into it.

None of their libraries is imported here. A caller who holds such an array has done that.
"""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from unspeck.errors import UnspeckError
from unspeck.lazy import Array, is_lazy


def is_dask(array: object) -> bool:
    return _is_a(array, "dask.array", "Array")


def in_data_loader_worker() -> bool:
    data = sys.modules.get("torch.utils.data")
    return data is not None and data.get_worker_info() is not None


def wrapping_of(image: Any) -> Wrapping:
    if _is_a(image, "torch", "Tensor"):
        return _Tensor(image)
    if _is_a(image, "xarray", "DataArray"):
        return _Labelled(image)
    if _is_a(image, "xarray", "Dataset"):
        raise UnspeckError("An xarray Dataset holds several arrays: pass one of them, as dataset[name].")
    return Wrapping(image)


def unwrapped(array: Any) -> Any:
    return wrapping_of(array).values


def split_mask(array: Array) -> tuple[Array, Array | None]:
    """The values of an array that may be masked, and where they are absent."""
    if is_lazy(array):
        return array, array.mask
    if not is_dask(array):
        return np.asarray(array), np.ma.getmaskarray(array) if np.ma.is_masked(array) else None
    masks = sys.modules["dask.array"].ma
    return (masks.getdata(array), masks.getmaskarray(array)) if _is_masked(array) else (array, None)


@dataclass(frozen=True, eq=False)
class Wrapping:
    """Of a NumPy or Dask array, which is at most a mask."""

    image: Any

    @property
    def values(self) -> Any:
        return self.image

    def axis(self, axis: Any) -> Any:
        return axis

    def dtype(self, dtype: Any) -> DTypeLike | None:
        return dtype

    def flags(self, name: str, flags: Any) -> Any:
        """A per-pixel option, with its axes in the image's order."""
        return unwrapped(flags)

    def around_pixels(self, result: Array, dtype: Any) -> Any:
        """`dtype` is as the caller gave it."""
        if not _is_masked(self.image):
            return result
        if is_dask(result):
            return result.map_blocks(_masked_like, self.image, meta=np.ma.MaskedArray(result._meta))
        return _masked_like(result, self.image)

    def around_flags(self, flags: Array, axes: tuple[int, ...] | None = None) -> Any:
        """`axes` are those of the image that the flags have, if not all."""
        return flags


class _Tensor(Wrapping):
    @property
    def values(self) -> Any:
        torch, tensor = sys.modules["torch"], self.image.detach()
        try:
            narrow = tensor.is_floating_point() and tensor.dtype.itemsize <= 2  # NumPy has no bfloat16
            return (tensor.to(torch.float32) if narrow else tensor).numpy(force=True)
        except (TypeError, RuntimeError) as error:
            raise UnspeckError(
                "The tensor is sparse, quantised or without data: pass a dense one."
            ) from error

    def dtype(self, dtype: Any) -> DTypeLike | None:
        if not _is_a(dtype, "torch", "dtype"):
            return dtype
        return "float32" if dtype.is_floating_point and dtype.itemsize <= 2 else str(dtype).split(".")[-1]

    def around_pixels(self, result: Array, dtype: Any) -> Any:
        tensor, dtype = self.around_flags(result), self.image.dtype if dtype is None else dtype
        return tensor.to(dtype) if _is_a(dtype, "torch", "dtype") else tensor

    def around_flags(self, flags: Array, axes: tuple[int, ...] | None = None) -> Any:
        native = flags.astype(flags.dtype.newbyteorder("="), copy=False)
        return sys.modules["torch"].from_numpy(native).to(self.image.device)


class _Labelled(Wrapping):
    @property
    def values(self) -> Any:
        return self.image.data

    def axis(self, axis: Any) -> Any:
        return self.image.dims.index(axis) if isinstance(axis, str) and axis in self.image.dims else axis

    def flags(self, name: str, flags: Any) -> Any:
        if not isinstance(flags, type(self.image)) or not set(flags.dims) <= set(self.image.dims):
            return unwrapped(flags)
        try:
            sys.modules["xarray"].align(self.image, flags, join="exact", copy=False)
        except ValueError as error:
            raise UnspeckError(f"{name} has other sizes or coordinates than the image.") from error
        return flags.variable.set_dims(self.image.sizes).data

    def around_pixels(self, result: Array, dtype: Any) -> Any:
        labelled = self.image.copy(deep=False, data=result)
        # An encoding would round the result back to the old type when it is saved.
        return labelled if dtype is None else labelled.drop_encoding()

    def around_flags(self, flags: Array, axes: tuple[int, ...] | None = None) -> Any:
        dims = self.image.dims if axes is None else tuple(self.image.dims[axis] for axis in axes)
        coordinates = {name: each for name, each in self.image.coords.items() if set(each.dims) <= set(dims)}
        return sys.modules["xarray"].DataArray(flags, coordinates, dims).rename(self.image.name)


def _is_a(value: object, module: str, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def _is_masked(array: Array) -> bool:
    return isinstance(array._meta if is_dask(array) else array, np.ma.MaskedArray)


def _masked_like(result: np.ndarray, image: np.ndarray) -> np.ndarray:
    fill_value = getattr(image, "fill_value", None) if result.dtype == image.dtype else None
    return np.ma.MaskedArray(result, np.ma.getmask(image).copy(), fill_value=fill_value)
