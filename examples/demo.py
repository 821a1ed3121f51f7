"""Spoils a photograph, cleans it blind, and draws both side by side: `python examples/demo.py FOLDER`."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data
from skimage.metrics import peak_signal_noise_ratio as psnr

import unspeck

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "demo")
folder.mkdir(parents=True, exist_ok=True)

original = data.astronaut()[:384, 32:416]  # NASA, public domain
noisy = unspeck.add_noise(original, sigma=15, density=0.2, values=(16, 239), seed=0)
cleaned = unspeck.denoise(noisy)

Image.fromarray(noisy).save(folder / "noisy.png")
Image.fromarray(np.hstack([noisy, cleaned])).save(folder / "before-after.png")
print(unspeck.estimate_noise(noisy))
print(f"PSNR went from {psnr(original, noisy):.1f} to {psnr(original, cleaned):.1f} dB.")
print(f"See {folder / 'before-after.png'}")
