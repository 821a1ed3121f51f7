"""--device and --threads, and the progress of a streamed file."""

import os
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnxruntime
import pytest

from unspeck import engine
from unspeck.cli.progress import BatchProgress
from unspeck.files import Outcome
from unspeck.files.remarks import warnings_into
from unspeck.runtime.threads import spread_over


@pytest.mark.skipif("CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="the GPU build")
@pytest.mark.parametrize("command", ["denoise photo.png", "defects photo.png -o map.png"])
def test_an_absent_device_stops_the_command_with_what_to_install(run, command):
    result = run(*command.split(), "--device", "cuda")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "onnxruntime-gpu" in result.err


def test_one_thread_means_that_none_is_started(run, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(engine, "available_cores", lambda: 4)
    monkeypatch.setattr(threading.Thread, "start", None)
    assert run("denoise", "photo.png", "--threads", "1").status == 0
    assert os.environ["OPENBLAS_NUM_THREADS"] == "1"
    assert "threads must be" in run("denoise", "photo.png", "--threads", "0").err


def test_the_bar_moves_within_a_streamed_file(monkeypatch):
    completed, progress = [], BatchProgress()

    def outcomes():
        for name in map(Path, "ab"):
            progress.advance(name, 0.25)
            yield Outcome(name, name, "written")

    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(
        "rich.progress.Progress.update", lambda *_, **state: completed.append(state["completed"])
    )
    list(progress.shown(outcomes(), 2))
    assert completed == [0.25, 1, 1.25, 2]


def test_files_that_run_side_by_side_each_get_their_own_warnings():
    meeting, before = threading.Barrier(2, timeout=10), (warnings.showwarning, warnings.filters[:])

    def notes_of(name):
        with warnings_into(notes := []), spread_over(2) as spread:
            meeting.wait()
            list(
                spread(lambda text: warnings.warn_explicit(text, UserWarning, "x.py", 1, "unspeck.x"), [name])
            )
            meeting.wait()
        return notes

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(notes_of, "ab")) == [["a"], ["b"]]
    assert (warnings.showwarning, warnings.filters) == before
