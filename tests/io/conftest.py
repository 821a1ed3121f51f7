from dataclasses import replace

import numpy as np
import pytest

from unspeck import io


def _scramble(image: io.ImageFile) -> io.ImageFile:
    """Reverse every third row, so that pixels change but hold no value that the file lacked."""
    layers = []
    for layer in image.layers:
        pixels = layer.pixels.copy()
        planes = pixels if layer.channel_axis is None else np.moveaxis(pixels, layer.channel_axis, 0)
        planes[..., ::3, :] = planes[..., ::3, ::-1].copy()
        layers.append(layer.with_pixels(pixels))
    return replace(image, layers=tuple(layers))


@pytest.fixture(scope="session")
def scramble():
    return _scramble


@pytest.fixture
def rewrite(tmp_path):
    """Change a file's pixels and write it; return what was written, where, and the notes."""

    def rewrite(source, name=None, **options):
        image = _scramble(io.read(source))
        target = tmp_path / "out" / (name or source.name)
        return image, target, io.write(image, target, **options)

    return rewrite


@pytest.fixture
def retype():
    def retype(image, dtype):
        layers = (layer.with_pixels(layer.pixels.astype(dtype)) for layer in image.layers)
        return replace(image, layers=tuple(layers))

    return retype


@pytest.fixture
def rng():
    return np.random.default_rng(0)
