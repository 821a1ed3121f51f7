"""The command's peak memory and time on stacks of 1× and 10×, on a huge plane and on a 100 MP photograph.

python benchmarks/large.py [--only stacks charts plane photograph] [--formats .tif .h5] [--frames 5]

Charts are stacks without noise that are written in another dtype: they cost only reading and writing, so
they can be long.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from skimage import data

import unspeck
from unspeck import io
from unspeck.lazy import as_lazy

FORMATS = (".tif", ".fits", ".npy", ".h5", ".zarr")
SIDE = 2048
TILE = 512

# A child's peak starts at its parent's size, so a small process stands between this one and the command.
METER = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-c", "from unspeck.cli import main; main()", *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def measure(label: str, source: Path, size: int, *flags: str) -> float:
    """Prints a row, and returns the seconds. `size` is in bytes, decoded."""
    with tempfile.TemporaryDirectory(dir=source.parent) as output:
        command = [
            sys.executable,
            "-c",
            METER,
            "denoise",
            str(source),
            "-o",
            output,
            "--device",
            "cpu",
            *flags,
        ]
        start = time.perf_counter()
        *said, peak = subprocess.check_output(command, text=True).splitlines()
        seconds = time.perf_counter() - start
    if "no pixel changed" in said[0] and "--dtype" not in flags:
        raise SystemExit(f"{label}: nothing was removed, so the figures would say nothing.")
    print(f"{label:<46}{size / 1e6:>8,.0f} MB{int(peak) / 1e6:>8,.0f} MB{seconds:>8.1f} s", flush=True)
    return seconds


def sensor_frame(side: int) -> np.ndarray:
    scene = np.asarray(Image.fromarray(data.camera()).resize((side, side), Image.Resampling.BICUBIC))
    return unspeck.add_noise(scene * np.uint16(16) + 200, sigma=20, gain=2, hot=1e-4, seed=0)


def chart(side: int) -> np.ndarray:
    """It has no noise, so no network runs on it."""
    return (np.indices((side, side)) // 20).sum(0).astype(np.uint16) % 7 * 500


def repeated(frame: np.ndarray, count: int, path: Path) -> int:
    """Writes a stack of one frame, which is as much work as any other, and returns its size."""
    stack = np.broadcast_to(frame, (count, *frame.shape))
    if path.suffix == ".tif":  # uncompressed, as cameras write it
        tifffile.imwrite(path, iter(stack), shape=stack.shape, dtype=stack.dtype, photometric="minisblack")
    else:
        io.write(io.new_image([io.Layer(as_lazy(stack))]), path)
    return stack.nbytes


def stacks(folder: Path, frame: np.ndarray, formats: list[str], frames: int, flags: list[str]) -> None:
    for suffix in formats:
        seconds = []
        for count in (frames, 10 * frames):
            with tempfile.TemporaryDirectory(dir=folder) as own:
                path = Path(own, f"stack{suffix}")
                size = repeated(frame, count, path)
                seconds.append(measure(f"{count} frames of {SIDE}², uint16, {suffix}", path, size, *flags))
        print(
            f"  time at 10×: {seconds[1] / seconds[0]:.1f} times that at 1× (goal: 10; memory under 1,000 MB)"
        )


def plane(folder: Path, side: int, flags: list[str]) -> None:
    frame, path = sensor_frame(SIDE), folder / "plane.tif"

    def tiles() -> Iterator[np.ndarray]:
        for top, left in np.ndindex(-(-side // TILE), -(-side // TILE)):
            yield frame[top * TILE % SIDE :, left * TILE % SIDE :][:TILE, :TILE]

    tifffile.imwrite(
        path, tiles(), shape=(side, side), dtype=frame.dtype, tile=(TILE, TILE), compression="zstd"
    )
    measure(f"one plane of {side:,}², uint16, tiled .tif", path, side**2 * frame.itemsize, *flags)


def photograph(folder: Path, megapixels: float, suffix: str, flags: list[str]) -> None:
    side = round((megapixels * 1e6) ** 0.5)
    noisy = unspeck.add_noise(data.astronaut(), sigma=15, seed=0)
    copies = -(-side // len(noisy))
    pixels, path = np.tile(noisy, (copies, copies, 1))[:side, :side], folder / f"photograph{suffix}"
    io.write(io.new_image([io.Layer(pixels, channel_axis=-1)]), path)
    measure(f"colour photograph of {megapixels:g} MP, {suffix}", path, pixels.nbytes, *flags)
    print("  (goal at 100 MP: under 2,000 MB)")


def main() -> None:
    parts = ("stacks", "charts", "plane", "photograph")
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=parts, default=["stacks", "photograph"])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=[".tif"], help="of the stacks")
    parser.add_argument("--frames", type=int, default=5, help="at 1×; fewer than 5 would not be streamed")
    parser.add_argument("--plane-side", type=int, default=12_288)
    parser.add_argument("--megapixels", type=float, default=100, help="of the photograph")
    parser.add_argument("--photograph-format", choices=(".jpg", ".png", ".tif"), default=".jpg")
    parser.add_argument(
        "--with-grain", action="store_true", help="in stacks and the plane, not only impulses"
    )
    parser.add_argument("--threads", help="passed to the command")
    parser.add_argument("--folder", help="for the files; it must be on a disk, not in memory")
    arguments = parser.parse_args()
    flags = ["--threads", arguments.threads] if arguments.threads else []
    sensor_flags = [*flags, "--with-grain" if arguments.with_grain else "--impulses-only"]
    print(f"{'':<46}{'decoded':>11}{'peak':>11}{'time':>10}")
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        if "stacks" in arguments.only:
            stacks(Path(folder), sensor_frame(SIDE), arguments.formats, arguments.frames, sensor_flags)
        if "charts" in arguments.only:
            stacks(
                Path(folder), chart(SIDE), arguments.formats, arguments.frames, [*flags, "--dtype", "int16"]
            )
        if "plane" in arguments.only:
            plane(Path(folder), arguments.plane_side, sensor_flags)
        if "photograph" in arguments.only:
            photograph(Path(folder), arguments.megapixels, arguments.photograph_format, flags)


if __name__ == "__main__":
    main()
