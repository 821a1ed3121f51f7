import sys
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from unspeck.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ramp = np.add.outer(np.arange(48), np.arange(64)).astype(np.uint8) + 70
    Image.fromarray(ramp).save("photo.png")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["unspeck", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code, *capsys.readouterr())

    return run
