"""HDF5, through h5py. The output is a copy of the input in which only the chosen samples are new."""

import importlib.util
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

from unspeck.errors import UnspeckError

if importlib.util.find_spec("h5py") is None:
    raise UnspeckError('HDF5 needs h5py; install it, or unspeck with its extra "hdf5"')

import h5py

from unspeck.io import datasets
from unspeck.io.formats import HDF5
from unspeck.io.image import ImageFile, Layer, Metadata, WriteRequest

if importlib.util.find_spec("hdf5plugin"):
    importlib.import_module("hdf5plugin")  # which adds the compressors that detectors use

_SCALES = "DIMENSION_LIST"
_LOSSLESS = (
    h5py.h5z.FILTER_DEFLATE,
    h5py.h5z.FILTER_SHUFFLE,
    h5py.h5z.FILTER_FLETCHER32,
    h5py.h5z.FILTER_LZF,
)
_LOSSLESS_PLUGINS = (307, 32001, 32004, 32008, 32015)  # bzip2, Blosc, LZ4, bitshuffle and Zstandard


def read_lazily(path: Path, files: ExitStack) -> ImageFile:
    file = files.enter_context(h5py.File(path, "r"))
    layers = []

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and datasets.could_be_image(item):
            layers.append(datasets.layer_of(item, name, item.attrs.get(datasets.NODATA)))

    file.visititems(visit)
    if not layers:
        linked = "; pass the files that it links to instead" if _links_outside(file) else ""
        raise UnspeckError(f"it holds no array of numbers with two or more axes{linked}")
    others = ("HDF5 attributes and other datasets",)
    return ImageFile(path, HDF5, datasets.with_roles(layers), Metadata(others=others))


def write(image: ImageFile, stream: BinaryIO, request: WriteRequest) -> list[str]:
    if image.format is not HDF5:
        with h5py.File(stream, "w") as file:
            for name, layer in datasets.named_layers(image).items():
                chunks = datasets.new_chunks(layer)
                new = file.create_dataset(name, layer.pixels.shape, layer.pixels.dtype, chunks=chunks)
                new.attrs.update({} if layer.nodata is None else {datasets.NODATA: layer.nodata})
                datasets.fill(new, layer.pixels, chunks)
        return []
    with image.path.open("rb") as source:
        shutil.copyfileobj(source, stream)
    with h5py.File(stream, "r+") as file:
        notes = [note for layer in image.layers if layer.edited for note in _update(file, layer)]
        if _links_outside(file):
            notes.append("It links to other files, which were neither cleaned nor copied.")
    return notes


def _update(file: h5py.File, layer: Layer) -> list[str]:
    dataset, notes = file[layer.name], []
    # Writing to a dataset that lives in other files would change those, and they are input.
    is_elsewhere = dataset.is_virtual or dataset.external
    filters = dataset.id.get_create_plist()
    codes = {filters.get_filter(at)[0] for at in range(filters.get_nfilters())}
    is_lossless = codes <= {*_LOSSLESS, *_LOSSLESS_PLUGINS}
    if is_elsewhere:
        notes.append(f"{layer.name} lay in other files, and is now stored in this one.")
    if not is_lossless:
        notes.append(f"The compression of {layer.name} changed to lossless gzip.")
    if is_elsewhere or not is_lossless or dataset.dtype != layer.pixels.dtype:
        dataset = _replacement(file, dataset, layer, compressed=bool(codes))
    datasets.fill(dataset, layer.pixels, dataset.chunks)
    return notes


def _replacement(file: h5py.File, old: h5py.Dataset, layer: Layer, *, compressed: bool) -> h5py.Dataset:
    """An empty dataset that takes over the old one's names, attributes and dimension scales."""
    new = file.create_dataset(
        None,
        old.shape,
        layer.pixels.dtype,
        chunks=old.chunks,
        maxshape=old.maxshape if old.chunks else None,
        compression="gzip" if compressed else None,
    )
    for key in old.attrs.keys() - {_SCALES}:
        stored = old.attrs.get_id(key)
        new.attrs.create(key, old.attrs[key], dtype=new.dtype if key == datasets.NODATA else stored.dtype)
    for old_axis, new_axis in zip(old.dims, new.dims, strict=True):
        for scale in old_axis.values():
            old_axis.detach_scale(scale)
            new_axis.attach_scale(scale)
    for name, link in _links(file):
        if isinstance(link, h5py.HardLink) and file[name] == old:
            del file[name]
            file[name] = new
    return new


def _links(file: h5py.File) -> list[tuple[str, Any]]:
    links: list[tuple[str, Any]] = []
    file.visititems_links(lambda name, link: links.append((name, link)))
    return links


def _links_outside(file: h5py.File) -> bool:
    return any(isinstance(link, h5py.ExternalLink) for _, link in _links(file))
