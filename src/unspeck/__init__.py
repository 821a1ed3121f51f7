"""Removes noise from images, with no tuning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unspeck.errors import UnspeckError

if TYPE_CHECKING:
    from unspeck.api import (
        NoiseReport,
        add_noise,
        denoise,
        detect_impulses,
        estimate_noise,
        find_defects,
        remove_impulses,
    )

__all__ = [
    "NoiseReport",
    "UnspeckError",
    "add_noise",
    "denoise",
    "detect_impulses",
    "estimate_noise",
    "find_defects",
    "remove_impulses",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `unspeck --help` does not wait for NumPy.
    if name in __all__:
        return getattr(import_module("unspeck.api"), name)
    raise AttributeError(f"module 'unspeck' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
