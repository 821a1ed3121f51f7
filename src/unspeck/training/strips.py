"""Rewrites an exported U-Net to run each stretch of blocks strip by strip, with the same result.

ONNX Runtime takes one layer at a time over a whole tile, so thin blocks would mostly wait for memory.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

BAND = 8  # rows of the image; no stretch looks farther up or down than this
STRIP_PIXELS = 80_000
FEWEST_BANDS = 8  # in a strip, which also computes one band on either side
# The first and last module of each stretch, and how much larger its strips can be.
STRETCHES = (
    ("head", "downs.0", 1),
    ("encoders.1", "downs.1", 2),
    ("doublers.1", "ups.0", 2),
    ("doublers.0", "tail", 1),
)
# The modules whose input is cut from strips or joined from them, and their levels.
AFTER_A_CUT = (("encoders.1", 1), ("bottom", 2), ("decoders.1", 1), ("decoders.0", 0))


class _Nodes(list[NodeProto]):
    def __init__(self, scope: str) -> None:
        super().__init__()
        self._scope = scope

    def add(self, operator: str, *inputs: str | int, **attributes: Any) -> str:
        """Returns the name of the result."""
        names = [
            each if isinstance(each, str) else self.add("Constant", value_ints=[each]) for each in inputs
        ]
        name = f"{self._scope}/{len(self)}"
        self.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def size(self, tensor: str, axis: int) -> str:
        return self.add("Shape", tensor, start=axis, end=axis + 1)

    def bands(self, tensor: str, start: str, stop: str, total: str) -> str:
        """Bands `start` to `stop` of a tensor, at any level, that holds `total` of them."""
        rows = self.add("Div", self.size(tensor, 2), total)
        return self.add("Slice", tensor, self.add("Mul", start, rows), self.add("Mul", stop, rows), 2)


def run_in_strips(graph: GraphProto, widths: Sequence[int]) -> None:
    """`widths` are the U-Net's, from the top."""
    nodes = list(graph.node)
    for module, level in AFTER_A_CUT:
        _enter_blocked_layout(nodes, module, widths[level])
    for first, last, factor in STRETCHES:
        start, stop = _places(nodes, first)[0], _places(nodes, last)[-1] + 1
        used = set(_inputs(nodes[start:stop]))
        # Weights must be cast within the loop, or ONNX Runtime would not take them for constants there.
        casts = [node for node in nodes[:start] if node.op_type == "Cast" and node.output[0] in used]
        before, after = [node for node in nodes[:start] if node not in casts], nodes[stop:]
        nodes = before + _looped(casts + nodes[start:stop], set(_inputs(after)), first, factor) + after
    del graph.node[:]
    graph.node.extend(nodes)
    # A loop hides the rank of its results, and without it no sum is fused into a convolution.
    joined = [node.output[0] for node in nodes if node.op_type == "ConcatFromSequence"]
    graph.value_info.extend(
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 4) for name in joined
    )


def _enter_blocked_layout(nodes: list[NodeProto], module: str, width: int) -> None:
    """Convolves a module's input with ones, so that ONNX Runtime holds it in its layout for convolutions.

    Otherwise it converts there and back for the sum in every block.
    """
    places, entry = _places(nodes, module), _Nodes(f"/unet/{module}/entry")
    given = next(nodes[place].input[0] for place in places if nodes[place].op_type == "Conv")
    ones = entry.add("Constant", value=numpy_helper.from_array(np.ones((width, 1, 1, 1), np.float32)))
    blocked = entry.add("Conv", given, ones, group=width)
    for place in places:
        nodes[place].input[:] = [blocked if name == given else name for name in nodes[place].input]
    nodes[places[0] : places[0]] = entry


def _places(nodes: Sequence[NodeProto], module: str) -> list[int]:
    return [place for place, node in enumerate(nodes) if node.name.startswith(f"/unet/{module}/")]


def _inputs(nodes: Sequence[NodeProto]) -> Iterator[str]:
    return (name for node in nodes for name in node.input if name)


def _looped(stretch: list[NodeProto], needed: set[str], scope: str, factor: int) -> list[NodeProto]:
    made = {name for node in stretch for name in node.output}
    entries = sorted(set(_inputs([node for node in stretch if node.op_type != "Cast"])) - made)
    exits = sorted(made & needed)

    outer, body, turn = _Nodes(f"{scope}/strips"), _Nodes(f"{scope}/strip"), f"{scope}/turn"
    total = outer.add("Div", outer.size("image", 2), BAND)
    fitting = outer.add("Div", factor * STRIP_PIXELS // BAND, outer.size("image", 3))
    count = outer.add("Max", outer.add("Div", total, outer.add("Max", fitting, factor * FEWEST_BANDS)), 1)

    start, stop = (
        body.add("Div", body.add("Mul", each, total), count) for each in (turn, body.add("Add", turn, 1))
    )
    top, bottom = (
        body.add("Max", body.add("Sub", start, 1), 0),
        body.add("Min", body.add("Add", stop, 1), total),
    )
    local = {name: body.bands(name, top, bottom, total) for name in entries}
    local |= {name: f"{name}/strip" for name in exits}
    for node in stretch:
        node.input[:] = [local.get(name, name) for name in node.input]
        node.output[:] = [local.get(name, name) for name in node.output]
    body += stretch
    own_part = [body.add("Sub", each, top) for each in (start, stop, bottom)]
    so_far, gathered = ([f"{name}/{stage}" for name in exits] for stage in ("so far", "gathered"))
    grown = [
        body.add("SequenceInsert", strips, body.bands(local[name], *own_part))
        for name, strips in zip(exits, so_far, strict=True)
    ]

    turns = [outer.add("Squeeze", count), "", *(outer.add("SequenceEmpty") for _ in exits)]
    outer.append(helper.make_node("Loop", turns, gathered, body=_loop_body(body, turn, so_far, grown)))
    for name, strips in zip(exits, gathered, strict=True):
        outer.append(helper.make_node("ConcatFromSequence", [strips], [name], axis=2))
    return outer


def _loop_body(body: _Nodes, turn: str, given: Sequence[str], returned: Sequence[str]) -> GraphProto:
    def flag_and_sequences(flag: str, sequences: Sequence[str]) -> list[Any]:
        return [
            helper.make_tensor_value_info(flag, TensorProto.BOOL, []),
            *(helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None) for name in sequences),
        ]

    goes_on = f"{turn}/goes on"
    inputs = [helper.make_tensor_value_info(turn, TensorProto.INT64, []), *flag_and_sequences(goes_on, given)]
    outputs = flag_and_sequences(body.add("Identity", goes_on), returned)
    return helper.make_graph(body, turn, inputs, outputs)
