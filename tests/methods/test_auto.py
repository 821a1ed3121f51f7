"""What the default method removes when told nothing, and what it leaves."""

import numpy as np
import pytest
from skimage import data
from skimage.metrics import peak_signal_noise_ratio as psnr

import unspeck
from unspeck.noise.detection import Detection
from unspeck.runtime.sessions import Network

GREY = data.camera()[64:288, 160:384]
COLOUR = data.astronaut()[32:224, 128:320]


@pytest.fixture
def roles(monkeypatch):
    """Those of the networks that have run."""
    seen, run = [], Network.run
    monkeypatch.setattr(
        Network, "run", lambda self, **inputs: seen.append(self.card.role) or run(self, **inputs)
    )
    return seen


@pytest.mark.parametrize(
    ("noise", "least"),
    [
        ({"density": 0.0005, "values": (0, 255)}, 44),
        ({"density": 0.2, "values": (16, 239)}, 35),
        ({"density": 0.2, "values": (70, 180), "jitter": 6}, 32),
        ({"density": 0.3, "values": 128}, 32),
        ({"density": 0.95, "values": (0, 255)}, 20),
        ({"density": 0.2}, 30),
        ({"density": 0.6}, 22),
        ({"sigma": 10}, 33),
        ({"sigma": 60}, 25),
        ({"sigma": 20, "density": 0.3, "values": (0, 255)}, 28),
        ({"sigma": 20, "density": 0.2}, 27),
    ],
    ids=str,
)
@pytest.mark.parametrize("clean", [GREY, COLOUR], ids=["grey", "colour"])
def test_each_kind_of_noise_goes(clean, noise, least):
    assert psnr(clean, unspeck.denoise(unspeck.add_noise(clean, seed=0, **noise))) > least


@pytest.mark.parametrize(
    ("noise", "options", "role"),
    [
        ({"density": 0.2, "values": (16, 239)}, {}, "fill-grey"),
        ({"density": 0.6, "values": (16, 239)}, {}, "dense-grey"),
        ({"density": 0.6}, {}, "random-grey"),
        ({"sigma": 20}, {}, "grain-grey"),
        ({"sigma": 20, "density": 0.2}, {}, "mixed-grey"),
        ({"gain": 2}, {}, "grain-grey"),
        ({"sigma": 20, "correlation": 0.2}, {}, "sensor-grey"),
        ({"sigma": 20, "correlation": 0.2}, {"strength": 2}, "grain-grey"),
        ({"density": 0.2}, {}, "fill-colour"),
        ({"sigma": 20}, {}, "grain-colour"),
        ({"sigma": 20, "density": 0.2}, {}, "mixed-colour"),
        ({"gain": 2}, {}, "grain-colour"),
        ({"sigma": 20, "correlation": 0.2}, {}, "mixed-colour"),
    ],
    ids=str,
)
def test_a_frame_meets_the_restorer_that_was_trained_for_it(noise, options, role, roles):
    clean = COLOUR if role.endswith("colour") else GREY
    unspeck.denoise(unspeck.add_noise(clean, seed=0, **noise), **options)
    assert {each for each in roles if each.endswith(("-grey", "-colour"))} - {"detector-colour"} == {role}


@pytest.mark.parametrize(("sigma", "role"), [(1, "sensor-grey"), (22, "grain-grey")])
def test_only_steep_shot_noise_in_a_smooth_scene_meets_the_sensors_restorer(sigma, role, roles):
    clean = data.cell()[200:456, 280:536].astype(np.float32)
    unspeck.denoise(unspeck.add_noise(clean, gain=1.5, sigma=sigma, seed=0))
    assert {each for each in roles if each.endswith("-grey")} == {role}


def test_defects_in_a_smooth_grainy_frame_meet_the_filler_for_stars(roles):
    frame = np.random.default_rng(0).normal(500, 9, (128, 128))
    frame[9::40, 7::30] += 900
    unspeck.remove_impulses(frame)
    assert {each for each in roles if each.endswith("-grey")} == {"star-grey"}


@pytest.mark.parametrize(
    ("noises", "role"),
    [
        ([{"density": 0.2, "values": (16, 239)}], "detector-light"),
        ([{"density": 0.2, "values": (16, 239), "sigma": 15}], "detector-light"),
        ([{"density": 0.2, "values": (16, 239), "jitter": 1}], "detector"),
        ([{"density": 0.05}, {"density": 0.2, "values": (16, 239)}], "detector"),
    ],
    ids=str,
)
def test_only_impulses_at_exact_values_meet_the_light_detector(noises, role, roles):
    noisy = GREY
    for seed, noise in enumerate(noises):
        noisy = unspeck.add_noise(noisy, seed=seed, **noise)
    unspeck.detect_impulses(noisy)
    assert roles[-1] == role


