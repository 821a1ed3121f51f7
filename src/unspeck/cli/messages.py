"""Text for the terminal. File names and metadata are shown, never obeyed."""

import sys
import unicodedata
from typing import TextIO

_NOT_SHOWN = ("Cc", "Cs", "Zl", "Zp")


def say(message: str) -> None:
    _print(message, sys.stdout)


def complain(message: str) -> None:
    _print(f"unspeck: {message}", sys.stderr)


def _print(message: str, stream: TextIO) -> None:
    shown = "".join(
        ascii(each)[1:-1] if unicodedata.category(each) in _NOT_SHOWN else each for each in message
    )
    encoding = stream.encoding or "utf-8"
    print(shown.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
