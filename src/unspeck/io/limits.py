"""The limit on what is decoded whole. Readers apply it to the header, before they decode."""

from unspeck.errors import UnspeckError

MAX_PIXELS = 1_000_000_000
_CHANNELS_IN_A_PIXEL = 4


def check_size(pixels: int, channels: int = 1) -> None:
    """Refuse a file with too many pixels over all its frames. Many bands count as more pixels."""
    counted = pixels * max(1, channels / _CHANNELS_IN_A_PIXEL)
    if counted > MAX_PIXELS:
        raise UnspeckError(
            f"it holds {counted / 1e6:,.0f} megapixels, and the limit for a file that is decoded whole "
            f"is {MAX_PIXELS / 1e6:,.0f}"
        )
