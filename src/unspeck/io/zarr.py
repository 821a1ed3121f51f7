"""Zarr and OME-Zarr folders. The output is a copy of the input in which only the chosen chunks are new."""

import base64
import importlib.util
import json
import struct
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from posixpath import join, normpath
from typing import Any

from unspeck.errors import UnspeckError

if importlib.util.find_spec("zarr") is None:
    raise UnspeckError('Zarr needs its library; install zarr, or unspeck with its extra "zarr"')

import numpy as np
import zarr
from zarr.storage import LocalStore

from unspeck.io import datasets
from unspeck.io.atomic import copy_folder
from unspeck.io.formats import ZARR
from unspeck.io.image import ImageFile, Layer, Metadata, WriteRequest
from unspeck.io.pyramids import shrunk

Levels = Mapping[str, list[str]]
"""The paths of the smaller levels of each OME image, under the path of its largest."""

_METADATA_FILES = ("zarr.json", ".zarray", ".zattrs")


def read_lazily(path: Path, files: ExitStack) -> ImageFile:
    nodes = dict(_nodes(zarr.open(LocalStore(path, read_only=True), mode="r", use_consolidated=False)))
    arrays = {name: node for name, node in nodes.items() if isinstance(node, zarr.Array)}
    pyramids = list(_pyramids(nodes))
    if pyramids:
        layers = tuple(
            _ome_layer(datasets.layer_of(arrays[paths[0]], paths[0]), axes, number)
            for number, (paths, axes) in enumerate(pyramids)
        )
    else:
        images = {name: array for name, array in arrays.items() if datasets.could_be_image(array)}
        layers = datasets.with_roles(
            [datasets.layer_of(_checked(each), name, _nodata(each)) for name, each in images.items()]
        )
    if not layers:
        raise UnspeckError("it holds no array of numbers with two or more axes")
    has_more = len(arrays) > len(layers) or any(node.attrs for node in nodes.values())
    metadata = Metadata(others=("Zarr attributes and other arrays",) if has_more else ())
    return ImageFile(path, ZARR, layers, metadata, details={paths[0]: paths[1:] for paths, _ in pyramids})


def write(image: ImageFile, folder: Path, request: WriteRequest) -> list[str]:
    if image.format is not ZARR:
        for name, layer in datasets.named_layers(image).items():
            new = zarr.create_array(
                LocalStore(folder),
                name=name if len(image.layers) > 1 else None,
                shape=layer.pixels.shape,
                dtype=layer.pixels.dtype,
                chunks=datasets.new_chunks(layer),
                attributes=_nodata_attribute(layer),
            )
            datasets.fill(new, layer.pixels, new.chunks)
        return []
    assert isinstance(image.details, Mapping)
    levels: Levels = image.details
    edited = [layer for layer in image.layers if layer.edited]
    replaced = {image.path / name for layer in edited for name in (layer.name, *levels.get(layer.name, ()))}
    copy_folder(image.path, folder, lambda path: path.parent not in replaced or path.name in _METADATA_FILES)
    for layer in edited:
        _refill(folder / layer.name, layer)
        for name in levels.get(layer.name, ()):
            _refill(folder / name, replace(layer, pixels=shrunk(layer, _array_in(folder / name).shape)))
    _renew_consolidated(folder)
    return []


def _nodes(node: Any) -> Iterator[tuple[str, Any]]:
    yield node.path, node
    if isinstance(node, zarr.Group):
        for _, member in sorted([*node.arrays(), *node.groups()], key=lambda pair: pair[0]):
            yield from _nodes(member)


def _checked(array: Any) -> Any:
    """A codec can be one that runs whatever the file says."""
    described = array.metadata.to_dict()
    if "pickle" in str([described.get(key) for key in ("compressor", "filters", "codecs")]).lower():
        raise UnspeckError("it holds pickled data, which is never loaded")
    return array


def _nodata(array: Any) -> Any:
    """As xarray declares it. Elsewhere a fill value only stands for chunks that were never written."""
    if array.metadata.zarr_format == 2 and "_ARRAY_DIMENSIONS" in array.attrs:
        return array.fill_value
    declared = array.attrs.get(datasets.NODATA)
    is_packed = isinstance(declared, str) and len(declared) == len(_packed(0))
    return struct.unpack("<d", base64.b64decode(declared))[0] if is_packed else declared


def _packed(value: float) -> str:
    return base64.b64encode(struct.pack("<d", value)).decode()


def _nodata_attribute(layer: Layer) -> dict[str, Any]:
    if layer.nodata is None:
        return {}
    return {datasets.NODATA: _packed(layer.nodata) if layer.pixels.dtype.kind == "f" else int(layer.nodata)}


def _pyramids(nodes: Mapping[str, Any]) -> Iterator[tuple[list[str], list[Any]]]:
    """The paths of each OME image's levels, largest first, and its axes."""
    for name, node in nodes.items():
        # Since version 0.5 the metadata lies under "ome". Before 0.3 the axes were always the same five.
        for pyramid in node.attrs.get("ome", node.attrs).get("multiscales", ()):
            paths = [normpath(join(name, level["path"])) for level in pyramid["datasets"]]
            for path in paths:
                if not isinstance(nodes.get(path), zarr.Array):
                    raise UnspeckError(f"its OME metadata names the array {path}, which it does not hold")
                _checked(nodes[path])
            yield paths, pyramid.get("axes", list("tczyx"))


def _ome_layer(layer: Layer, axes: list[Any], number: int) -> Layer:
    is_channel = [axis == "c" if isinstance(axis, str) else axis.get("type") == "channel" for axis in axes]
    declared = len(axes) == layer.pixels.ndim
    channel_axis = is_channel.index(True) if True in is_channel else None
    return replace(
        layer,
        channel_axis=channel_axis if declared else layer.channel_axis,
        axes_declared=declared,
        number=number,
        role="other" if "labels" in layer.name.split("/") else "image",
    )


def _array_in(folder: Path) -> Any:
    return zarr.open_array(LocalStore(folder), mode="r+")


def _refill(folder: Path, layer: Layer) -> None:
    array, pixels = _array_in(folder), layer.pixels
    if array.dtype.name != pixels.dtype.name:
        attributes, fill = array.attrs.asdict(), array.fill_value
        attributes |= _nodata_attribute(layer) if datasets.NODATA in attributes else {}
        with np.errstate(invalid="ignore"):
            fill = None if fill is None else np.array(fill).astype(pixels.dtype).item()
        array = zarr.create_array(
            LocalStore(folder),
            shape=array.shape,
            dtype=pixels.dtype,
            chunks=array.chunks,
            shards=array.shards,
            zarr_format=array.metadata.zarr_format,
            attributes=attributes,
            fill_value=fill,
            overwrite=True,
            **_layout_of(array.metadata),
        )
    datasets.fill(array, pixels, array.shards or array.chunks)


def _layout_of(metadata: Any) -> dict[str, Any]:
    if metadata.zarr_format == 2:
        return {"chunk_key_encoding": {"name": "v2", "separator": metadata.dimension_separator}}
    return {"chunk_key_encoding": metadata.chunk_key_encoding, "dimension_names": metadata.dimension_names}


def _renew_consolidated(folder: Path) -> None:
    """It repeats each array's type, and readers trust it."""
    own = folder / "zarr.json"
    if (folder / ".zmetadata").exists() or (
        own.exists() and json.loads(own.read_bytes()).get("consolidated_metadata")
    ):
        zarr.consolidate_metadata(LocalStore(folder))
