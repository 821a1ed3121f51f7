"""`unspeck train --method sparse`."""

from pathlib import Path

from unspeck.cli.messages import complain, say
from unspeck.errors import UnspeckError

PICTURE_NAME = "sparse-basis.png"


def train_sparse(folder: Path, output: Path, seed: int) -> None:
    from unspeck.io.atomic import atomic_output
    from unspeck.sparse.basis import FILE_NAME, write_basis
    from unspeck.sparse.drawing import draw_basis
    from unspeck.sparse.learning import learn_basis
    from unspeck.sparse.pictures import grey_pictures

    basis_path, picture_path = output / FILE_NAME, output / PICTURE_NAME
    say(f"Learning a basis from the images in {folder}.")
    basis = learn_basis(grey_pictures(folder, seed, complain, ignored=[picture_path.resolve()]), seed)
    try:
        with atomic_output(basis_path, overwrite=True) as stream:
            write_basis(basis, stream)
        with atomic_output(picture_path, overwrite=True) as stream:
            draw_basis(basis).save(stream, "PNG", optimize=True)
    except OSError as error:
        raise UnspeckError(f"Cannot write the basis into {output}: {error.strerror}.") from error
    say(f"Wrote {basis_path}, and drew it in {picture_path}. Pictures used: {basis.recipe['pictures']}.")
    say(f"Use the result with --method sparse --model {output}")
