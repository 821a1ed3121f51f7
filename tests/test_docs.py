"""The examples in the README and docs work as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import typer
import zarr
from astropy.io import fits
from PIL import Image
from skimage import data

import unspeck
from unspeck.cli import app
from unspeck.runtime.model_file import SHIPPED

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
# These take hours or need a cluster, so they are only parsed. Other tests run them in small.
ONLY_PARSED = {"train", "--scheduler", "paper/"}
PHOTO = unspeck.add_noise(data.camera()[100:164, 200:264], sigma=10, seed=0)


def examples(language):
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, block in enumerate(re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.S))
        if language != "sh" or re.search("^unspeck ", block, re.M)
    ]


@pytest.fixture
def user_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stack = unspeck.add_noise(np.stack([PHOTO * np.uint16(16)] * 3), gain=2, seed=0)
    for name in ("photo.png", "scan.png", "scan.tif", "night.jpg", "night.tif", "page.tif", "shoot/a/b.png"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(PHOTO).save(name)
    Path("darks").mkdir()
    for index, frame in enumerate(stack):
        tifffile.imwrite(f"darks/{index}.tif", frame)
    for name in ("stack.ome.tif", "projections.tif"):
        tifffile.imwrite(name, stack, photometric="minisblack")
    fits.writeto("frame.fits", stack[0])
    with h5py.File("scan.h5", "w") as scan:
        scan["exchange/data"] = stack
    zarr.save_array("scan.zarr", stack)
    shutil.copytree(SHIPPED, "mine")


@pytest.mark.parametrize("block", examples("python"))
def test_python_examples_run(block, user_files):
    exec(block, {"image": PHOTO})


@pytest.mark.parametrize("block", examples("sh"))
def test_each_command_of_an_example_succeeds_after_those_before_it(block, user_files):
    command = typer.main.get_command(app)
    for line in re.findall("^unspeck (.*)", block, re.M):
        name, *arguments = shlex.split(line, comments=True)
        if ONLY_PARSED & {name, *arguments}:
            command.commands[name].make_context(name, arguments)
        else:
            assert not command.main([name, *arguments], standalone_mode=False), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / link if link else page
        assert target.exists(), link
        if heading:
            titles = re.findall("^#+ (.*)", target.read_text("utf-8"), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
