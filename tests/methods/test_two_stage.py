import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data
from skimage.metrics import peak_signal_noise_ratio as psnr

import unspeck
from unspeck import UnspeckError
from unspeck.methods.two_stage import DETECTOR, RESTORER, black_out
from unspeck.runtime.model_file import SHIPPED, file_for
from unspeck.runtime.sessions import Network

CLEAN = data.camera()[80:208, 180:308]
NOISY = unspeck.add_noise(CLEAN, density=0.2, values=(16, 239), seed=0)


def denoise(image, **options):
    return unspeck.denoise(image, method="two-stage", **options)


def detect(image, **options):
    return unspeck.detect_impulses(image, method="two-stage", **options)


@settings(max_examples=15)
@given(density=st.floats(0.05, 0.5), pepper=st.integers(0, 40), salt=st.integers(215, 255))
def test_any_covered_noise_goes_nearly_as_well_as_with_the_true_map(density, pepper, salt):
    noisy = unspeck.add_noise(CLEAN, density=density, values=(pepper, salt), seed=1)
    told = denoise(CLEAN, mask=noisy != CLEAN, protect=noisy == CLEAN)
    assert psnr(CLEAN, denoise(noisy)) > max(psnr(CLEAN, told) - 2, 28)


def test_only_the_mapped_pixels_change():
    found = detect(NOISY)
    np.testing.assert_array_equal(denoise(NOISY)[~found], NOISY[~found])
    np.testing.assert_array_equal(unspeck.remove_impulses(NOISY, method="two-stage"), denoise(NOISY))
    assert found[np.abs(NOISY.astype(int) - CLEAN) > 20].mean() > 0.995
    assert found[NOISY == CLEAN].mean() < 0.02


def test_stage_two_sees_the_zeroed_image_alone(monkeypatch):
    feeds, run = {}, Network.run
    monkeypatch.setattr(
        Network, "run", lambda self, **inputs: run(self, **feeds.setdefault(self.card.role, inputs))
    )
    denoise(NOISY)
    assert list(feeds[RESTORER]) == ["image"]
    np.testing.assert_array_equal(feeds[RESTORER]["image"][0, 0] == 0, detect(NOISY))


def test_a_clean_black_pixel_is_not_a_dot():
    zeroed = black_out(np.float32([0, 0, 0.5, 0.9]), np.array([True, False, False, True]))
    assert (zeroed == 0).tolist() == [True, False, False, True]
    np.testing.assert_allclose(zeroed, [0, 0, 0.5, 0], atol=1e-5)


def test_colour_goes_channel_by_channel():
    planes = [NOISY, NOISY.T, NOISY[::-1]]
    result = denoise(np.dstack(planes), dtype=np.float32)
    np.testing.assert_allclose(result, np.dstack([denoise(each, dtype="f4") for each in planes]), atol=0.01)


def test_a_few_huge_values_do_not_squash_the_scale():
    image = NOISY * np.uint16(16)
    image[10::40, 10::40] = 65535
    rest = image < 65535
    assert psnr(CLEAN[rest], denoise(image)[rest] / 16, data_range=255) > psnr(CLEAN, denoise(NOISY)) - 0.5


def test_white_and_black_areas_stay_while_their_impulses_go():
    clean = CLEAN.copy()
    clean[:50, :60], clean[70:, 60:] = 255, 0
    result = denoise(unspeck.add_noise(clean, density=0.2, values=(0, 255), seed=0))
    assert result[:46, :56].min() >= 245
    assert result[74:, 64:].max() <= 10


def test_a_clean_photograph_is_barely_touched():
    assert np.mean(denoise(CLEAN) != CLEAN) < 0.003


def test_polarity_and_mask_are_honoured():
    result = denoise(NOISY, polarity="bright")
    assert (result <= NOISY).all()
    assert np.mean(result == 239) < 0.005 < np.mean(result == 16) - 0.09
    hole = np.zeros(CLEAN.shape, bool)
    hole[10:13, 5:30] = True
    assert np.abs(denoise(np.where(hole, 128, NOISY), mask=hole) - CLEAN.astype(int))[hole].mean() < 10


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sigma": 5}, "takes no sigma or strength"),
        ({"strength": 0.5}, "takes no sigma or strength"),
        ({"model": file_for("meter", SHIPPED)}, "is a meter model"),
        ({"model": SHIPPED.parent}, "holds no model for the two-stage method"),
        ({"method": "auto", "model": file_for(DETECTOR, SHIPPED)}, "default method does not use"),
        ({"method": "one-stage"}, "ships no weights"),
        ({"method": "one-stage", "polarity": "dark"}, "finds no impulses"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, cause):
    with pytest.raises(UnspeckError, match=cause):
        unspeck.denoise(NOISY, **{"method": "two-stage"} | options)


def test_a_broken_model_is_named_even_if_the_frame_needs_nothing(tmp_path):
    file_for(RESTORER, tmp_path).write_bytes(b"text")
    with pytest.raises(UnspeckError, match=r"restorer\.onnx is not a model file"):
        denoise(np.zeros((4, 4)), model=tmp_path)
