from dataclasses import replace

import pytest

from unspeck import NoiseReport

MIXED = NoiseReport(14.9812, 0.0, 14.9812, 0.0, 0.20134, (16.0, 239.0), 0.503)


def test_a_report_reads_the_same_in_a_terminal_and_in_jupyter():
    assert str(MIXED) == (
        "Impulses: 20.1% of samples, at the values 16 and 239; 50% bright, the rest dark\n"
        "Grain:    sigma 15 in the image's units, the same at every level"
    )
    assert all(f">{words}</td>" in MIXED._repr_html_() for _, words in MIXED.findings())
    assert repr(MIXED).startswith("NoiseReport(sigma=14.98, gain=0, ")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"impulse_density": 0.0}, "Impulses: none found"),
        ({"impulse_density": 6e-5, "impulse_values": ()}, "0.006% of samples, at no fixed value"),
        ({"impulse_values": (65535.0,), "bright_share": 0.97}, "at the value 65535; bright\n"),
        ({"impulse_values": (0.0, 1.5, 2.0), "bright_share": 0.0}, "values 0, 1.5 and 2; dark\n"),
        ({"sigma": 0.0}, "Grain:    none found"),
        ({"sigma": 3.2e-17}, "sigma 3.2e-17 "),
        ({"gain": 2.0, "read_noise": 3.0}, "growing with the signal (gain 2, read noise 3)"),
        ({"correlation": 0.6}, "smeared between neighbours (correlation 0.60)"),
    ],
)
def test_each_kind_of_noise_has_its_words(changes, words):
    assert words in str(replace(MIXED, **changes))