def test_most_stray_impulses_go_with_many_at_exact_values(roles):
    clean = data.camera()
    noisy, strays = unspeck.add_noise(clean, density=0.2, values=(16, 239), seed=0), np.s_[7::61, 9::53]
    noisy[strays] = clean[strays] + np.uint8(128)
    errors = np.abs(unspeck.remove_impulses(noisy)[strays] - clean[strays].astype(float))
    assert "detector-light" in roles
    assert np.mean(errors < 40) > 0.7


@pytest.mark.parametrize(
    ("textured", "contrast"),
    [(np.arange(144) % 2 == 0, 1.5), (np.bitwise_count(np.arange(144)) % 2 == 0, 1)],
    ids=["columns", "the first half measured"],
)
def test_texture_on_half_of_the_measured_patches_is_not_taken_for_grain(textured, contrast):
    texture = contrast * (data.grass()[:384, :384] - 118.0) + np.random.default_rng(0).normal(
        0, 7, (384, 384)
    )
    picture = np.add.outer(np.linspace(90, 120, 384), np.linspace(0, 40, 384))
    picture += texture * np.kron(textured.reshape(12, 12), np.ones((32, 32)))
    picture = picture.clip(0, 255).round().astype(np.uint8)
    noisy = unspeck.add_noise(picture, density=0.2, values=(16, 239), seed=0)
    np.testing.assert_array_equal(unspeck.denoise(noisy), unspeck.remove_impulses(noisy))


@pytest.mark.parametrize("density", [0.005, 0.02])
@pytest.mark.parametrize("values", [(0, 255), (255,), None], ids=str)
@pytest.mark.parametrize("clean", [GREY, COLOUR], ids=["grey", "colour"])
def test_a_few_impulses_cost_a_grainy_photograph_little(clean, values, density):
    alone = unspeck.denoise(unspeck.add_noise(clean, sigma=10, seed=0))
    both = unspeck.denoise(unspeck.add_noise(clean, sigma=10, density=density, values=values, seed=0))
    assert psnr(clean, both) > psnr(clean, alone) - 1.3


@pytest.mark.parametrize(("scale", "sigma", "density"), [(16, 0, 0.02), (4, 0, 0.02), (1, 10, 0.05)])
def test_impulses_far_beyond_the_pictures_range_go(scale, sigma, density):
    rng = np.random.default_rng(0)
    frame = scale * (rng.normal(GREY, sigma) + 50)
    frame = np.where(rng.random(GREY.shape) < density, rng.integers(65536, size=GREY.shape), frame)
    assert psnr(GREY, unspeck.denoise(frame.astype(np.uint16)) / scale - 50, data_range=255) > 32


def test_impulses_that_hit_whole_pixels_go():
    noisy = unspeck.add_noise(COLOUR, density=0.2, values=(16, 239), whole_pixels=True, seed=0)
    assert psnr(COLOUR, unspeck.denoise(noisy)) > 35


@pytest.mark.parametrize("noise", [{"sigma": 25}, {"density": 0.3, "values": (16, 239)}], ids=str)
def test_colour_is_denoised_jointly(noise):
    noisy = unspeck.add_noise(COLOUR, seed=0, **noise)
    apart = np.dstack([unspeck.denoise(noisy[..., channel]) for channel in range(3)])
    assert psnr(COLOUR, unspeck.denoise(noisy)) > psnr(COLOUR, apart) + 1


@pytest.mark.parametrize("name", ["camera", "astronaut", "coffee", "chelsea", "grass"])
def test_a_clean_photograph_is_left_nearly_alone(name):
    clean = getattr(data, name)()[:300, :300]
    assert np.mean((unspeck.denoise(clean) - clean.astype(float)) ** 2) < 255**2 / 10**4.2


def test_more_is_doubted_among_dots_of_both_kinds_but_not_among_bright_ones(monkeypatch):
    both = unspeck.add_noise(GREY, density=0.01, seed=0)
    bright = np.maximum(both, GREY)
    bold, among_bright = map(unspeck.detect_impulses, (both, bright))
    monkeypatch.setattr(Detection, "without_grain", lambda self: self)
    assert bold[both != GREY].sum() > unspeck.detect_impulses(both)[both != GREY].sum()
    assert bold[both == GREY].mean() < 0.003
    np.testing.assert_array_equal(among_bright, unspeck.detect_impulses(bright))


