"""Headers that keep every card as it was written. Cameras' programs often break the standard."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from astropy.io import fits

CHECKSUMS = ("CHECKSUM", "DATASUM")
_ALL_ONES = 0xFFFFFFFF


def parsed(header_bytes: bytes) -> fits.Header:
    header = fits.Header.fromstring(header_bytes)
    for card in header.cards:
        # Astropy repairs, or fails on, a card that has not been verified by the time it is written.
        with suppress(fits.VerifyError):
            card.verify("exception")
    return header


def sealed(header: fits.Header, data: Iterable[bytes | memoryview], notes: list[str]) -> bytes:
    """The header's bytes, with new checksums if it had any. Only then is the data read.

    Astropy would need all of the data at once.
    """
    if any(keyword in header for keyword in CHECKSUMS):
        datasum = _sum_of_words(data)
        header["DATASUM"] = str(datasum), "data unit checksum"
        if header.tostring().isascii():
            header["CHECKSUM"] = "0" * 16, "HDU checksum"
            total = _sum_of_words([header.tostring().encode(), datasum.to_bytes(4)])
            header["CHECKSUM"] = _in_letters(total ^ _ALL_ONES)
        else:
            header.remove("CHECKSUM", ignore_missing=True)
            notes.append("Not carried over: CHECKSUM of a header that is not ASCII.")
    return header.tostring().encode("latin-1")


def _sum_of_words(data: Iterable[bytes | memoryview]) -> int:
    """The ones' complement sum of the big-endian 32-bit words, which the pieces may cut anywhere."""
    total = offset = 0
    for piece in data:
        values = np.frombuffer(piece, np.uint8)
        total += sum(int(values[at::4].sum()) << 8 * (3 - (offset + at) % 4) for at in range(4))
        offset += len(values)
    return total and (total - 1) % _ALL_ONES + 1


def _in_letters(word: int) -> str:
    """The FITS standard's 16 characters that add `word` to the sum when they replace as many zeros."""
    columns = []
    for byte in word.to_bytes(4):
        share, column = ord("0") + byte // 4, b""
        for first, second in ((share + byte % 4, share), (share, share)):
            while not bytes([first, second]).isalnum():
                first, second = first + 1, second - 1
            column += bytes([first, second])
        columns.append(column)
    letters = bytes(letter for row in zip(*columns, strict=True) for letter in row).decode()
    return letters[-1] + letters[:-1]  # a card's value starts one byte before a word does


def add_history(header: fits.Header, history: str) -> None:
    if history:
        header.add_history(history.encode("unicode_escape").decode())
