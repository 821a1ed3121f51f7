"""Headers that keep every card as it was written. Cameras' programs often break the standard."""

from contextlib import suppress

from astropy.io import fits

CHECKSUMS = ("CHECKSUM", "DATASUM")


def parsed(header_bytes: bytes) -> fits.Header:
    header = fits.Header.fromstring(header_bytes)
    for card in header.cards:
        # Astropy repairs, or fails on, a card that has not been verified by the time it is written.
        with suppress(fits.VerifyError):
            card.verify("exception")
    return header


def assembled(header: fits.Header, data: bytes, notes: list[str]) -> bytes:
    """A whole unit, with new checksums if it had any."""
    if any(keyword in header for keyword in CHECKSUMS):
        text = header.tostring()
        kind = fits.PrimaryHDU if "SIMPLE" in header else fits.ImageHDU
        unit = kind.fromstring(text.encode("ascii", "replace") + data, do_not_scale_image_data=True)
        unit.header = header = parsed(text.encode("latin-1"))
        if text.isascii():
            unit.add_checksum()
        else:
            unit.add_datasum()
            header.remove("CHECKSUM", ignore_missing=True)
            notes.append("Not carried over: CHECKSUM of a header that is not ASCII.")
    return header.tostring().encode("latin-1") + data


def add_history(header: fits.Header, history: str) -> None:
    if history:
        header.add_history(history.encode("unicode_escape").decode())
