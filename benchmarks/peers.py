"""Other denoisers, for timing. A network is its layers with random weights, on ONNX Runtime."""

import io
import os
import warnings
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

Denoiser = Callable[[NDArray], object]


def bm3d(image: NDArray) -> object:
    import bm3d

    return bm3d.bm3d(image / 255, 25 / 255)


def nl_means(image: NDArray) -> object:
    import cv2

    return cv2.fastNlMeansDenoising(image, h=25)


def astroscrappy(image: NDArray) -> object:
    import astroscrappy

    return astroscrappy.detect_cosmics(image.astype(np.float32), gain=1.0, readnoise=5.0)


def ffdnet(channels: int) -> Denoiser:
    depth, width = (15, 64) if channels == 1 else (12, 96)
    layers: list[nn.Module] = [nn.PixelUnshuffle(2)]
    for inputs, outputs in pairwise([4 * channels, *[width] * (depth - 1), 4 * channels]):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU()]
    return _on_runtime(nn.Sequential(*layers[:-1], nn.PixelShuffle(2)), channels)


def drunet() -> Denoiser:
    widths = (64, 128, 256, 512)

    def blocks(width: int) -> list[nn.Module]:
        return [_Skip(_conv(width, width), nn.ReLU(), _conv(width, width)) for _ in range(4)]

    inner = _Skip(*blocks(widths[-1]))
    for upper, lower in reversed(list(pairwise(widths))):
        down = nn.Conv2d(upper, lower, 2, 2, bias=False)
        up = nn.ConvTranspose2d(lower, upper, 2, 2, bias=False)
        inner = _Skip(*blocks(upper), down, inner, up, *blocks(upper))
    return _on_runtime(nn.Sequential(_conv(1, 64), inner, _conv(64, 1)), 1)


class _Skip(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def _conv(inputs: int, outputs: int) -> nn.Module:
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)


def _on_runtime(network: nn.Module, channels: int) -> Denoiser:
    import onnxruntime

    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        example = (torch.zeros(1, channels, 16, 16),)
        axes = {"image": {2: "rows", 3: "columns"}}
        torch.onnx.export(network, example, graph, dynamo=False, input_names=["image"], dynamic_axes=axes)
    session = onnxruntime.InferenceSession(graph.getvalue(), providers=["CPUExecutionProvider"])
    return lambda image: session.run(
        None, {"image": np.atleast_3d(image).transpose(2, 0, 1)[None].astype(np.float32, order="C")}
    )
