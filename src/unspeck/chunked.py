"""Dask arrays. Noise is measured on whole frames, so the result does not depend on the chunks."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask._task_spec import Task, TaskRef, convert_legacy_graph
from dask.base import clone_key
from dask.graph_manipulation import checkpoint, chunks
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import NDArray

from unspeck import lazy
from unspeck.engine import Plan, plan_frame, treat_stack, treat_window
from unspeck.excerpts import Piece, patchwork, surveyed_regions
from unspeck.frames import Survey
from unspeck.lazy import Array, Region, Shape
from unspeck.options import Options
from unspeck.stacks import Stack

LARGEST_PICTURE = 2**25  # in samples, for one task; a larger one is cut into tiles
TILE_SIDE = 2048
MARGIN = 384  # the graph is built before halos are known, and a mosaic's are twice as wide


def treated(stack: Stack, options: Options, dtype: np.dtype) -> da.Array:
    # Dask runs a task on each core, and these add no threads of their own.
    options, given = replace(options, threads=options.threads or 1, spares_memory=True), stack.pixels
    task = {"dtype": dtype, "meta": np.empty((0,) * given.ndim, dtype)}
    if math.prod(given.shape[-3:]) <= LARGEST_PICTURE:
        function = partial(_treat_pictures, stack.mosaic, options, dtype)
        result = da.map_blocks(function, *_rechunked(stack, _whole_pictures(given)).arrays, **task)
    else:
        tiles = _rechunked(stack, _tiles(given.shape))
        plans = _measured(tiles, partial(_plans, options))
        surrounded = tiles.map(lambda each: _with_margins(_read_again(each, plans)))
        function = partial(_treat_tile, given.shape[-3:], stack.mosaic, options, dtype)
        result = da.map_blocks(function, *surrounded.arrays, plans, chunks=tiles.pixels.chunks, **task)
    return result.rechunk(given.chunks)


def surveys(picture: Stack) -> list[Survey]:
    """Computes them now."""
    if math.prod(picture.pixels.shape) <= LARGEST_PICTURE:
        return Stack.from_arrays(dask.compute(*picture.arrays), picture.mosaic).surveys()
    return _measured(_rechunked(picture, _tiles(picture.pixels.shape)), Stack.surveys).compute().item()


def _rechunked(stack: Stack, sizes: Any) -> Stack:
    return stack.map(lambda each: each.rechunk(sizes))


def _whole_pictures(pixels: Array) -> Shape:
    given = (*pixels.chunksize[:-3], *pixels.shape[-3:])
    return lazy.grown((*[1] * (pixels.ndim - 3), *given[-3:]), given, lazy.BLOCK_SAMPLES)


def _tiles(shape: Shape) -> tuple[Any, ...]:
    """Of equal size, so that none is narrower than the margin."""
    sides = (np.linspace(0, size, -(-size // TILE_SIDE) + 1).astype(int) for size in shape[-2:])
    return (*[1] * (len(shape) - 3), -1, *(tuple(np.diff(edges).tolist()) for edges in sides))


def _read_again(array: da.Array, after: da.Array) -> da.Array:
    """Chunks shared with the measurement would all stay in memory until it ends.

    Dask's own `bind` is meant for this, but leaves most graphs pointing at their first reading.
    """
    gate: Any = checkpoint(after)
    graph = convert_legacy_graph(dict(array.__dask_graph__()))
    renamed = {key: clone_key(key, gate.key) for key in graph}
    again = {}
    for key, node in graph.items():
        if inputs := {each: renamed[each] for each in node.dependencies if each in renamed}:
            again[renamed[key]] = node.substitute(inputs, key=renamed[key])
        else:
            start = node if isinstance(node, Task) else TaskRef(key)  # data in the graph is not sent twice
            again[renamed[key]] = Task(renamed[key], chunks.bind, start, TaskRef(gate.key))
    name = str(clone_key(array.name, gate.key))
    layers = HighLevelGraph.from_collections(name, {**dict(array.__dask_graph__()), **again}, [gate])
    return da.Array(layers, name, array.chunks, meta=array)


def _with_margins(tiles: da.Array) -> da.Array:
    depths = {axis: MARGIN for axis in range(tiles.ndim)[-2:] if tiles.numblocks[axis] > 1}
    return da.overlap.overlap(tiles, depths, "none", allow_rechunk=False)


def _measured(tiles: Stack, measure: Any) -> da.Array:
    """One object for each picture: what `measure` makes of a picture that holds only its survey's samples."""
    shape, dimensions = tiles.pixels.shape[-3:], tiles.pixels.ndim
    task = {"dtype": object, "meta": np.empty((0,) * dimensions, object), "chunks": (1,) * dimensions}
    sample = partial(_sample, surveyed_regions(shape, tiles.mosaic), tiles.mosaic)
    samples = da.map_blocks(sample, *tiles.arrays, **task)
    gathered = samples.rechunk({dimensions - 2: -1, dimensions - 1: -1})
    return da.map_blocks(partial(_measure, measure, shape), gathered, **task)


def _treat_pictures(mosaic: bool, options: Options, dtype: np.dtype, *arrays: Any) -> NDArray:
    return treat_stack(Stack.from_arrays(arrays, mosaic), options, dtype)


def _sample(regions: Sequence[Region], mosaic: bool, *arrays: Any, block_info: Any = None) -> NDArray:
    pieces = Piece(_place(block_info[0]), _picture_of(arrays, mosaic)).cut(regions)
    return _boxed(pieces, arrays[0].ndim)


def _measure(measure: Any, shape: Shape, samples: NDArray) -> NDArray:
    return _boxed(measure(patchwork(shape, [piece for tile in samples.flat for piece in tile])), samples.ndim)


def _plans(options: Options, picture: Stack) -> list[Plan | None]:
    return [plan_frame(frame, options) for frame in picture.frames()]


def _treat_tile(
    shape: Shape, mosaic: bool, options: Options, dtype: np.dtype, *inputs: Any, block_info: Any = None
) -> NDArray:
    *arrays, plans = inputs
    channels, rows, columns = here = _place(block_info[None])
    margins = (slice(max(span.start - MARGIN, 0), span.stop + MARGIN) for span in (rows, columns))
    given = lazy.shared((channels, *margins), lazy.whole(shape)) or here
    picture = patchwork(shape, [Piece(given, _picture_of(arrays, mosaic))])
    tile = treat_window(picture, plans.item(), (rows, columns), options, dtype)
    return tile[(None,) * (plans.ndim - 3)]


def _picture_of(arrays: Sequence[Any], mosaic: bool) -> Stack:
    return Stack.from_arrays(arrays, mosaic)[(0,) * (arrays[0].ndim - 3)]


def _place(block: Any) -> Region:
    return tuple(slice(*span) for span in block["array-location"][-3:])


def _boxed(value: object, dimensions: int) -> NDArray:
    box = np.empty((1,) * dimensions, object)
    box[(0,) * dimensions] = value
    return box