@pytest.mark.parametrize("sigma", [10, 25, 50])
@pytest.mark.parametrize("impulses", [{}, {"density": 0.2, "values": (16, 239)}], ids=["alone", "mixed"])
def test_the_estimate_gives_sigma_density_and_values(sigma, impulses):
    report = unspeck.estimate_noise(unspeck.add_noise(GREY, sigma=sigma, seed=0, **impulses))
    assert report.sigma == pytest.approx(sigma, rel=0.08)
    assert report.impulse_density == pytest.approx(impulses.get("density", 0), abs=0.01)
    assert report.impulse_values == impulses.get("values", ())


@pytest.mark.parametrize("density", [0.1, 0.25, 0.4])
@pytest.mark.parametrize("name", ["camera", "gravel", "moon"])
def test_impulses_of_any_value_are_counted_within_a_point(name, density):
    report = unspeck.estimate_noise(unspeck.add_noise(getattr(data, name)(), density=density, seed=0))
    assert report.impulse_density == pytest.approx(density, abs=0.01)


def test_the_estimate_gives_the_gain_of_shot_noise():
    report = unspeck.estimate_noise(unspeck.add_noise(data.camera() * 8.0, gain=8, sigma=10, seed=0))
    assert report.gain == pytest.approx(8, rel=0.15)


@pytest.mark.parametrize("border", [20, 48])
def test_a_flat_border_does_not_hide_the_grain(border):
    clean = GREY[:128, :128].astype(np.float32)
    result = unspeck.denoise(np.pad(unspeck.add_noise(clean, sigma=25, seed=0), border))
    assert psnr(clean, result[border:-border, border:-border], data_range=255) > 27


def test_a_tiny_icon_is_unchanged():
    rings = np.minimum(*np.minimum(np.mgrid[:7, :7], 6 - np.mgrid[:7, :7]))
    icon = np.uint8([[255, 0, 0], [0, 255, 120], [120, 0, 255], [255, 255, 0]])[rings]
    np.testing.assert_array_equal(unspeck.remove_impulses(icon)[rings < 3], icon[rings < 3])


@pytest.mark.parametrize(
    "noise",
    [
        {"density": 0.3},
        {"density": 0.6},
        {"density": 0.3, "values": 0},
        {"density": 0.5, "values": (9, 240), "jitter": 5},
    ],
    ids=str,
)
def test_the_level_of_a_blank_page_is_not_taken_for_impulses(noise):
    noisy = unspeck.add_noise(np.full((128, 128), 200, np.uint8), seed=0, **noise)
    assert np.mean(np.abs(unspeck.denoise(noisy).astype(int) - 200) <= 10) > 0.9


@pytest.mark.parametrize("sigma", [8, 25])
def test_frames_with_equal_noise_get_equal_estimates(sigma):
    frames = np.stack([data.camera()[100:356, shift : shift + 256] for shift in range(100, 160, 10)])
    sigmas = [unspeck.estimate_noise(frame).sigma for frame in unspeck.add_noise(frames, sigma=sigma, seed=0)]
    assert max(sigmas) < 1.03 * min(sigmas)


def test_a_nearly_flat_dark_ground_counts_towards_the_gain():
    light = np.maximum(data.camera()[::2, ::2] - 140.0, 0) + 0.05
    noisy = np.rint(unspeck.add_noise(light, gain=3, sigma=0.4, seed=0) + 4).astype(np.uint8)
    assert unspeck.estimate_noise(noisy).gain == pytest.approx(3, rel=0.15)


def test_bands_as_wide_as_a_patch_all_count_towards_the_gain():
    bands = np.tile(np.repeat(np.float32([200, 2000]), 32), (384, 6))
    assert unspeck.estimate_noise(unspeck.add_noise(bands, gain=2, seed=0)).gain == pytest.approx(2, rel=0.1)


def test_tiles_do_not_show_where_good_pixels_are_far_apart():
    noisy = unspeck.add_noise(data.camera(), density=0.95, values=(0, 255), seed=0).astype(np.float32)
    whole, tiled = (unspeck.denoise(noisy, threads=threads) for threads in (1, 4))
    assert np.abs(whole - tiled).max() < 1e-4 * 255


@pytest.mark.parametrize("texture", [data.grass, data.gravel])
def test_texture_that_covers_most_of_a_frame_does_not_raise_its_sigma(texture):
    fine = np.tile(texture()[::2, ::2].astype(np.float32), (2, 2))
    picture = 128 + (fine - fine.mean()) * np.linspace(0, 1, 512)
    noisy = unspeck.add_noise(picture, sigma=8, seed=0)
    assert unspeck.estimate_noise(noisy).sigma == pytest.approx(8, rel=0.025)
