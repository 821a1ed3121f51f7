"""The ways of cleaning a frame."""

from importlib import import_module
from typing import cast

from unspeck.errors import UnspeckError
from unspeck.methods.contract import Method

_MODULES = {
    "auto": "auto",
    "sparse": "sparse",
    "sparse-published": "sparse",
    "two-stage": "two_stage",
    "one-stage": "two_stage",
}


def method_named(name: str) -> Method:
    if name not in _MODULES:
        raise UnspeckError(f"method must be one of {', '.join(map(repr, _MODULES))}, not {name!r}.")
    return cast(Method, import_module(f"{__name__}.{_MODULES[name]}"))
