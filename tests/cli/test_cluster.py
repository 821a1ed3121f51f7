"""--scheduler, on a real cluster of two worker processes that listens on loopback only."""

import json
import os
import socket
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import unspeck
from unspeck.files import cluster as cluster_module

NAMES = [f"{number}.npy" for number in range(8)]


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # or its health page would take port 8787
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def frames(run):
    """In a folder that is the command's working folder, and not the workers'."""
    frames = np.random.default_rng(0).normal(100, 5, (len(NAMES), 40, 40)).astype(np.float32)
    Path("in").mkdir()
    for name, frame in zip(NAMES, frames, strict=True):
        np.save(Path("in", name), frame)
    return frames


def denoise_on(client, run, *flags):
    result = run("denoise", "in", "-o", "out", "--json", "--scheduler", client.scheduler.address, *flags)
    return result, [json.loads(line) for line in result.out.splitlines()]


def assert_all_written(lines, expected):
    assert [(line["input"], line["status"]) for line in lines] == [
        (str(Path("in", n)), "written") for n in NAMES
    ]
    np.testing.assert_allclose([np.load(line["output"]) for line in lines], expected, atol=1e-3)


def test_a_worker_loads_each_network_once_and_adds_no_threads(client, run, frames):
    def watch():
        from unspeck import engine
        from unspeck.runtime import sessions, threads

        engine.available_cores, threads.ThreadPoolExecutor = lambda: 4, None
        sessions._slot.cache_clear()
        sessions.opened, open_network = [], sessions.open_network
        sessions.open_network = lambda *given: sessions.opened.append(given[1]) or open_network(*given)

    def opened():
        from unspeck.runtime import sessions

        return sessions.opened

    client.run(watch)
    np.save("keep.npy", keep := np.tri(40, dtype=bool))
    result, lines = denoise_on(
        client, run, "--protect", "keep.npy", "--save-mask", "masks", "--report", "a.html"
    )
    assert (result.status, result.err) == (0, "")
    assert_all_written(lines, unspeck.denoise(frames, protect=keep))
    assert len(list(Path("masks").iterdir())) == len(NAMES)
    assert NAMES[0] in Path("a.html").read_text()
    for paths in client.run(opened).values():
        assert 0 < len(paths) == len(set(paths))


def test_bad_and_finished_files_are_treated_as_on_one_machine(client, run, frames):
    Path("out").mkdir()
    Path("in/1.npy").write_bytes(b"junk")
    Path("out/0.npy").write_bytes(b"earlier")
    result, lines = denoise_on(client, run)
    assert [line["status"] for line in lines] == ["failed"] * 2 + ["written"] * 6
    assert (result.status, result.err.count("\n"), Path("out/0.npy").read_bytes()) == (1, 2, b"earlier")
    _, lines = denoise_on(client, run, "--skip-existing")
    assert [line["status"] for line in lines] == ["skipped", "failed"] + ["skipped"] * 6


def test_a_persisted_array_in_tiles_equals_the_in_memory_result(client, monkeypatch):
    import dask.array as da

    plane = np.random.default_rng(0).normal(100, 5, (800, 40))
    monkeypatch.setattr("unspeck.chunked.LARGEST_PICTURE", 1000)
    monkeypatch.setattr("unspeck.chunked.TILE_SIDE", 400)
    result = unspeck.denoise(client.persist(da.from_array(plane, 400) + 0))
    np.testing.assert_allclose(client.compute(result).result(), unspeck.denoise(plane), atol=1e-3)


def test_the_output_is_whole_though_a_worker_dies(client, run, frames, tmp_path):
    def die_after_a_write(witness):
        from unspeck import io

        def write(*arguments, **options):
            real_write(*arguments, **options)
            witness.touch()
            os._exit(1)  # with the file in place but not reported, and another half done

        real_write, io.write = io.write, write

    client.run(die_after_a_write, tmp_path / "died", workers=list(client.nthreads())[:1])
    result, lines = denoise_on(client, run)
    assert (tmp_path / "died").exists()
    assert result.status == 0
    assert_all_written(lines, unspeck.denoise(frames))


@pytest.mark.parametrize("listens", [False, True], ids=["refusing", "silent"])
def test_an_unreachable_scheduler_is_one_sentence(run, monkeypatch, listens):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.5)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        address = f"tcp://127.0.0.1:{port.getsockname()[1]}"
        result = run("denoise", "photo.png", "--scheduler", address)
    assert result == (2, "", f"unspeck: No Dask scheduler answers at {address}.\n")


@pytest.mark.parametrize("address", ["", "smoke://127.0.0.1"])
def test_what_is_no_address_is_one_sentence(run, address):
    result = run("denoise", "photo.png", "--scheduler", address)
    assert (result.status, result.err.count("\n")) == (2, 1)
