from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

import unspeck
from unspeck import UnspeckError
from unspeck.cli.train import train
from unspeck.noise.detection import DETECTORS
from unspeck.runtime.model_file import SHIPPED, file_for
from unspeck.runtime.sessions import load_network
from unspeck.training import trainer
from unspeck.training.batches import Batches
from unspeck.training.catalogue import TASKS
from unspeck.training.export import read_weights
from unspeck.training.folder import read_pictures
from unspeck.training.mix import ImpulseShares
from unspeck.training.pictures import Pictures
from unspeck.training.tasks import with_doubt
from unspeck.training.trainer import Run, train_network

PHOTOGRAPHS = [np.moveaxis(data.astronaut()[top : top + 96, 150:246], -1, 0) for top in (0, 100, 200)]
NOISY = unspeck.add_noise(data.camera()[100:164, 200:264], sigma=25, seed=0)


@pytest.fixture(autouse=True)
def short_validation(monkeypatch):
    monkeypatch.setattr(trainer, "VALIDATION_BATCHES", 1)
    monkeypatch.setattr(trainer, "WARM_UP_STEPS", 2)


@pytest.fixture
def folder(tmp_path):
    (pictures := tmp_path / "pictures").mkdir()
    for index, photograph in enumerate(PHOTOGRAPHS):
        Image.fromarray(np.moveaxis(photograph, 0, -1)).save(pictures / f"{index}.png")
    return pictures


def run(output, sources=(), **options):
    output.mkdir(exist_ok=True)
    return Run(
        PHOTOGRAPHS[1:], PHOTOGRAPHS[:1], output, (output, *sources), 60, log=lambda _: None, **options
    )


def test_training_improves_a_network_and_goes_on_from_its_file(tmp_path):
    task = TASKS["grain-grey"]
    first = train_network(task, run(tmp_path, steps=4))
    assert train_network(task, run(tmp_path, steps=12)) > first
    assert load_network(file_for(task.role, tmp_path)).card.recipe["steps"] == 16
    result = unspeck.denoise(NOISY, model=tmp_path)
    assert not np.array_equal(result, unspeck.denoise(NOISY))
    assert np.diff(result.astype(float)).std() < np.diff(NOISY.astype(float)).std()


def test_a_seed_repeats_a_run(tmp_path):
    weights = []
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        train_network(TASKS["detector"], run(tmp_path / name, steps=3, seed=seed))
        weights.append(read_weights(file_for("detector", tmp_path / name))["unet.tail.weight"])
    assert torch.equal(weights[0], weights[1])
    assert not torch.equal(weights[0], weights[2])


def test_training_leaves_the_callers_arithmetic_alone(tmp_path):
    train_network(TASKS["meter"], run(tmp_path, steps=1))
    assert (np.finfo(np.float32).tiny / 2).view(np.uint32) == 1 << 22


def test_a_run_that_only_does_harm_leaves_the_shipped_weights(tmp_path):
    train_network(TASKS["grain-grey"], run(tmp_path, [SHIPPED], steps=2, rate=0.5))
    np.testing.assert_array_equal(unspeck.denoise(NOISY, model=tmp_path), unspeck.denoise(NOISY))


@pytest.mark.parametrize("role", ["fill-grey", "random-grey"])
def test_a_start_of_another_shape_is_refused_and_kept(role, tmp_path):
    other = file_for("grain-grey", SHIPPED).read_bytes()
    (path := file_for("fill-grey", tmp_path)).write_bytes(other)
    with pytest.raises(UnspeckError, match=r"fill-grey\.onnx holds a network of another shape"):
        train_network(TASKS[role], run(tmp_path, steps=1))
    assert path.read_bytes() == other


def test_a_start_that_took_other_features_is_refused_and_kept(tmp_path, monkeypatch):
    train_network(TASKS["detector"], run(tmp_path, [SHIPPED], steps=1))
    stored = file_for("detector", tmp_path).read_bytes()
    monkeypatch.setattr("unspeck.training.detector.compress", torch.tanh)
    with pytest.raises(UnspeckError, match="another shape"):
        train_network(TASKS["detector"], run(tmp_path, steps=1))
    assert file_for("detector", tmp_path).read_bytes() == stored


def test_the_command_trains_every_network(folder, tmp_path):
    train(folder, tmp_path / "models", minutes=0.02)
    assert {path.stem for path in (tmp_path / "models").iterdir()} == set(TASKS)


def test_an_export_that_differs_from_pytorch_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr("unspeck.runtime.sessions.Network.run", lambda self, **inputs: inputs["image"])
    with pytest.raises(RuntimeError, match="does not give the results"):
        train_network(TASKS["detector"], run(tmp_path, steps=1))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("role", TASKS)
def test_every_mix_gives_finite_losses_and_gradients(role):
    task = TASKS[role]
    batch = Batches(Pictures(PHOTOGRAPHS), task.mix, task.channels, 32, 48, seed=0)[0]
    network = task.network()
    task.losses(network(**task.inputs(batch)), batch).mean().backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def test_a_picture_smaller_than_a_crop_is_mirrored_to_fill_it():
    ramp = np.add.outer(np.arange(64), np.arange(80)).astype(np.uint8)[None]
    crop = Pictures([ramp]).crop(np.random.default_rng(0), 1, 96, graphics=0, science=0).pixels
    assert crop.shape == (1, 96, 96)
    assert {*np.abs(np.diff(crop, axis=1)).flat, *np.abs(np.diff(crop, axis=2)).flat} == {1}


def test_held_back_pictures_are_not_trained_on_and_bad_files_are_named(folder):
    (folder / "broken.png").write_bytes(b"no picture")
    Image.new("L", (20, 20)).save(folder / "tiny.png")
    warnings = []
    training, validation = read_pictures(folder, warnings.append)
    np.testing.assert_array_equal(training, PHOTOGRAPHS[1:])
    np.testing.assert_array_equal(validation, PHOTOGRAPHS[:1])
    assert ["broken.png" in warnings[0], "tiny.png" in warnings[1]] == [True, True]


def test_bad_requests_are_refused(folder, tmp_path):
    with pytest.raises(UnspeckError, match="no network 'painter'"):
        train(folder, tmp_path / "models", networks=["painter"])
    with pytest.raises(UnspeckError, match="is not a folder"):
        train(tmp_path / "absent", tmp_path / "models")
    (folder / "0.png").unlink()
    (folder / "1.png").unlink()
    with pytest.raises(UnspeckError, match="at least two images"):
        train(folder, tmp_path / "models")


def test_a_restorer_learns_from_the_detector_that_each_crop_would_meet():
    mix = replace(TASKS["fill-grey"].mix, impulses=ImpulseShares(fixed=50, random=50))
    batch = Batches(Pictures(PHOTOGRAPHS), mix, 1, 32, 64, seed=0)[0]
    logits = {"detector": 1.0, "detector-light": -1.0}
    detectors = {
        role: lambda image, logit=logit, **_: torch.full_like(image, logit) for role, logit in logits.items()
    }
    doubts = with_doubt(batch, detectors, torch.device("cpu")).doubt.mean((1, 2, 3))
    easy = batch.detector == DETECTORS.index("detector-light")
    assert 10 < easy.sum() < 50
    assert (doubts[easy] < 0.3).all()
    assert (batch.unlisted[easy] < 0.01).all()
    assert (doubts[batch.unlisted > 0.1] > 0.7).any()
