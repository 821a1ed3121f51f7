"""Choosing a device and a number of threads. ONNX Runtime's GPU build is played by its CPU build."""

import os
import shutil
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import unspeck
from unspeck import UnspeckError, engine
from unspeck.runtime import devices, sessions

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
IMAGE = np.random.default_rng(0).normal(100, 5, (40, 40))


@pytest.fixture
def install(monkeypatch):
    """Returns a list that gets the first provider of each session opened."""

    def install(providers, gpus):
        asked = []

        class Session(onnxruntime.InferenceSession):
            def __init__(self, content, options, providers, **others):
                asked.append(providers[0])
                self.on_gpu = providers[0] != CPU and int(providers[0][1]["device_id"]) < gpus
                super().__init__(content, options, providers=[CPU], **others)

            def get_providers(self):
                return [CUDA, CPU] if self.on_gpu else [CPU]

        monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)
        monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
        return asked

    caches = devices._obstacle, sessions._slot
    for cache in caches:
        cache.cache_clear()
    yield install
    for cache in caches:
        cache.cache_clear()


@pytest.mark.parametrize("function", [unspeck.denoise, unspeck.estimate_noise, unspeck.find_defects])
@pytest.mark.parametrize(("providers", "cause"), [([CPU], "GPU build"), ([CUDA, CPU], "did not start")])
def test_an_absent_device_says_what_to_install(install, function, providers, cause):
    install(providers, gpus=0)
    with pytest.raises(UnspeckError, match=rf"{cause}.*onnxruntime-gpu"):
        function(IMAGE, device="cuda")


@pytest.mark.parametrize(("device", "number"), [("cuda", "0"), ("auto", "0"), ("cuda:1", "1")])
def test_every_network_goes_to_the_chosen_gpu(install, device, number):
    asked = install([CUDA, CPU], gpus=2)
    unspeck.denoise(IMAGE, device=device)
    assert len(asked) > 2
    assert {(name, settings["device_id"]) for name, settings in asked} == {(CUDA, number)}


def test_auto_settles_for_the_cpu_and_the_default_never_tries_cuda(install):
    asked = install([CUDA, CPU], gpus=0)
    expected = unspeck.denoise(IMAGE)
    assert set(asked) == {CPU}
    np.testing.assert_array_equal(unspeck.denoise(IMAGE, device="auto"), expected)


def test_threads_that_start_together_load_a_network_once(install):
    asked = install([CPU], gpus=0)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(sessions.Networks().for_role, ["meter"] * 4))
    assert len(asked) == 1


def test_a_replaced_model_file_lets_go_of_its_old_session(tmp_path):
    path = Path(shutil.copy(sessions.Networks().for_role("meter").path, tmp_path))
    old = weakref.ref(sessions.load_network(path))
    assert old() is sessions.load_network(path)
    os.utime(path, (0, 0))
    sessions.load_network(path)
    assert old() is None


@pytest.mark.parametrize("threads", [1, 2])
def test_threads_caps_the_threads_that_work(monkeypatch, threads):
    working = set()

    def plan_frame(frame, options, threads):
        working.add(threading.get_ident())
        time.sleep(0.01)  # so that a pool would start another thread

    monkeypatch.setattr(engine, "available_cores", lambda: 8)
    monkeypatch.setattr(engine, "plan_frame", plan_frame)
    unspeck.denoise(np.zeros((8, 5, 5)), threads=threads)
    assert 1 <= len(working) <= threads


@pytest.mark.parametrize("options", [{"device": "gpu"}, {"device": 0}, {"threads": 0}, {"threads": 1.5}])
def test_a_bad_device_or_count_is_named(options):
    with pytest.raises(UnspeckError, match=f"{next(iter(options))} must be"):
        unspeck.denoise(IMAGE, **options)
