import numpy as np
import pytest
import torch

from unspeck.runtime.model_file import ModelCard
from unspeck.runtime.sessions import load_network
from unspeck.training import strips
from unspeck.training.catalogue import TASKS
from unspeck.training.export import export
from unspeck.training.restorer import Restorer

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
