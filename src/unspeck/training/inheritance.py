"""Gives a new restorer a head start from another's weights."""

import re
from collections import defaultdict

import torch
from torch import Tensor

Weights = dict[str, Tensor]


def inherited(own: Weights, parent: Weights, copies: int) -> Weights:
    """`own` is untrained, and has `copies` times the parent's channels.

    Blocks and widths that the parent lacks start with no effect.
    """
    parent = _for_channels(parent, own, copies) if copies > 1 else parent
    spare = defaultdict(list)
    for name, weight in parent.items():
        spare[_kind(name)].append(weight)
    return {
        name: _fitted(spare[_kind(name)].pop(0), fresh) if spare[_kind(name)] else fresh
        for name, fresh in own.items()
    }


def _kind(name: str) -> str:
    """Blocks alternate between rows and columns, so every other one of a stretch is alike."""
    return re.sub(r"\d+(?=\.(first|second))", lambda number: str(int(number[0]) % 2), name)


def _fitted(learnt: Tensor, fresh: Tensor) -> Tensor:
    shared = tuple(slice(min(sizes)) for sizes in zip(learnt.shape, fresh.shape, strict=True))
    fitted = fresh.clone()
    fitted[shared[0]] = 0
    fitted[shared] = learnt[shared]
    return fitted


def _for_channels(grey: Weights, own: Weights, copies: int) -> Weights:
    """These see the mean of the channels, and correct them all alike."""
    head, fresh_head = grey["unet.head.weight"], own["unet.head.weight"]
    each = (fresh_head.shape[1] - head.shape[1]) // (copies - 1)  # the features that every channel has
    head = torch.cat([head[:, :each].repeat_interleave(copies, 1) / copies, head[:, each:]], 1)
    tails = {
        name: weight.unflatten(0, (-1, 4)).repeat_interleave(copies, 0).flatten(0, 1)
        for name, weight in grey.items()
        if name.startswith("unet.tail.")
    }
    return grey | tails | {"unet.head.weight": head + 0.1 * fresh_head}
