"""Other denoisers, for timing. A network is its layers with random weights, on ONNX Runtime."""

import io
import os
import warnings
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from unspeck.training.two_stage.networks import DRUNet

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
    network = DRUNet()
    for weight in network.parameters():  # its blocks start at zero, and the exporter merges equal weights
        nn.init.kaiming_uniform_(weight, a=5**0.5)
    return _on_runtime(network, 1)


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
