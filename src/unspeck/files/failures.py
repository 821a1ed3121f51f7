"""One sentence for whatever went wrong with one file."""

from pathlib import Path

from unspeck.errors import UnspeckError


def failure_of(source: Path, error: Exception) -> str:
    """Even a fault of our own costs one file, not the rest of a night's batch."""
    if isinstance(error, UnspeckError):
        cause = str(error)
    elif isinstance(error, MemoryError):
        cause = "There is not enough memory for this image."
    else:
        cause = f"Unexpected {type(error).__name__}: {' '.join(str(error).split())}"
    return cause if cause.startswith(f"Cannot read {source}:") else f"{source}: {cause}"
