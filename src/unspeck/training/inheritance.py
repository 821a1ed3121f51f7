"""Gives a new restorer a head start from another's weights."""

import re

import torch
from torch import Tensor

Weights = dict[str, Tensor]

_BLOCK = re.compile(r"(.*\.)(\d+)(\.(?:first|second)\..*)")


def inherited(own: Weights, parent: Weights, copies: int) -> Weights:
    """`own` is untrained, and has `copies` times the parent's channels.

    Blocks and widths that the parent lacks start with no effect.
    """
    parent = _for_channels(parent, own, copies) if copies > 1 else parent
    sources = {name: _counterpart(name, own, parent) for name in own}
    return {
        name: _fitted(parent[sources[name]], fresh) if sources[name] in parent else fresh
        for name, fresh in own.items()
    }


def _counterpart(name: str, own: Weights, parent: Weights) -> str:
    """Blocks keep their order. They alternate between rows and columns, so they shift by an even count."""
    if not (block := _BLOCK.fullmatch(name)):
        return name
    stretch, number, layer = block.groups()
    shift = (_first_block(parent, stretch) - _first_block(own, stretch)) // 2 * 2
    return f"{stretch}{int(number) + shift}{layer}"


def _first_block(weights: Weights, stretch: str) -> int:
    return min(int(block[2]) for block in map(_BLOCK.fullmatch, weights) if block and block[1] == stretch)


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
