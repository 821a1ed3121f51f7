"""The image files of a folder."""

from pathlib import Path

from unspeck.errors import UnspeckError
from unspeck.io.formats import has_image_suffix


def images_below(folder: Path) -> list[Path]:
    """In every subfolder, sorted, without hidden files."""
    if not folder.is_dir():
        raise UnspeckError(f"{folder} is not a folder.")
    return sorted(path for path in folder.rglob("[!.]*") if has_image_suffix(path) and path.is_file())
