"""Which files are read and where each result goes, settled before any work starts."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from unspeck import io
from unspeck.errors import UnspeckError
from unspeck.files.masks import mask_format, mask_suffix

_MASK_LABEL = "mask"


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path
    overwrite: bool = False
    skip_existing: bool = False
    mask_target: Path | None = None

    @property
    def outputs(self) -> tuple[Path, ...]:
        return (self.target, self.mask_target) if self.mask_target else (self.target,)


def plan_jobs(
    inputs: Sequence[Path],
    output: str | None = None,
    *,
    label: str = "clean",
    recursive: bool = False,
    exact: bool = False,
    overwrite: bool = False,
    skip_existing: bool = False,
    also_read: Sequence[Path] = (),
    save_mask: str | None = None,
    report: Path | None = None,
) -> list[Job]:
    """Pair each input file with its output, or refuse a plan that would lose a file.

    `output` is a file or a folder; it is text so that a final slash can mark a folder. Without it,
    `label` goes before each suffix. `exact` gives JPEG inputs a lossless suffix. `also_read` are further
    inputs, such as masks, which are neither processed nor replaced. `save_mask` is a file or a folder, as
    `output` is. `report` is only checked.
    """
    if overwrite and skip_existing:
        raise UnspeckError("Give --overwrite or --skip-existing, not both.")
    folder, mask_folder = (
        Path(each) if each is not None and _names_folder(each, inputs) else None
        for each in (output, save_mask)
    )
    passed_over = [*also_read, *filter(None, [folder])]
    jobs = []
    for source, relative in _sources(inputs, recursive, (label, _MASK_LABEL), passed_over):
        target = Path(output) if output and not folder else _target(source, relative, folder, label, exact)
        mask = _mask_target(relative, mask_folder) if mask_folder else Path(save_mask) if save_mask else None
        jobs.append(Job(source, target, overwrite, skip_existing, mask))
    if skip_existing and len(jobs) > 1:  # a shell pattern also matches the results so far
        results = {path for job in jobs for path in (job.mask_target, None if output else job.target)}
        jobs = [job for job in jobs if job.source not in results]
    jobs = list({(os.path.realpath(job.source), os.path.realpath(job.target)): job for job in jobs}.values())
    pairs = [(job.source, path) for job in jobs for path in job.outputs]
    _refuse_shared_targets(pairs)
    written = [*(path for _, path in pairs), *filter(None, [report])]
    _refuse_replacing([*(job.source for job in jobs), *also_read], written)
    if save_mask and not mask_folder:
        mask_format(Path(save_mask))
    if report:
        _check_report(report, overwrite)
    return jobs


def find_images(inputs: Sequence[Path], *, recursive: bool = False) -> list[Path]:
    """The given files, and those in the given folders, earlier results among them."""
    return [source for source, _ in _sources(inputs, recursive, (), ())]


def _names_folder(output: str, inputs: Sequence[Path]) -> bool:
    path = Path(output)
    is_zarr = io.format_named_by(path) is io.ZARR or io.is_zarr(path)
    if not is_zarr and (output.endswith(("/", os.sep)) or _is_folder(path)):
        return True
    if len(inputs) == 1 and not _is_folder(inputs[0]) and (path.suffix or os.path.lexists(path)):
        return False
    if os.path.lexists(path) or io.has_image_suffix(path):
        raise UnspeckError(f"The output {path} is one file, but a batch needs a folder.")
    return True


def _sources(
    inputs: Sequence[Path], recursive: bool, labels: Sequence[str], left_out: Sequence[Path]
) -> Iterator[tuple[Path, Path]]:
    """Yield each file with its path below the folder that it was found in."""
    passed_over = {os.path.realpath(path) for path in left_out}
    endings = tuple(f".{label}" for label in labels)
    for given in inputs:
        if not _is_folder(given):
            given = given if given.name not in ("", "..") else given.resolve()  # Zarr data, from inside
            yield given, Path(given.name)
            continue
        found = [
            path
            for path in _images_in(given, recursive, passed_over)
            if not io.split_name(path)[0].lower().endswith(endings)
        ]
        if not found:
            hint = "" if recursive else "; --recursive looks in its subfolders"
            raise UnspeckError(f"The folder {given} holds no image files to work on{hint}.")
        yield from ((path, path.relative_to(given)) for path in found)


def _images_in(folder: Path, recursive: bool, passed_over: set[str]) -> Iterator[Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        yield folder  # which then fails like an unreadable file, with its cause, and stops nothing else
        return
    for path in entries:
        if path.name.startswith(".") or os.path.realpath(path) in passed_over:
            continue
        if not _is_folder(path):
            if io.has_image_suffix(path) or io.is_zarr(path):
                yield path
        elif recursive and not path.is_symlink():
            yield from _images_in(path, recursive, passed_over)


def _target(source: Path, relative: Path, folder: Path | None, label: str, exact: bool) -> Path:
    stem, suffix = io.split_name(source)
    if exact:
        with suppress(UnspeckError):  # a bad file is reported in its turn
            suffix = io.exact_suffix(source)
    if folder is None:
        return source.parent / f"{stem}.{label}{suffix}"
    return folder / relative.parent / f"{stem}{suffix}"


def _mask_target(relative: Path, folder: Path) -> Path:
    """The whole name stays, so that a.jpg and a.png each get a mask."""
    return folder / f"{relative}.{_MASK_LABEL}{mask_suffix(relative)}"


def _check_report(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in (".html", ".htm") or _is_folder(path):
        raise UnspeckError(f"The report is a file whose name ends in .html, and {path} is not.")
    if os.path.lexists(path) and not overwrite:
        raise UnspeckError(f"The report {path} already exists; give another name, or --overwrite.")


def _refuse_shared_targets(pairs: Sequence[tuple[Path, Path]]) -> None:
    """Many disks ignore case and accents' encoding, unless the two inputs prove that theirs does not."""
    earlier: dict[str, list[tuple[Path, Path]]] = {}
    for source, target in pairs:
        alike = earlier.setdefault(_folded(target), [])
        for other_source, other_target in alike:
            if source == other_source:
                raise UnspeckError(f"The result and the mask would both be written to {target}.")
            if target == other_target or _folded(source) != _folded(other_source):
                raise UnspeckError(f"{other_source} and {source} would both be written to {target}.")
        alike.append((source, target))


