import math
from typing import NamedTuple

import pytest
import torch

from unspeck.training.blocks import Residual
from unspeck.training.optimiser import Optimisers
from unspeck.training.steps import RecordedStepper, Stepper


class Batch(NamedTuple):
    picture: torch.Tensor


def trained(kind, device, scales):
    torch.manual_seed(0)
    network = Residual(8, bias=True).to(device)
    stepper = kind(network, lambda batch: network(batch.picture).square().mean(), Optimisers(network), 1.0)
    losses = [
        stepper.step(Batch(scale * torch.randn(4, 8, 16, 16, device=device)), 0.1 / step**0.5).item()
        for step, scale in enumerate(scales, 1)
    ]
    return network, losses


def test_a_batch_that_overflows_does_not_stop_the_learning():
    network, losses = trained(Stepper, "cpu", [1, 1, math.inf, *[1] * 20])
    assert all(weight.isfinite().all() for weight in network.parameters())
    assert losses[-1] < 0.9 * losses[0]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_recorded_steps_follow_each_new_batch_and_rate():
    plain, recorded = (trained(kind, "cuda", range(1, 13))[1] for kind in (Stepper, RecordedStepper))
    assert recorded == pytest.approx(plain, rel=1e-2)
