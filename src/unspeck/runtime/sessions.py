"""Networks on ONNX Runtime, loaded once a process."""

import math
import os
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unspeck.errors import UnspeckError
from unspeck.runtime.devices import open_session, resolved
from unspeck.runtime.model_file import SHIPPED, ModelCard, file_for
from unspeck.runtime.threads import granted_threads

SAMPLES_PER_RUN = 2**16
SAMPLES_PER_THREAD = 2**13  # fewer are not worth starting one

_loading = threading.Lock()  # or each thread of a fresh process would load its own copy
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release
    )


@dataclass(frozen=True)
class Network:
    card: ModelCard
    session: Any
    path: Path

    def run(self, **inputs: NDArray) -> NDArray[np.float32]:
        feed = {name: np.ascontiguousarray(values, np.float32) for name, values in inputs.items()}
        if set(feed) != {each.name for each in self.session.get_inputs()}:
            raise UnspeckError(f"{self.path} does not work as a {self.card.role}: it takes other inputs.")
        return self.session.run(None, feed)[0]

    def run_in_batches(self, **inputs: NDArray) -> NDArray[np.float32]:
        """For stacks of any length, in parts that fit the processor's cache."""
        largest = max(inputs.values(), key=np.size)
        granted, spread = granted_threads()
        threads = max(min(granted, largest.size // SAMPLES_PER_THREAD), 1)
        count = min(math.ceil(largest.size / SAMPLES_PER_RUN / threads) * threads, len(largest))
        if count == 1:
            return self.run(**inputs)
        parts = zip(*(np.array_split(each, count) for each in inputs.values()), strict=True)
        results = spread(lambda part: self.run(**dict(zip(inputs, part, strict=True))), parts)
        return np.concatenate(list(results))


def open_network(content: bytes, path: Path, device: str = "cpu") -> Network:
    """`path` only names the file in messages."""
    try:
        session = open_session(content, device)
    except Exception as error:  # its exceptions share no base of their own
        cause = "it is damaged or not ONNX" + ("" if device == "cpu" else f", or {device} has no room for it")
        raise UnspeckError(f"{path} is not a model file that can be loaded: {cause}.") from error
    return Network(ModelCard.from_metadata(session.get_modelmeta().custom_metadata_map, path), session, path)


def load_network(path: Path, device: str = "cpu") -> Network:
    try:
        status = path.stat()
        with _loading:
            return _load(path.absolute(), resolved(device), (status.st_mtime_ns, status.st_size))
    except OSError as error:
        raise UnspeckError(f"The model {path} cannot be read: {error.strerror}.") from error


@dataclass(frozen=True)
class Networks:
    """Where a call's networks come from, and where they run."""

    model: Path | None = None  # the user's file or folder
    device: str = "cpu"

    def for_role(self, role: str) -> Network:
        """The user's network for this role if there is one, else the shipped one."""
        if self.model is not None:
            path = file_for(role, self.model) if self.model.is_dir() else self.model
            if path == self.model or path.exists():
                network = load_network(path, self.device)
                if network.card.role == role:
                    return network
                if path != self.model:
                    raise UnspeckError(f"{path} is a {network.card.role} model, which its name does not say.")
        return load_network(file_for(role, SHIPPED), self.device)


def _load(path: Path, device: str, version: tuple[int, int]) -> Network:
    loaded = _slot(path, device)
    if version not in loaded:
        loaded.clear()  # a replaced file's session is of no more use
        loaded[version] = open_network(path.read_bytes(), path, device)
    return loaded[version]


@lru_cache(maxsize=32)
def _slot(path: Path, device: str) -> dict[tuple[int, int], Network]:
    return {}
