import numpy as np
import pytest
import torch
from skimage import data

from unspeck.runtime.model_file import SHIPPED, file_for
from unspeck.training.batches import Batches
from unspeck.training.catalogue import TASKS
from unspeck.training.export import read_weights
from unspeck.training.inheritance import inherited
from unspeck.training.pictures import Pictures
from unspeck.training.restorer import Restorer, Shape

TASK = TASKS["grain-grey"]
PICTURES = Pictures([np.moveaxis(data.astronaut()[:96, 150:246], -1, 0)])
GREY = TASK.inputs(Batches(PICTURES, TASK.mix, 1, 32, 4, seed=0)[0])


@pytest.fixture
def parent():
    network = TASK.network()
    network.load_state_dict(read_weights(file_for(TASK.role, SHIPPED)))
    return network


def test_a_colour_restorer_starts_out_treating_grey_as_its_parent_does(parent):
    network = TASKS["grain-colour"].network()
    torch.nn.init.zeros_(network.unet.head.weight)
    network.load_state_dict(inherited(network.state_dict(), parent.state_dict(), 3))
    colour = {name: values.repeat_interleave(3, 1) for name, values in GREY.items()}
    torch.testing.assert_close(network(**colour), parent(**GREY).expand(-1, 3, -1, -1), atol=0.01, rtol=0)


def test_a_deeper_and_wider_restorer_starts_out_as_its_parent(parent):
    blocks, widths = (tuple(each + 4 for each in sizes) for sizes in TASK.shape)
    network = Restorer(1, Shape(blocks, widths), removes_grain=True)
    network.load_state_dict(inherited(network.state_dict(), parent.state_dict(), 1))
    torch.testing.assert_close(network(**GREY), parent(**GREY), atol=0.01, rtol=0)


@pytest.mark.parametrize("role", [role for role, task in TASKS.items() if task.parent])
def test_each_restorer_can_start_from_its_parent(role):
    task = TASKS[role]
    network, weights = task.network(), read_weights(file_for(task.parent, SHIPPED))
    network.load_state_dict(
        inherited(network.state_dict(), weights, task.channels // TASKS[task.parent].channels)
    )
    batch = Batches(PICTURES, task.mix, task.channels, 32, 4, seed=0)[0]
    assert network.unet.tail.weight.any()
    assert network(**task.inputs(batch)).isfinite().all()
