"""Learning a basis from pictures, and `unspeck train --method sparse`."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from skimage import data
from typer.testing import CliRunner

import unspeck
from unspeck.cli import app
from unspeck.errors import UnspeckError
from unspeck.sparse import pictures
from unspeck.sparse.basis import load_basis
from unspeck.sparse.learning import PATCHES_PER_PICTURE, even_contrast, learn_basis, sample_patches

CAMERA = data.camera()
SMALL = CAMERA[100:144, 200:244]
WITHOUT_TORCH = """
import sys
from unspeck.cli import main
try:
    main()
finally:
    assert not {"torch", "onnx"} & set(sys.modules)
"""


def train(folder, *flags):
    arguments = ["train", str(folder), "-o", str(folder / "out"), *flags]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_the_command_learns_and_draws_a_basis_that_denoises(tmp_path):
    Image.fromarray(data.astronaut()[64:104, 192:240]).save(tmp_path / "colour.png")
    np.save(tmp_path / "gaps.npy", np.where(SMALL == 50, np.nan, SMALL * 1e-3))
    (tmp_path / "broken.png").write_text("not a picture")
    Image.fromarray(SMALL).save(tmp_path / "sparse-basis.png")  # from an earlier run, so not to be learned
    command = [sys.executable, "-c", WITHOUT_TORCH, "train", tmp_path, "--method", "sparse", "-o", tmp_path]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [line for line in run.stderr.splitlines() if "broken.png" in line] == run.stderr.splitlines() != []
    assert load_basis(tmp_path).recipe["pictures"] == 2
    assert Image.open(tmp_path / "sparse-basis.png").width > 1000

    clean = CAMERA[200:264, 200:264].astype(np.float32)
    noisy = unspeck.add_noise(clean, sigma=20, seed=0)
    result = unspeck.denoise(noisy, method="sparse", model=tmp_path)
    assert np.std(result - clean) < 10
    assert np.std(result - unspeck.denoise(noisy, method="sparse")) > 0.5


def test_the_seed_settles_the_basis():
    first, again, other = (learn_basis([SMALL], seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.filters, again.filters)
    np.testing.assert_array_equal(first.families.bases, again.families.bases)
    assert not np.allclose(first.filters, other.filters)


@pytest.mark.parametrize("shape", [(1, 60), (60, 1)])
def test_pictures_that_leave_directions_empty_still_give_a_sound_basis(shape):
    basis = learn_basis([np.random.default_rng(0).random(shape) * np.ones((60, 60))])
    np.testing.assert_allclose(basis.filters.T @ basis.filters, np.eye(64) - 1 / 64, atol=1e-4)
    assert np.isfinite(basis.densities.mean_size).all()
    assert (basis.densities.mean_size > 0).all()


def test_patches_are_centred_and_free_of_units():
    plain, scaled = (
        sample_patches(each, np.random.default_rng(0)) for each in (CAMERA, CAMERA * 1e-9 - 1e-7)
    )
    assert plain.shape == (PATCHES_PER_PICTURE, 64)
    np.testing.assert_allclose(plain.mean(1), 0, atol=1e-5)
    np.testing.assert_allclose(plain, scaled, atol=1e-5)


def test_contrast_is_evened_and_flat_patches_stay_flat():
    patches = np.outer([0, 0.5, 1, 20], np.tile([1, -1], 32)).astype(np.float32)
    np.testing.assert_allclose(even_contrast(patches).std(1), [0, 1, 1, 1], atol=0.01)


@pytest.mark.parametrize("picture", [np.full((99, 99), 7), np.full((99, 99), np.nan), SMALL[:5], SMALL[:20]])
def test_too_little_detail_is_refused(picture):
    with pytest.raises(UnspeckError, match="not flat"):
        learn_basis([picture])


@pytest.mark.parametrize(("limit", "value"), [("MOST_PICTURES", 3), ("MOST_PIXELS", 3 * SMALL.size)])
def test_a_large_folder_is_read_only_in_part(tmp_path, monkeypatch, limit, value):
    for index in range(6):
        Image.fromarray(SMALL).save(tmp_path / f"{index}.png")
    monkeypatch.setattr(pictures, limit, value)
    assert len(list(pictures.grey_pictures(tmp_path, 0, pytest.fail))) == 3


@pytest.mark.parametrize(
    "flags", ["--minutes 60", "--steps 5", "--rate 0", "--network meter", "--from-scratch"]
)
def test_the_networks_flags_are_refused(tmp_path, flags):
    with pytest.raises(UnspeckError, match=f"no network.*{flags.split()[0]}"):
        train(tmp_path, "--method", "sparse", *flags.split())


def test_bad_arguments_name_their_cause(tmp_path):
    with pytest.raises(UnspeckError, match="not 'spares'"):
        train(tmp_path, "--method", "spares")
    with pytest.raises(UnspeckError, match="not a folder"):
        train(tmp_path / "missing", "--method", "sparse")
    with pytest.raises(UnspeckError, match="holds no images"):
        train(tmp_path, "--method", "sparse")
    Image.fromarray(SMALL).save(tmp_path / "small.png")
    (tmp_path / "out").touch()
    with pytest.raises(UnspeckError, match="Cannot write the basis"):
        train(tmp_path, "--method", "sparse")
