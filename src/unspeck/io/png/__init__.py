"""PNG and animated PNG. libpng codes the pixels; every other chunk is carried as it is."""

from unspeck.io.png.reading import read
from unspeck.io.png.writing import write

__all__ = ["read", "write"]
