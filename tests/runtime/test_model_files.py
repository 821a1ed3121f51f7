import shutil

import numpy as np
import onnx
import pytest
from skimage import data

import unspeck
from unspeck import UnspeckError
from unspeck.methods.auto import ROLES
from unspeck.runtime.model_file import SHIPPED, file_for
from unspeck.runtime.sessions import load_network

NOISY = unspeck.add_noise(data.camera()[100:164, 200:264], sigma=15, seed=0)


def with_metadata(path, **changes):
    model = onnx.load(file_for("grain-grey", SHIPPED))
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    metadata |= {f"unspeck.{key}": value for key, value in changes.items()}
    onnx.helper.set_model_props(model, {key: value for key, value in metadata.items() if value})
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("role", ROLES)
def test_each_shipped_file_has_its_role_and_recipe(role):
    card = load_network(file_for(role, SHIPPED)).card
    assert card.role == role
    assert card.recipe["steps"] > 0


def test_the_shipped_weights_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 15e6


def test_a_format_1_file_is_run_by_its_inputs_and_metadata_alone(tmp_path):
    """Holds the stored format, whatever becomes of the networks' layers."""
    inputs = [
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * axes)
        for name, axes in (("image", 4), ("doubt", 4), ("grain", 3))
    ]
    output = onnx.helper.make_tensor_value_info("output", onnx.TensorProto.FLOAT, [None] * 4)
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Sub", ["image"] * 2, ["output"])], "", inputs, [output]
    )
    model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)])
    metadata = {
        "format_version": "1",
        "role": "grain-grey",
        "receptive_field": "0",
        "alignment": "1",
        "recipe": "{}",
    }
    onnx.helper.set_model_props(model, {f"unspeck.{key}": value for key, value in metadata.items()})
    onnx.save(model, tmp_path / "flat.onnx")
    assert np.ptp(unspeck.denoise(NOISY, model=tmp_path / "flat.onnx")) == 0


def test_a_folder_needs_only_the_networks_that_differ(tmp_path):
    shutil.copy(file_for("meter", SHIPPED), tmp_path)
    np.testing.assert_array_equal(unspeck.denoise(NOISY, model=tmp_path), unspeck.denoise(NOISY))


@pytest.mark.parametrize("content", [b"", b"text", file_for("meter", SHIPPED).read_bytes()[:5000]], ids=len)
@pytest.mark.parametrize("as_folder", [False, True])
def test_a_broken_file_is_named(tmp_path, content, as_folder):
    path = file_for("fill-colour", tmp_path)
    path.write_bytes(content)
    with pytest.raises(UnspeckError, match=r"fill-colour\.onnx is not a model file"):
        unspeck.denoise(NOISY, model=tmp_path if as_folder else path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": "2"}, "needs a newer unspeck"),
        ({"format_version": ""}, "not one that `unspeck train` made"),
        ({"role": "painter"}, "default method does not use"),
        ({"role": "detector"}, "does not work as a detector"),
    ],
)
def test_a_foreign_file_is_refused(tmp_path, changes, cause):
    with pytest.raises(UnspeckError, match=cause):
        unspeck.denoise(NOISY, model=with_metadata(tmp_path / "model.onnx", **changes))


def test_a_file_under_the_name_of_another_role_is_refused(tmp_path):
    shutil.copy(file_for("meter", SHIPPED), file_for("detector", tmp_path))
    with pytest.raises(UnspeckError, match="is a meter model"):
        unspeck.denoise(NOISY, model=tmp_path)


def test_a_folder_without_models_is_refused(tmp_path):
    with pytest.raises(UnspeckError, match="holds no model"):
        unspeck.denoise(NOISY, model=tmp_path)
