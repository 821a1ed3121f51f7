"""All that is learned, and the file that holds it."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from unspeck.errors import UnspeckError
from unspeck.runtime.model_file import SHIPPED
from unspeck.sparse.families import Families
from unspeck.sparse.shrinkage import Densities
from unspeck.sparse.windows import AREA, Floats

FORMAT_VERSION = 1
FILE_NAME = "sparse.npz"


@dataclass(frozen=True, eq=False)
class Basis:
    filters: Floats  # (AREA - 1, AREA): the sparse code, as orthonormal rows without a mean
    densities: Densities
    families: Families
    recipe: Mapping[str, Any]


def write_basis(basis: Basis, stream: BinaryIO) -> None:
    np.savez_compressed(
        stream,
        format_version=FORMAT_VERSION,
        filters=basis.filters,
        peak=basis.densities.peak,
        mean_size=basis.densities.mean_size,
        family_bases=basis.families.bases,
        family_spectra=basis.families.spectra,
        recipe=json.dumps(basis.recipe),
    )


def load_basis(path: Path | None = None) -> Basis:
    """From a file, or the folder that holds it. By default the one that ships."""
    path = path or SHIPPED
    try:
        path = path / FILE_NAME if path.is_dir() else path
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as arrays:
            version = int(arrays["format_version"].item())
            basis = _basis_from(arrays) if version == FORMAT_VERSION else None
    except OSError as error:
        raise UnspeckError(f"Cannot read the basis {path}: {error.strerror or error}.") from error
    except (
        KeyError,
        ValueError,
        TypeError,
        EOFError,
        NotImplementedError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise UnspeckError(f"{path} is not a basis from `unspeck train --method sparse`.") from error
    if basis is None:
        raise UnspeckError(
            f"{path} has basis format {version}, and this unspeck reads format {FORMAT_VERSION}."
        )
    if not _is_sound(basis):
        raise UnspeckError(
            f"The basis {path} is damaged: its arrays are not orthonormal bases and densities."
        )
    return basis


def _basis_from(arrays: Mapping[str, np.ndarray]) -> Basis:
    filters, peak, mean_size, bases, spectra = (
        arrays[name].astype(np.float32)
        for name in ("filters", "peak", "mean_size", "family_bases", "family_spectra")
    )
    recipe = json.loads(arrays["recipe"].item())
    return Basis(filters, Densities(peak, mean_size), Families(bases, spectra), recipe)


def _is_sound(basis: Basis) -> bool:
    size, densities, families = AREA - 1, basis.densities, basis.families
    if not (
        basis.filters.shape == families.bases.shape[1:] == (size, AREA)
        and densities.peak.shape == densities.mean_size.shape == (size,)
        and families.spectra.shape == families.bases.shape[:2]
        and len(families.bases)
    ):
        return False
    rows = np.concatenate([basis.filters[None], families.bases])
    return bool(
        np.allclose(rows.transpose(0, 2, 1) @ rows, np.eye(AREA) - 1 / AREA, atol=1e-3)
        and np.all((families.spectra >= 0) & (families.spectra <= 1))
        and np.all((densities.peak >= 0) & (densities.peak < 100))
        and np.all((densities.mean_size > 0) & (densities.mean_size < 1.001))
    )
