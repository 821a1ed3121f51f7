"""Where networks run: the names that users give, and ONNX Runtime's providers for them."""

import io
import os
import re
from contextlib import redirect_stdout
from functools import cache
from types import ModuleType
from typing import Any

from unspeck.errors import UnspeckError

# The official wheels report usage unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_FATAL = 4


def runtime() -> ModuleType:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def check_name(device: object) -> None:
    if not (isinstance(device, str) and re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", device)):
        raise UnspeckError(f"device must be 'cpu', 'cuda', 'cuda:N' or 'auto', not {device!r}.")


def resolved(device: str) -> str:
    """A device that works in this process. Only "auto" settles for the CPU."""
    if device == "cpu":
        return device
    wanted = "cuda" if device == "auto" else device
    obstacle = _obstacle(wanted)
    if obstacle and device != "auto":
        raise UnspeckError(f"The device {device} {obstacle}.")
    return "cpu" if obstacle else wanted


def open_session(content: bytes | str, device: str) -> Any:
    options = runtime().SessionOptions()
    # Tiles run side by side instead: that scales better, and leaves no thread pool for a fork to break.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would reserve each tile size's buffers a second time
    _share_buffers()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.log_severity_level = _FATAL
    providers: list[Any] = [_CPU]
    if device != "cpu":
        settings = {
            "device_id": device.partition(":")[2] or "0",
            "use_tf32": "0",  # its ten bits would move 16-bit results by many counts
            "cudnn_conv_algo_search": "HEURISTIC",  # the default times every kernel for each new tile size
        }
        providers.insert(0, (_CUDA, settings))
    return runtime().InferenceSession(content, options, providers=providers, enable_fallback=0)


@cache
def _share_buffers() -> None:
    """Otherwise each network would keep a pool of its own, though they take turns."""
    onnxruntime = runtime()
    arena, memory = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    onnxruntime.create_and_register_allocator(
        onnxruntime.OrtMemoryInfo("Cpu", arena, 0, memory), onnxruntime.OrtArenaCfg({})
    )


@cache
def _obstacle(device: str) -> str | None:
    onnxruntime = runtime()
    if _CUDA not in onnxruntime.get_available_providers():
        return (
            "needs the GPU build of ONNX Runtime: "
            'run pip uninstall onnxruntime, then pip install "onnxruntime-gpu[cuda,cudnn]"'
        )
    if _starts(device):
        return None
    return (
        "did not start: it needs that GPU, NVIDIA's driver, and the libraries from "
        'pip install "onnxruntime-gpu[cuda,cudnn]"'
    )


def _starts(device: str) -> bool:
    """The GPU build lists CUDA wherever it is installed, and takes the CPU if CUDA then fails to load."""
    import numpy as np
    from onnxruntime.datasets import get_example

    runtime().set_default_logger_severity(_FATAL)
    try:
        with redirect_stdout(io.StringIO()):  # it prints advice where --json writes
            runtime().preload_dlls()  # finds the libraries that pip installed
            session = open_session(get_example("sigmoid.onnx"), device)
        (only,) = session.get_inputs()
        session.run(None, {only.name: np.zeros(only.shape, np.float32)})
    except Exception:  # its exceptions share no base of their own
        return False
    return _CUDA in session.get_providers()
