import numpy as np
import pytest
from PIL import Image
from skimage.metrics import structural_similarity

from unspeck import UnspeckError
from unspeck.files import compare_files


@pytest.fixture
def compare(tmp_path):
    def compare(reference, image, **options):
        np.save(tmp_path / "a.npy", reference)
        np.save(tmp_path / "b.npy", image)
        return compare_files(tmp_path / "a.npy", tmp_path / "b.npy", **options)

    return compare


def test_scores_are_the_usual_ones(compare):
    clean = np.random.default_rng(0).integers(10, 200, (20, 24, 3), np.uint8)
    noisy = clean + np.uint8(5) * np.eye(20, 24, dtype=np.uint8)[..., None]
    score = compare(clean, noisy)
    assert score.psnr == pytest.approx(10 * np.log10(255**2 / (25 / 24)))
    wang = {"gaussian_weights": True, "use_sample_covariance": False}
    assert score.ssim == pytest.approx(structural_similarity(clean, noisy, channel_axis=-1, **wang))
    assert compare(clean, noisy.astype(np.float32)) == score


def test_floats_are_scored_on_the_reference_s_span_and_nan_is_left_out(compare):
    clean = np.linspace(-2, 8, 900).reshape(30, 30)
    noisy = clean + 0.1
    noisy[15, 15] = np.nan
    score = compare(clean, noisy)
    assert (score.psnr, score.data_range) == pytest.approx((40, 10))
    assert 0.9 < score.ssim < 1


def test_equal_tiny_images(compare):
    score = compare(np.eye(3), np.eye(3))
    assert (score.psnr, score.ssim) == (np.inf, None)


def test_other_shapes_and_depths_are_refused(compare):
    with pytest.raises(UnspeckError, match="differ in shape"):
        compare(np.eye(3), np.eye(4))
    with pytest.raises(UnspeckError, match="differ in bit depth"):
        compare(np.eye(3, dtype="u1"), np.eye(3, dtype="u2"))


def test_images_are_compared_upright(tmp_path):
    picture = Image.fromarray(np.arange(15, dtype=np.uint8).reshape(3, 5))
    exif = Image.Exif()
    exif[0x0112] = 6
    picture.save(tmp_path / "a.png", exif=exif)
    picture.transpose(Image.Transpose.ROTATE_270).save(tmp_path / "b.png")
    assert compare_files(tmp_path / "a.png", tmp_path / "b.png").psnr == np.inf
