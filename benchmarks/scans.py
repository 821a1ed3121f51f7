"""How well Tesseract reads speckled pages once cleaned.

The pages come with no transcript, so each reading is scored against the reading of the original.
That is stricter than comparing accuracies, since it also counts errors that merely differ.
"""

import io
import shutil
import subprocess
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tables import judged, table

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


def scans(data: Path) -> str:
    if not shutil.which("tesseract"):
        return "Not run: it needs Tesseract (Debian's tesseract-ocr)."
    rows = []
    for seed, path in enumerate(sorted((data / "test/scans").iterdir())):
        page = np.asarray(Image.open(path).convert("1"))
        speckled = page ^ (np.random.default_rng(seed).random(page.shape) < SPECKS)
        reference = read_text(page)
        before, after = (
            agreement(read_text(each), reference) for each in (speckled, unspeck.denoise(speckled))
        )
        rows.append((path.stem, f"{before:.1%}", judged(f"{after:.1%}", after >= 0.995)))
    return table(("Page", "Characters read alike: speckled", "cleaned (goal 99.5%)"), rows)
