import os
import pickle
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from unspeck import io
from unspeck.files import Clean, Selection, plan_jobs, run_batch, run_job
from unspeck.files.tasks import Edit


class Invert:
    selection, dtype, exact = Selection(), None, False

    def edit(self, image, chosen, workspace):
        if image.pixels[0, 0] == 13:
            raise ZeroDivisionError("unlucky")
        return Edit(replace(image, layers=(image.main_layer.with_pixels(~image.pixels),)), "")


@pytest.fixture
def folder(tmp_path):
    for index in range(4):
        np.save(tmp_path / f"{index}.npy", np.full((3, 5), index, np.uint8))
    return tmp_path


def statuses(folder, **options):
    return [outcome.status for outcome in run_batch(plan_jobs([folder], **options), Invert())]


def test_outcomes_come_in_order_and_count_the_changes(folder):
    outcomes = list(run_batch(plan_jobs([folder]), Invert()))
    assert [(each.source.stem, each.changed_pixels) for each in outcomes] == [(str(n), 15) for n in range(4)]
    assert [np.load(each.target)[0, 0] for each in outcomes] == [255, 254, 253, 252]


def test_a_failure_at_any_step_stops_no_other_file(folder):
    (folder / "0.npy").write_bytes(b"junk")
    np.save(folder / "1.npy", np.full((3, 5), 13, np.uint8))
    (folder / "2.clean.npy").mkdir()
    outcomes = list(run_batch(plan_jobs([folder], overwrite=True), Invert()))
    assert [each.status for each in outcomes] == ["failed", "failed", "failed", "written"]
    assert all(str(each.source) in each.error for each in outcomes[:3])


def test_a_folder_that_cannot_be_listed_stops_no_other_file(folder, monkeypatch):
    def listing(path):
        if path.name == "locked":
            raise PermissionError
        return map(path.joinpath, os.listdir(path))  # noqa: PTH208

    (folder / "locked").mkdir()
    monkeypatch.setattr(Path, "iterdir", listing)
    assert statuses(folder, recursive=True) == ["written"] * 4 + ["failed"]


def test_an_existing_output_is_replaced_only_when_asked(folder):
    earlier = folder / "1.clean.npy"
    earlier.write_bytes(b"earlier")
    assert statuses(folder) == ["written", "failed", "written", "written"]
    (folder / "3.clean.npy").unlink()
    assert statuses(folder, skip_existing=True) == ["skipped", "skipped", "skipped", "written"]
    assert earlier.read_bytes() == b"earlier"
    assert statuses(folder, overwrite=True) == ["written"] * 4
    assert np.load(earlier)[0, 0] == 254


def test_reading_and_writing_overlap_with_computing(folder, monkeypatch):
    meeting = threading.Barrier(3, timeout=10)

    def meeting_at(name, function):
        def wait_then_call(subject, *arguments, **options):
            if getattr(subject, "path", subject).name == name:
                meeting.wait()
            return function(subject, *arguments, **options)

        return wait_then_call

    task = Invert()
    task.edit = meeting_at("1.npy", task.edit)
    monkeypatch.setattr(io, "write", meeting_at("0.npy", io.write))
    monkeypatch.setattr(io, "opened", meeting_at("2.npy", io.opened))
    assert [outcome.error for outcome in run_batch(plan_jobs([folder]), task)] == [None] * 4


def test_a_refused_conversion_costs_no_computing(folder):
    np.save(folder / "0.npy", np.full((3, 5), 13, np.float32))
    (job,) = plan_jobs([folder / "0.npy"], str(folder / "0.png"))
    assert "PNG cannot hold float32" in run_job(job, Invert()).error


def test_a_job_can_be_sent_to_another_process(folder):
    job, task = pickle.loads(pickle.dumps((plan_jobs([folder])[0], Clean(impulses_only=True))))
    assert pickle.loads(pickle.dumps(run_job(job, task))).status == "written"
