from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data

import unspeck
from unspeck import UnspeckError
from unspeck.cli.train import train
from unspeck.methods.two_stage import DETECTOR, ONE_STAGE, RESTORER
from unspeck.runtime.model_file import SHIPPED, file_for
from unspeck.runtime.sessions import load_network
from unspeck.training import trainer
from unspeck.training.export import read_weights
from unspeck.training.optimiser import Optimisers
from unspeck.training.two_stage.compact import CompactMapper, CompactRestorer
from unspeck.training.two_stage.losses import Penalty, asymmetric_loss, frobenius_loss, pixel_loss
from unspeck.training.two_stage.networks import DRUNet, NoiseMapper
from unspeck.training.two_stage.recipes import PAPER, RECIPES
from unspeck.training.two_stage.samples import SaltAndPepper
from unspeck.training.two_stage.stages import Baseline

CLEAN = data.camera()[100:164, 200:264]
NOISY = unspeck.add_noise(CLEAN, density=0.2, values=(16, 239), seed=0)
tiny_drunet = partial(DRUNet, (8, 8), 1)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command on nine pictures of the smallest size, with the paper's networks made tiny."""
    monkeypatch.setattr(trainer, "VALIDATION_BATCHES", 1)
    networks = {"detector": partial(NoiseMapper, 8, 1), "restorer": tiny_drunet, "one_stage": tiny_drunet}
    monkeypatch.setitem(RECIPES, "paper", replace(PAPER, crop=24, **networks))
    (folder := tmp_path / "pictures").mkdir()
    for index in range(9):
        Image.fromarray(data.camera()[40 * index :, 200:264][:64]).save(folder / f"{index}.png")
    return partial(train, folder, tmp_path, "two-stage")


def recipe_of(role, folder):
    return load_network(file_for(role, folder)).card.recipe


def test_the_full_size_drunet_has_the_published_number_of_parameters():
    with torch.device("meta"):
        assert sum(weight.numel() for weight in PAPER.restorer().parameters()) == 32_638_080


@pytest.mark.parametrize(
    "make", [partial(DRUNet, (4, 4, 4, 4), 2), partial(NoiseMapper, 8, 3), CompactMapper, CompactRestorer]
)
def test_no_output_looks_farther_than_the_network_says(make):
    torch.manual_seed(0)
    network = make().double().eval()
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=weight[0].numel() ** -0.5)
    image = torch.rand(1, 1, 8, 320, dtype=torch.double)
    image[image < 0.3] = 0
    with torch.no_grad():
        before = network(image)
        for column in range(156, 164):
            changed = image.clone()
            changed[..., column] = 1 - image[..., column]
            reached = (network(changed) != before).any(2).flatten().nonzero()
            assert 0 < (reached - column).abs().max() <= network.reach


def test_the_losses_are_equations_5_to_7():
    output, noise_map = torch.tensor([[[[0.5, 0.5, 1.0]]]]), torch.tensor([[[[0.0, 1.0, 1.0]]]])
    assert pixel_loss(output, noise_map, Penalty()).flatten().tolist() == pytest.approx([0.275, 0.25, 0])
    assert asymmetric_loss(output, noise_map, Penalty(2, 4)).item() == pytest.approx(1)
    assert frobenius_loss(output, noise_map).item() == pytest.approx(0.25)


@pytest.mark.parametrize(("name", "moved"), [("adam", 0.2), ("sgd", 0.1 * (3 + 3 * 1.9))])
def test_two_steps_follow_equations_2_to_4(name, moved):
    layer = torch.nn.Linear(1, 1, bias=False)
    start, optimisers = layer.weight.item(), Optimisers(layer, name)
    for _ in range(2):
        layer.weight.grad = torch.full((1, 1), 3.0)
        optimisers.set_rate(0.1)
        optimisers.step()
    assert start - layer.weight.item() == pytest.approx(moved, rel=1e-4)


@given(seed=st.integers(0, 999), values=st.sampled_from([None, (16, 239)]))
def test_the_dots_are_the_noise_and_nothing_else(seed, values):
    picture = np.linspace(0, 255, 256, dtype=np.float32).reshape(1, 16, 16)
    example = SaltAndPepper(values=values).spoil(picture, np.random.default_rng(seed))
    hit = example.noise_map == 1
    np.testing.assert_array_equal(example.dotted == 0, hit)
    np.testing.assert_array_equal(example.noisy[~hit], example.clean[~hit])
    assert 0 <= example.noisy.min() <= example.noisy.max() <= 1
    assert (np.abs(example.noisy[hit] - 0.5) > 0.25).all()


def test_an_epoch_is_one_crop_of_each_image():
    photographs = [np.full((1, 64, 64), level, np.uint8) for level in range(100, 106)]
    batches = Baseline(replace(PAPER, noise=SaltAndPepper(0.2, (16, 239)))).batches(photographs, 4, seed=0)
    levels = torch.cat([255 * batches[index].clean[:, 0, 0, 0] for index in range(3)]).round().tolist()
    assert sorted(levels[:6]) == sorted(levels[6:]) == list(range(100, 106))
    assert levels[:6] != levels[6:]


