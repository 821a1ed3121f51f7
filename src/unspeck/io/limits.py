"""The limit on what is decoded whole. Readers apply it to the header, before they decode."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from unspeck import lazy
from unspeck.errors import UnspeckError

MAX_PIXELS = 1_000_000_000
_CHANNELS_IN_A_PIXEL = 4

_lock = threading.Lock()
_displaced_limits: list[int | None] = []


def is_worth_streaming(size: int) -> bool:
    """`size` is in bytes, decoded. A smaller file costs little memory, and needs no scratch file."""
    return size > 8 * lazy.BLOCK_SAMPLES


def check_size(pixels: int, channels: int = 1) -> None:
    """Refuse a file with too many pixels over all its frames. Many bands count as more pixels."""
    counted = pixels * max(1, channels / _CHANNELS_IN_A_PIXEL)
    if counted > MAX_PIXELS:
        raise UnspeckError(
            f"it holds {counted / 1e6:,.0f} megapixels, and the limit for a file that is decoded whole "
            f"is {MAX_PIXELS / 1e6:,.0f}"
        )


@contextmanager
def without_pillows_limit() -> Iterator[None]:
    """Pillow refuses a 200 MP photograph. Its limit is global, so the last reader out puts it back."""
    with _lock:
        _displaced_limits.append(Image.MAX_IMAGE_PIXELS)
        Image.MAX_IMAGE_PIXELS = None
    try:
        yield
    finally:
        with _lock:
            Image.MAX_IMAGE_PIXELS = _displaced_limits.pop()
