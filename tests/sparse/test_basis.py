"""The basis file."""

import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspeck.errors import UnspeckError
from unspeck.runtime.model_file import SHIPPED
from unspeck.sparse.basis import FILE_NAME, FORMAT_VERSION, load_basis, write_basis

with np.load(SHIPPED / FILE_NAME) as shipped:
    ARRAYS = dict(shipped)


def saved(folder, **changes):
    np.savez(folder / FILE_NAME, **ARRAYS | changes)
    return folder / FILE_NAME


def test_a_basis_comes_back_as_it_was_written(tmp_path):
    with (tmp_path / "mine.npz").open("wb") as stream:
        write_basis(load_basis(), stream)
    with np.load(tmp_path / "mine.npz") as written:
        np.testing.assert_equal(dict(written), ARRAYS)
        assert written["format_version"] == FORMAT_VERSION


def test_a_folder_stands_for_the_basis_in_it(tmp_path):
    saved(tmp_path, filters=-ARRAYS["filters"])
    np.testing.assert_array_equal(load_basis(tmp_path).filters, -ARRAYS["filters"])


def test_another_version_is_named(tmp_path):
    np.savez(tmp_path / FILE_NAME, format_version=FORMAT_VERSION + 1)
    with pytest.raises(UnspeckError, match=f"basis format {FORMAT_VERSION + 1}"):
        load_basis(tmp_path)


@pytest.mark.parametrize("name", ["filters", "peak", "mean_size", "family_bases", "family_spectra"])
@pytest.mark.parametrize("spoil", [lambda a: a * np.nan, lambda a: a * 1e3, lambda a: a[1:], np.sum])
def test_arrays_that_are_no_basis_are_refused(tmp_path, name, spoil):
    with pytest.raises(UnspeckError, match="damaged"):
        load_basis(saved(tmp_path, **{name: spoil(ARRAYS[name])}))


def test_nothing_is_unpickled(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(UnspeckError, match="not a basis"):
        load_basis(saved(tmp_path, recipe=np.array(MakesFolder())))
    assert not (tmp_path / "made").exists()


def test_other_files_are_refused(tmp_path):
    with pytest.raises(UnspeckError, match="Cannot read the basis"):
        load_basis(tmp_path)
    with pytest.raises(UnspeckError, match="not a basis"):
        load_basis(SHIPPED / "detector.onnx")


@given(share=st.floats(0, 0.999))
def test_a_file_cut_short_is_refused(tmp_path_factory, share):
    whole, path = (SHIPPED / FILE_NAME).read_bytes(), tmp_path_factory.getbasetemp() / "short.npz"
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(UnspeckError, match="not a basis"):
        load_basis(path)
