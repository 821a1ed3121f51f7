import os
from pathlib import Path

import pytest
from PIL import Image

from unspeck import UnspeckError
from unspeck.files import plan_jobs


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def plan(*inputs, **options):
    jobs = plan_jobs([Path(each) for each in inputs], **options)
    return {job.source.as_posix(): job.target.as_posix() for job in jobs}


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("photo.png", "photo.clean.png"),
        ("a/v1.2 Фото.JPG", "a/v1.2 Фото.clean.JPG"),
        ("cells.ome.tif", "cells.clean.ome.tif"),
        ("m13.fits.fz", "m13.clean.fits.fz"),
    ],
)
def test_the_default_name(source, target):
    assert plan(source) == {source: target}


def test_output_is_a_folder_unless_it_can_only_be_a_file():
    assert plan("a.png", output="b.tif") == {"a.png": "b.tif"}
    assert plan("a.png", output="out") == {"a.png": "out/a.png"}
    assert plan("a.png", output="v1.0/") == {"a.png": "v1.0/a.png"}
    with pytest.raises(UnspeckError, match="a batch needs a folder"):
        plan("a.png", "b.png", output="c.png")


def test_recursion_mirrors_the_tree_and_passes_over_outputs_masks_and_hidden_files():
    touch(
        "in/a.PNG", "in/x/b.tif", "in/a.clean.PNG", "in/out/a.PNG", "in/._a.png", "in/notes.txt", "in/bad.png"
    )
    options = {"output": "in/out", "also_read": [Path("in/bad.png")]}
    assert plan("in", **options) == {"in/a.PNG": "in/out/a.PNG"}
    assert plan("in", recursive=True, **options) == {
        "in/a.PNG": "in/out/a.PNG",
        "in/x/b.tif": "in/out/x/b.tif",
    }


def test_a_folder_without_images_is_an_error():
    touch("in/x/a.png")
    with pytest.raises(UnspeckError, match="--recursive"):
        plan("in")


def test_a_file_named_twice_is_done_once():
    touch("in/a.png")
    assert len(plan("in/a.png", "in", "in/../in/a.png")) == 1


@pytest.mark.parametrize("other", ["y/a.png", "y/A.png"])
def test_two_inputs_may_not_share_an_output(other):
    with pytest.raises(UnspeckError, match="would both be written to"):
        plan("x/a.png", other, output="out", overwrite=True)


def test_exact_results_of_jpegs_are_pngs_which_may_collide():
    Image.new("L", (2, 2)).save("a.jpg")
    assert plan("a.jpg", exact=True) == {"a.jpg": "a.clean.png"}
    assert plan("a.jpg", exact=True, output="b.jpg") == {"a.jpg": "b.jpg"}
    with pytest.raises(UnspeckError, match="would both be written to"):
        plan("a.jpg", "a.png", exact=True)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_no_input_is_replaced_through_a_link(link):
    touch("a.png", "b.png")
    try:
        link("b.png", "a.clean.png")
    except OSError:
        pytest.skip("this system makes no such links")
    with pytest.raises(UnspeckError, match=r"is the input b\.png"):
        plan("a.png", "b.png", overwrite=True)
    with pytest.raises(UnspeckError, match=r"is the input b\.png"):
        plan("a.png", also_read=[Path("b.png")], overwrite=True)


def test_the_input_folder_is_no_output_folder():
    touch("in/a.png")
    with pytest.raises(UnspeckError, match="never replaced"):
        plan("in", output="in", overwrite=True)


def test_a_shell_pattern_that_matches_earlier_results_can_resume():
    touch("a.png", "a.clean.png", "b.png")
    resumed = plan("a.clean.png", "a.png", "b.png", skip_existing=True)
    assert resumed == {"a.png": "a.clean.png", "b.png": "b.clean.png"}