def _is_folder(path: Path) -> bool:
    """Never raises: a path that cannot be looked at fails in its turn, as a file. Zarr data is one too."""
    return path.is_dir() and not io.is_zarr(path)


def _folded(path: Path) -> str:
    return unicodedata.normalize("NFC", str(Path(os.path.realpath(path.parent), path.name))).casefold()


def _refuse_replacing(inputs: Sequence[Path], targets: Sequence[Path]) -> None:
    by_identity = {_identity(path): path for path in inputs}
    stores = {os.path.realpath(path): path for path in inputs if io.is_zarr(path)}
    holders = {str(each): path for path in inputs for each in Path(os.path.realpath(path)).parents}
    for target in targets:
        place = Path(os.path.realpath(target))
        if store := next((stores[str(each)] for each in place.parents if str(each) in stores), None):
            raise UnspeckError(f"The output {target} lies inside the input {store}, which is never changed.")
        if str(place) in holders:
            raise UnspeckError(
                f"The output {target} holds the input {holders[str(place)]}, which is never replaced."
            )
        if (identity := _identity(target)) and identity in by_identity:
            raise UnspeckError(
                f"The output {target} is the input {by_identity[identity]}, which is never replaced."
            )


def _identity(path: Path) -> tuple[int, int] | str | None:
    """The same for every name of a file, hard and symbolic links included; None where there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    # Some network and FAT drivers number no files.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(os.path.realpath(path))
