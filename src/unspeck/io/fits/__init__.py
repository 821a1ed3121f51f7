"""FITS, through astropy. Units that did not change are copied byte for byte."""

import importlib.util

from unspeck.errors import UnspeckError

if importlib.util.find_spec("astropy") is None:
    raise UnspeckError('FITS needs astropy; install it, or unspeck with its extra "fits"')

from unspeck.io.fits.reading import read, read_lazily
from unspeck.io.fits.writing import write

__all__ = ["read", "read_lazily", "write"]
