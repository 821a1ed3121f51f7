"""Between PyTorch and model files, both ways."""

import copy
import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from unspeck.runtime.model_file import ModelCard
from unspeck.runtime.sessions import Network, open_network
from unspeck.training.restorer import Restorer
from unspeck.training.strips import run_in_strips

_STORED = ".float16"


def export(network: nn.Module, inputs: dict[str, Tensor], card: ModelCard, path: Path) -> None:
    """Writes the network with float16 weights, once ONNX Runtime is seen to give what PyTorch gives."""
    network = copy.deepcopy(network).cpu().half().float().eval()
    inputs = {name: tensor.cpu().contiguous() for name, tensor in inputs.items()}
    model = _graph(network, {name: tensor[:1] for name, tensor in inputs.items()})
    helper.set_model_props(model, card.to_metadata())
    content = model.SerializeToString()

    if not agree(network, open_network(content, path), inputs):
        raise RuntimeError(f"The exported {card.role} does not give the results that it gives in PyTorch.")
    partial = path.with_suffix(".partial")
    partial.write_bytes(content)
    partial.replace(path)


@torch.no_grad()
def agree(network: nn.Module, stored: Network, inputs: dict[str, Tensor]) -> bool:
    """Whether PyTorch's network gives what a model file's own graph gives."""
    expected = network(**inputs).numpy()
    actual = stored.run(**{name: tensor.numpy() for name, tensor in inputs.items()})
    return bool(np.abs(actual - expected).mean() <= 1e-4 * np.abs(expected).mean() + 1e-6)


def read_weights(path: Path) -> dict[str, Tensor]:
    return {
        stored.name.removesuffix(_STORED): torch.tensor(numpy_helper.to_array(stored), dtype=torch.float32)
        for stored in onnx.load(path, load_external_data=False).graph.initializer
    }


def _graph(network: nn.Module, inputs: dict[str, Tensor]) -> onnx.ModelProto:
    axes = {0: "batch", 2: "rows", 3: "columns"}
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the tracing exporter needs no further packages
        torch.onnx.export(
            network,
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            dynamo=False,
            export_params=False,
            keep_initializers_as_inputs=True,  # else equal weights are merged
            do_constant_folding=False,
            opset_version=17,
            input_names=list(inputs),
            output_names=["output"],
            dynamic_axes={
                name: axes if tensor.ndim == 4 else {0: "batch"} for name, tensor in inputs.items()
            },
        )
    model = onnx.load_from_string(buffer.getvalue())
    graph = model.graph
    del graph.input[len(inputs) :]
    for name, weight in network.state_dict().items():
        graph.initializer.append(numpy_helper.from_array(weight.half().numpy(), name + _STORED))
        graph.node.insert(0, helper.make_node("Cast", [name + _STORED], [name], to=onnx.TensorProto.FLOAT))
    if isinstance(network, Restorer):
        run_in_strips(graph, network.shape.widths)
    return model
