import pytest

from unspeck import NoiseReport, io
from unspeck.report.review import Cleaning, review_of


@pytest.fixture(scope="session")
def review():
    """Review a made-up cleaning, so that no test here depends on the networks."""

    def review(before, after, flags=None, *, values=(), orientation=1, crop_side=320, **layer):
        noise = NoiseReport(2.0, 0.0, 2.0, 0.0, 0.1, values, 0.5)
        flags = before != after if flags is None else flags
        cleaning = Cleaning(io.Layer(before, **layer), io.Layer(after, **layer), flags, noise)
        return review_of([cleaning], orientation, crop_side)

    return review