def test_the_papers_rate_is_cut_every_100_epochs_across_resumed_runs(run, tmp_path, monkeypatch):
    rates, set_rate = [], Optimisers.set_rate
    monkeypatch.setattr(Optimisers, "set_rate", lambda self, rate: (rates.append(rate), set_rate(self, rate)))
    for epochs in (60, 45):
        run(["restorer"], recipe="paper", epochs=epochs)
    assert rates == pytest.approx([1e-4] * 200 + [1e-5] * 10)  # eight pictures make two batches
    assert recipe_of(RESTORER, tmp_path).items() >= {"steps": 210, "batch": 4, "optimiser": "adam"}.items()


def test_the_papers_recipe_leaves_models_that_run_and_their_curves(run, tmp_path):
    run(recipe="paper", optimiser="sgd", steps=3, alpha=2, beta=-1)
    assert recipe_of(DETECTOR, tmp_path).items() >= {"alpha": 2, "beta": -1, "optimiser": "sgd"}.items()
    for role in (DETECTOR, RESTORER):
        assert len(Image.open(tmp_path / f"{role}-loss.png").getcolors(10**6)) > 10
    own = unspeck.denoise(NOISY, method="two-stage", model=tmp_path)
    assert not np.array_equal(own, unspeck.denoise(NOISY, method="two-stage"))
    with pytest.raises(UnspeckError, match="network of another shape"):
        run(steps=1)


def test_a_run_that_diverges_says_so_and_leaves_finite_weights(run, tmp_path, capsys):
    run(["restorer"], recipe="paper", optimiser="sgd", steps=6, rate=1.0)
    assert "training diverged" in "".join(capsys.readouterr())
    assert all(each.isfinite().all() for each in read_weights(file_for(RESTORER, tmp_path)).values())


def test_false_alarms_rise_with_beta(run, tmp_path):
    alarms = []
    for beta in (-1.0, 10.0):
        file_for(DETECTOR, tmp_path).unlink(missing_ok=True)
        run(["detector"], recipe="paper", steps=40, rate=0.01, beta=beta)
        alarms.append(
            unspeck.detect_impulses(NOISY, method="two-stage", model=tmp_path)[NOISY == CLEAN].mean()
        )
    assert alarms[1] > 2 * alarms[0] + 0.01


def test_the_baseline_learns_and_exact_values_are_not_stretched(run, tmp_path):
    run(["one-stage"], recipe="paper", steps=60, rate=0.01, density=0.2, values="16,239")
    denoise = partial(unspeck.denoise, method="one-stage", model=tmp_path)
    assert np.std(denoise(NOISY) - CLEAN.astype(int)) < 0.6 * np.std(NOISY - CLEAN.astype(int))
    dim = NOISY // 2
    direct = load_network(file_for(ONE_STAGE, tmp_path)).run(image=dim[None, None] / 255)[0, 0]
    np.testing.assert_allclose(denoise(dim, dtype=np.float32), 255 * direct, atol=0.01)
    for other in (NOISY / 255, NOISY * np.uint16(16)):
        with pytest.raises(UnspeckError, match="only whole numbers from 0 to 255"):
            denoise(other)


def test_training_goes_on_from_the_shipped_weights_even_with_small_pictures(run, tmp_path):
    run(steps=1, rate=1e-6)
    for role in (DETECTOR, RESTORER):
        assert recipe_of(role, tmp_path)["steps"] >= recipe_of(role, SHIPPED)["steps"] > 0
    own, shipped = (
        unspeck.denoise(NOISY, method="two-stage", dtype="f4", model=at) for at in (tmp_path, None)
    )
    np.testing.assert_allclose(own, shipped, atol=0.1)


def test_a_new_restorer_starts_from_a_grey_filler_in_the_folder(run, tmp_path):
    file_for("fill-grey", tmp_path).write_bytes(file_for("fill-grey", SHIPPED).read_bytes())
    run(["restorer"], steps=1, rate=1e-9, from_scratch=True)
    own, parent = (load_network(file_for(role, tmp_path)) for role in (RESTORER, "fill-grey"))
    rng = np.random.default_rng(0)
    dotted = rng.uniform(0.1, 1, (1, 1, 32, 32)) * (rng.random((32, 32)) < 0.7)
    np.testing.assert_allclose(own.run(image=dotted), parent.run(image=dotted, doubt=dotted == 0), atol=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"recipe": "best"}, "compact or paper"),
        ({"optimiser": "lion"}, "muon, adam, sgd"),
        ({"networks": ["meter"]}, "no network 'meter'"),
        ({"beta": -2.0}, "both must be above 0"),
        ({"alpha": float("nan")}, "both must be above 0"),
        ({"networks": ["restorer"], "beta": 0.0}, "belong to the detector"),
        ({"density": 20.0}, "between 0 and 1"),
        ({"values": "16"}, "two whole numbers"),
        ({"values": "16,300"}, "two whole numbers"),
        ({"epochs": 3}, "has no epochs"),
        ({"recipe": "paper", "epochs": 3, "steps": 5}, "takes no --minutes or --steps"),
        ({"method": "auto", "beta": 0.0}, "--beta is only for --method two-stage"),
    ],
)
def test_bad_flags_are_refused_before_any_image_is_read(tmp_path, options, cause):
    with pytest.raises(UnspeckError, match=cause):
        train(tmp_path / "absent", tmp_path / "models", **{"method": "two-stage"} | options)
