from itertools import count, islice
from typing import NamedTuple

import torch

from unspeck.training import replay
from unspeck.training.replay import echoed, replayed, turned

PICTURE = torch.arange(16.0).view(1, 1, 4, 4)


class Batch(NamedTuple):
    picture: torch.Tensor
    negative: torch.Tensor
    number: torch.Tensor


def numbered():
    for first in count(step=3):
        numbers = first + torch.arange(3.0)
        pictures = PICTURE + 100 * numbers[:, None, None, None]
        yield Batch(pictures, -pictures, numbers)


def test_the_eight_turns_differ():
    batch = next(numbered())
    assert len({tuple(turned(batch, turn).picture.flatten().tolist()) for turn in range(8)}) == 8


def test_every_batch_is_seen_in_four_different_ways():
    batches = list(islice(echoed(numbered()), 20 * replay.ECHO_DELAY))
    for first in range(0, 3 * replay.ECHO_DELAY, 3):
        seen = [tuple(batch.picture.flatten().tolist()) for batch in batches if batch.number[0] == first]
        assert len(seen) == len(set(seen)) == 4


def test_replayed_crops_keep_their_fields_together_and_are_recent(monkeypatch):
    monkeypatch.setattr(replay, "POOL_BYTES", 0)
    prepared = []

    def prepare(batch):
        prepared.append(batch.number)
        return batch

    for batch in replayed(numbered(), prepare):
        assert torch.equal(batch.negative, -batch.picture)
        assert torch.equal(batch.picture.amin((1, 2, 3)), 100 * batch.number)
        assert torch.isin(batch.number, torch.cat(prepared[-replay.FEWEST_BATCHES :])).all()
        if len(prepared) > 5 * replay.FEWEST_BATCHES:
            break
