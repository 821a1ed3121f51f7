from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from unspeck.runtime.model_file import ModelCard
from unspeck.runtime.sessions import load_network
from unspeck.training import strips
from unspeck.training.catalogue import TASKS
from unspeck.training.export import export
from unspeck.training.restorer import Restorer, Shape

SHAPES = sorted({task.shape for task in TASKS.values() if hasattr(task, "shape")})


def inputs(batch, rows):
    image = torch.rand(batch, 1, rows, 24)
    return {"image": image, "doubt": (torch.rand_like(image) < 0.5).float()}


@pytest.mark.parametrize(("shape", "bands"), [(SHAPES[0], 3), *((shape, 1) for shape in SHAPES)], ids=str)
def test_strips_of_any_height_join_into_the_whole_result(shape, bands, tmp_path, monkeypatch):
    monkeypatch.setattr(strips, "STRIP_PIXELS", 0)
    monkeypatch.setattr(strips, "FEWEST_BANDS", bands)
    torch.manual_seed(0)
    network, path = Restorer(1, shape, removes_grain=False), tmp_path / "fill-grey.onnx"
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.8 * weight[0].numel() ** -0.5)
    export(network.half().float(), inputs(1, 8), ModelCard("fill-grey", 48, 8, {}), path)
    for given in (inputs(1, 8), inputs(2, 56), inputs(1, 152)):
        expected = network(**given).detach().numpy()
        actual = load_network(path).run(**{name: each.numpy() for name, each in given.items()})
        np.testing.assert_allclose(actual, expected, atol=1e-5 * np.abs(expected).max())


def optimised_operators(path):
    settings = onnxruntime.SessionOptions()
    settings.optimized_model_filepath, settings.log_severity_level = str(path.with_stem("optimised")), 3
    onnxruntime.InferenceSession(path, settings)

    def nodes(graph):
        for node in graph.node:
            yield from nodes(node.attribute[0].g) if node.op_type == "Loop" else [node]

    return Counter(node.op_type for node in nodes(onnx.load(settings.optimized_model_filepath).graph))


def test_a_further_block_costs_only_its_convolutions(tmp_path):
    path, counts = tmp_path / "fill-grey.onnx", []
    for blocks in ((2, 2, 2), (4, 4, 4)):
        network = Restorer(1, Shape(blocks), removes_grain=False)
        for weight in network.parameters():
            torch.nn.init.normal_(weight, std=0.05)
        export(network, inputs(1, 8), ModelCard("fill-grey", 48, 8, {}), path)
        counts.append(optimised_operators(path))
    if not counts[0]["ReorderOutput"]:
        pytest.skip("ONNX Runtime has no blocked layout for this processor")
    assert counts[1] - counts[0] == {"Conv": 12}
