"""From the files of a stack to a defect map on disk."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import unspeck
from unspeck import io
from unspeck.arrays import Layout
from unspeck.errors import UnspeckError
from unspeck.files.failures import failure_of
from unspeck.files.planning import plan_jobs
from unspeck.files.tasks import Selection
from unspeck.io.formats import JPEG
from unspeck.noise.defects import FRAMES_COMPARED, spread_frames
from unspeck.sampling import compared_frames


def make_defect_map(
    inputs: Sequence[Path], output: Path, selection: Selection, overwrite: bool, **options: Any
) -> NDArray[np.bool_]:
    """Writes the map as an image that is white at the defects. `options` are those of `find_defects`."""
    if io.format_named_by(output) in (None, JPEG):
        raise UnspeckError(f"The map {output} needs the suffix of a lossless format, such as .png or .fits.")
    sources = [job.source for job in plan_jobs(inputs, label="defects", also_read=[output])]
    plan_jobs(sources[:1], str(output), also_read=sources)  # refuses to replace a frame

    chosen = [sources[index] for index in spread_frames(len(sources))]
    stacks = []
    for path in chosen:
        with io.opened(path) as image:
            layer = _only_layer(image, selection)
            layout = Layout.of(layer.pixels.shape, layer.channel_axis)
            stacks.append(compared_frames(layer.pixels, layout, -(-FRAMES_COMPARED // len(chosen))))
        if stacks[-1].shape[1:] != stacks[0].shape[1:]:
            raise UnspeckError(f"The frames of {path} differ in size or channels from those of {chosen[0]}.")
    options["bayer"] = options.get("bayer") or layer.bayer
    stack = np.concatenate(stacks)
    del stacks
    defects: NDArray[np.bool_] = unspeck.find_defects(stack, channel_axis=1, **options)
    image = io.new_image([io.Layer(defects)])
    io.write(image, output, overwrite=overwrite, lossless=True, history="unspeck mapped defects")
    return defects


def _only_layer(image: io.ImageFile, selection: Selection) -> io.Layer:
    try:
        image, chosen = selection.apply(image)
    except UnspeckError as error:
        raise UnspeckError(failure_of(image.path, error)) from None
    if len(chosen) != 1:
        raise UnspeckError(
            f"{image.path} holds {len(chosen)} images, and a map is of one: choose with --dataset."
        )
    return image.layers[chosen[0]]
