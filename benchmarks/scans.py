"""How well Tesseract reads speckled pages once cleaned: `python benchmarks/scans.py DATA`.

The pages come with no transcript, so each reading is scored against the reading of the original.
That is stricter than comparing accuracies, since it also counts errors that merely differ.
"""

import io
import shutil
import subprocess
import sys
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import unspeck

SPECKS = 0.02


def read_text(page: NDArray) -> str:
    picture = io.BytesIO()
    Image.fromarray(page).save(picture, "PNG", dpi=(300, 300))
    reading = subprocess.run(
        ["tesseract", "-", "-"], input=picture.getvalue(), capture_output=True, check=True
    )
    return " ".join(reading.stdout.decode().split())


def agreement(reading: str, reference: str) -> float:
    matches = SequenceMatcher(None, reading, reference, autojunk=False).get_matching_blocks()
    return sum(match.size for match in matches) / max(len(reading), len(reference))


def main() -> None:
    if not shutil.which("tesseract"):
        print("\nThe scans are left out: they need Tesseract (Debian's tesseract-ocr).")
        return
    print("\n| Page | Characters read alike: speckled | cleaned (goal 99.5%) |\n|---|---|---|")
    for seed, path in enumerate(sorted((Path(sys.argv[1]) / "test/scans").iterdir())):
        page = np.asarray(Image.open(path).convert("1"))
        speckled = page ^ (np.random.default_rng(seed).random(page.shape) < SPECKS)
        reference = read_text(page)
        before, after = (
            agreement(read_text(each), reference) for each in (speckled, unspeck.denoise(speckled))
        )
        print(f"| {path.stem} | {before:.1%} | {after:.1%} |", flush=True)


if __name__ == "__main__":
    main()
