"""The settings of one call, checked once."""

import math
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Literal, get_args

from unspeck.errors import UnspeckError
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

    def __post_init__(self) -> None:
        if self.sigma is not None:
            _require_amount("sigma", self.sigma)
        _require_amount("strength", self.strength)
        if self.polarity not in get_args(Polarity):
            raise UnspeckError(f"polarity must be 'both', 'bright' or 'dark', not {self.polarity!r}.")

    @property
    def networks(self) -> Networks:
        return Networks(self.model)

    @property
    def removes_grain(self) -> bool:
        return self.goal == "denoise" and self.strength > 0 and self.sigma != 0


def _require_amount(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
        raise UnspeckError(f"{name} must be a number that is zero or more, not {value!r}.")
