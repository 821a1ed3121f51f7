"""The settings of one call, checked once."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Literal, get_args

from unspeck.errors import UnspeckError
from unspeck.runtime.devices import check_name
from unspeck.runtime.sessions import Networks

Polarity = Literal["both", "bright", "dark"]
Goal = Literal["denoise", "remove_impulses", "detect_impulses"]


@dataclass(frozen=True)
class Options:
    goal: Goal = "denoise"
    method: str = "auto"
    sigma: float | None = None
    strength: float = 1.0
    polarity: Polarity = "both"
    model: Path | None = None
    has_mask: bool = False
    device: str = "cpu"
    threads: int | None = None  # None means one for each core
    spares_memory: bool = False  # smaller tiles, at the cost of more halo

    def __post_init__(self) -> None:
        if self.sigma is not None:
            _require_amount("sigma", self.sigma)
        _require_amount("strength", self.strength)
        if self.polarity not in get_args(Polarity):
            raise UnspeckError(f"polarity must be 'both', 'bright' or 'dark', not {self.polarity!r}.")
        check_name(self.device)
        if self.threads is not None and not (isinstance(self.threads, Integral) and self.threads > 0):
            raise UnspeckError(f"threads must be a whole number that is 1 or more, not {self.threads!r}.")

    @property
    def networks(self) -> Networks:
        return Networks(self.model, self.device)

    @property
    def removes_grain(self) -> bool:
        return self.goal == "denoise" and self.strength > 0 and self.sigma != 0


def _require_amount(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
        raise UnspeckError(f"{name} must be a number that is zero or more, not {value!r}.")
