import json
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from PIL import Image

import unspeck
from unspeck.runtime.sessions import Network

RAMP = np.add.outer(np.arange(96), np.arange(96)).astype(np.uint8) // 2 + 80
CHART = np.kron(np.arange(16, dtype=np.uint8).reshape(4, 4) * 15, np.ones((24, 24), np.uint8))


def inspected(run, *arguments):
    return json.loads(run("inspect", *arguments, "--json").out)["datasets"]


def test_words_and_json_give_the_figures_of_estimate_noise(run):
    noisy = unspeck.add_noise(RAMP, sigma=10, density=0.2, values=(16, 239), seed=0)
    Image.fromarray(noisy).save("noisy.png")
    report = unspeck.estimate_noise(noisy)
    (record,) = inspected(run, "noisy.png")
    assert (record["sigma"], record["impulse_density"]) == (report.sigma, report.impulse_density)
    assert (record["impulse_values"], record["polarity"], record["shape"]) == ([16, 239], "both", [96, 96])
    text = run("inspect", "noisy.png").out
    assert text.startswith("noisy.png: uint8, shape (96, 96)\n")
    assert all(words in text for _, words in report.findings())
    assert sorted(path.name for path in Path().iterdir()) == ["noisy.png", "photo.png"]


@pytest.mark.parametrize(
    ("pixels", "treatment"),
    [
        (CHART, "none"),
        (unspeck.add_noise(RAMP, density=0.1, values=(0, 255), seed=0), "impulses"),
        (unspeck.add_noise(RAMP, sigma=15, seed=0), "impulses and grain"),
        (np.stack([CHART, unspeck.add_noise(RAMP, sigma=15, seed=0)]), "impulses and grain"),
    ],
)
def test_the_treatment_is_the_one_that_denoise_then_applies(run, pixels, treatment):
    np.save("a.npy", pixels)
    (record,) = inspected(run, "a.npy")
    changed = unspeck.denoise(pixels) != pixels
    beyond_impulses = (changed & ~unspeck.detect_impulses(pixels)).any()
    applied = "impulses and grain" if beyond_impulses else "impulses" if changed.any() else "none"
    assert record["treatment"] == applied == treatment


def test_variance_planes_are_not_inspected_and_spare_the_grain(run):
    sky = unspeck.add_noise(RAMP.astype(np.float32), sigma=15, seed=0)
    planes = [fits.ImageHDU(sky, name=name) for name in ("SCI", "VAR", "SCI")]
    fits.HDUList([fits.PrimaryHDU(), *planes]).writeto("a.fits")
    found = [(each["number"], each["treatment"]) for each in inspected(run, "a.fits")]
    assert found == [(1, "impulses"), (3, "impulses")]
    assert "a.fits [3 SCI]" in run("inspect", "a.fits").out


def test_a_folder_s_results_are_inspected_too_and_a_bad_file_stops_no_other(run):
    Path("bad.png").write_bytes(b"")
    Path("photo.png").rename("photo.clean.png")
    result = run("inspect", ".", "--json")
    errors = [(line["input"], bool(line["error"])) for line in map(json.loads, result.out.splitlines())]
    assert (result.status, errors) == (1, [("bad.png", True), ("photo.clean.png", False)])


def test_a_large_image_is_only_sampled(run, monkeypatch):
    sizes, run_network = [], Network.run

    def counting(network, **inputs):
        sizes.append(max(each.size for each in inputs.values()))
        return run_network(network, **inputs)

    monkeypatch.setattr(Network, "run", counting)
    pixels = np.tile(unspeck.add_noise(RAMP, sigma=15, seed=0), (50, 50))
    np.save("a.npy", pixels)
    assert inspected(run, "a.npy")[0]["sigma"] > 0
    assert 0 < sum(sizes) < pixels.size / 12
