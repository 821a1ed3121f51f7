"""What HDF5 and Zarr share: named arrays in a tree, of which the file does not say which are images."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unspeck import lazy
from unspeck.io.image import ImageFile, Layer
from unspeck.io.limits import check_size
from unspeck.io.roles import role_named
from unspeck.lazy import Array, LazyArray, Shape

NODATA = "_FillValue"
"""The attribute by which netCDF and xarray name the value of missing samples."""

_NARROWEST_IMAGE = 16  # a narrower array is a table, such as a list of positions
_NEW_CHUNK_SIDE = 1024


def could_be_image(array: Any) -> bool:
    shape = array.shape or ()
    return len(shape) >= 2 and all(shape) and np.dtype(array.dtype).kind in "buif"


def layer_of(array: Any, name: str, nodata: Any = None) -> Layer:
    """From an h5py or Zarr array, which stays open."""
    chunks = array.chunks or lazy.grown((1,) * array.ndim, array.shape, _NEW_CHUNK_SIDE)
    check_size(int(np.prod(chunks)))
    pixels = LazyArray(array.shape, np.dtype(array.dtype), array.__getitem__, chunks)
    return replace(Layer.of_array(pixels), name=name, nodata=_nodata(nodata, pixels.dtype))


def with_roles(layers: Sequence[Layer]) -> tuple[Layer, ...]:
    """One candidate is the image. Among several, the user must choose: darks and flats look the same."""
    sizeable = [layer for layer in layers if min(layer.plane_shape[-2:]) >= _NARROWEST_IMAGE] or layers
    names = {layer: layer.name.rpartition("/")[2] for layer in sizeable}
    # Only a bare word is a convention here: "sigma" holds errors, but "sigma_25" may well be the image.
    roles = {layer: role_named(name) if name.isalpha() else "image" for layer, name in names.items()}
    if "image" not in roles.values():
        roles = dict.fromkeys(sizeable, "image")
    if list(roles.values()).count("image") > 1:
        roles = {layer: "candidate" if role == "image" else role for layer, role in roles.items()}
    return tuple(
        replace(layer, number=number, role=roles.get(layer, "other")) for number, layer in enumerate(layers)
    )


def named_layers(image: ImageFile) -> dict[str, Layer]:
    """The layers of a file that is being converted, under names that differ."""
    if len(image.layers) == 1:
        return {"data": image.layers[0]}
    return {f"data{layer.number}": layer for layer in image.layers}


def new_chunks(layer: Layer) -> Shape:
    """For a converted layer, whose channels are last."""
    *frames, rows, columns = layer.plane_shape
    plane = (*[1] * len(frames), min(rows, _NEW_CHUNK_SIDE), min(columns, _NEW_CHUNK_SIDE))
    return plane if layer.channel_axis is None else (*plane, layer.channels)


def fill(target: Any, pixels: Array, chunks: Shape | None) -> None:
    """In whole chunks, so that each is compressed once."""
    for region in lazy.blocks(pixels.shape, chunks):
        target[region] = lazy.loaded(pixels[region])


def _nodata(declared: Any, dtype: np.dtype) -> float | None:
    value = np.ravel(declared)
    if value.size != 1 or value.dtype.kind not in "uif" or not np.isfinite(value[0]):
        return None
    with np.errstate(all="ignore"):
        stored = value.astype(dtype)[0].item()
    return stored if dtype.kind == "f" or stored == value[0] else None
