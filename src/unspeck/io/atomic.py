"""Writing a file or a folder so that it is whole or absent."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_output(path: Path, *, overwrite: bool) -> Iterator[BinaryIO]:
    """Yield a hidden file beside `path`, which takes that name once it is complete and on disk."""
    partial = _hidden_beside(path)
    try:
        with partial.open("w+b") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        _check_free(path, overwrite)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """The same for a folder. An old one steps aside first, since no rename replaces a full folder."""
    partial, old = _hidden_beside(path), _hidden_beside(path)
    try:
        partial.mkdir()
        yield partial
        for each in filter(Path.is_file, partial.rglob("*")):
            with each.open("r+b") as stream:
                os.fsync(stream.fileno())
        _check_free(path, overwrite)
        if os.path.lexists(path):
            path.rename(old)
        partial.rename(path)
    finally:
        if os.path.lexists(old) and not os.path.lexists(path):
            old.rename(path)
        for each in (partial, old):
            shutil.rmtree(each, ignore_errors=True)
            if each.is_symlink() or each.is_file():
                each.unlink()


def copy_folder(source: Path, target: Path, wanted: Callable[[Path], bool] = bool) -> None:
    """Links are followed and modes left behind, so that the copy can be written and the source cannot."""
    target.mkdir(exist_ok=True)
    for path in filter(wanted, source.iterdir()):
        if path.is_dir():
            copy_folder(path, target / path.name, wanted)
        else:
            shutil.copyfile(path, target / path.name)


def _hidden_beside(path: Path) -> Path:
    make_folder(path.parent)
    return path.with_name(f".unspeck-{secrets.token_hex(8)}.part")


def _check_free(path: Path, overwrite: bool) -> None:
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, "it already exists")


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise NotADirectoryError(errno.ENOTDIR, f"its folder {folder} is a file") from None
