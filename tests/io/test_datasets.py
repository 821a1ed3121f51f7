"""HDF5 and Zarr: the chosen array is new, and all else is as it was."""

import json
from dataclasses import replace

import h5py
import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr

from unspeck import UnspeckError, io
from unspeck.files import Selection

FRAMES = np.random.default_rng(0).integers(0, 4000, (4, 20, 24), np.uint16)


def halve(source, target, *names, dtype=None, **options):
    with io.opened(source) as opened:
        image, chosen = Selection(names).apply(opened)
        layers = [
            layer.with_pixels((layer.pixels // 2).astype(dtype or layer.pixels.dtype))
            if at in chosen
            else layer
            for at, layer in enumerate(image.layers)
        ]
        return io.write(replace(image, layers=tuple(layers)), target, **options)


def contents(path):
    return {each.relative_to(path): each.read_bytes() for each in path.rglob("*") if each.is_file()}


@pytest.fixture
def scan(tmp_path):
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        file.attrs["beamline"] = "2-BM"
        data = file.create_dataset("exchange/data", data=FRAMES, chunks=(4, 1, 24), compression="lzf")
        data.attrs.update(units="counts", axes=["theta", "y", "x"], code=np.bytes_("ab"))
        file["exchange/theta"], file["positions"] = np.arange(4.0), np.ones((40, 2))
        file["exchange/theta"].make_scale("theta")
        data.dims[0].attach_scale(file["exchange/theta"])
        file["plot/data"], file["shortcut"] = data, h5py.SoftLink("/exchange/data")
    return tmp_path / "scan.h5"


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_hdf5_keeps_attributes_siblings_links_and_scales(scan, dtype):
    assert halve(scan, scan.with_name("out.h5"), dtype=dtype) == ()
    with h5py.File(scan.with_name("out.h5")) as file:
        data = file["exchange/data"]
        np.testing.assert_array_equal(data, (FRAMES // 2).astype(dtype), strict=True)
        assert data == file["plot/data"] == file["shortcut"]
        assert (file.attrs["beamline"], data.attrs["units"], data.attrs["code"]) == ("2-BM", "counts", b"ab")
        assert (list(data.attrs["axes"]), data.chunks) == (["theta", "y", "x"], (4, 1, 24))
        assert data.dims[0]["theta"][:].tolist() == [0, 1, 2, 3]
        assert (file["positions"][:] == 1).all()


def test_among_several_images_the_user_must_pick(scan):
    with h5py.File(scan, "a") as file:
        file["exchange/data_dark"], file["exchange/mask"] = FRAMES, FRAMES
    with pytest.raises(UnspeckError, match=r"--dataset: exchange/data, exchange/data_dark\.$"):
        halve(scan, scan.with_name("out.h5"))
    halve(scan, scan.with_name("out.h5"), "/exchange/data_dark")
    with h5py.File(scan.with_name("out.h5")) as file:
        assert [np.array_equal(file["exchange"][name], FRAMES) for name in ("data", "data_dark")] == [
            True,
            False,
        ]


def test_a_name_comes_before_a_number(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["1"] = file["2"] = FRAMES
    assert Selection(("1",)).apply(io.read(tmp_path / "a.h5"))[1] == [0]


@pytest.mark.parametrize("kind", ["virtual", "external"])
def test_data_that_lives_in_another_file_is_not_changed_there(scan, kind):
    other = scan if kind == "virtual" else scan.with_name("raw.bin")
    with h5py.File(scan.with_name("master.h5"), "w") as file:
        if kind == "virtual":
            layout = h5py.VirtualLayout(FRAMES.shape, FRAMES.dtype)
            layout[:] = h5py.VirtualSource(str(scan), "exchange/data", FRAMES.shape)
            file.create_virtual_dataset("data", layout)
        else:
            FRAMES.tofile(other)
            file.create_dataset("data", FRAMES.shape, FRAMES.dtype, external=str(other))
    before = other.read_bytes()
    (note,) = halve(scan.with_name("master.h5"), scan.with_name("out.h5"))
    assert "lay in other files" in note
    assert other.read_bytes() == before
    np.testing.assert_array_equal(io.read(scan.with_name("out.h5")).pixels, FRAMES // 2)


def test_a_lossy_filter_does_not_round_the_result(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("data", data=FRAMES.astype(float), scaleoffset=0)
    with io.opened(tmp_path / "a.h5") as image:
        io.write(replace(image, layers=(image.main_layer.with_pixels(image.pixels / 4),)), tmp_path / "b.h5")
    np.testing.assert_array_equal(io.read(tmp_path / "b.h5").pixels, FRAMES / 4)


def test_a_fill_value_is_no_signal(scan):
    with h5py.File(scan, "a") as file:
        file["exchange/data"].attrs["_FillValue"] = FRAMES[0, 0, :1]
    halve(scan, scan.with_name("out.h5"))
    assert io.read(scan.with_name("out.h5")).pixels[0, 0, :2].tolist() == [
        FRAMES[0, 0, 0],
        FRAMES[0, 0, 1] // 2,
    ]


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("dtype", ["uint16", "float32"])
@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_zarr_written_by_xarray_opens_there_again(tmp_path, version, dtype):
    counts = xr.DataArray(FRAMES, {"t": [1, 2, 3, 4]}, ("t", "y", "x"), attrs={"units": "ADU"})
    dataset = xr.Dataset({"counts": counts, "gain": ("t", np.ones(4))}, attrs={"site": "here"})
    dataset.to_zarr(tmp_path / "a.zarr", zarr_format=version, consolidated=True)
    before = contents(tmp_path / "a.zarr")
    halve(tmp_path / "a.zarr", tmp_path / "b.zarr", dtype=dtype)
    result = xr.open_zarr(tmp_path / "b.zarr", consolidated=True).load()
    xr.testing.assert_identical(result, dataset.assign(counts=counts.copy(data=FRAMES // 2)))
    assert result.counts.dtype == dtype
    assert contents(tmp_path / "a.zarr") == before


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_xarrays_missing_values_stay_missing(tmp_path, version, dtype):
    counts = xr.DataArray(np.where(FRAMES < 400, np.nan, FRAMES), dims=("t", "y", "x"), name="counts")
    encoding = {"counts": {"dtype": dtype, "_FillValue": -9999}}
    counts.to_zarr(tmp_path / "a.zarr", zarr_format=version, consolidated=False, encoding=encoding)
    halve(tmp_path / "a.zarr", tmp_path / "b.zarr", dtype="float64")
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "b.zarr", consolidated=False).counts, counts // 2)


def test_a_sharded_array_keeps_its_layout(tmp_path):
    source = zarr.create_array(tmp_path / "a.zarr", data=FRAMES, chunks=(1, 10, 12), shards=(2, 20, 24))
    halve(tmp_path / "a.zarr", tmp_path / "b.zarr")
    result = zarr.open_array(tmp_path / "b.zarr", mode="r")
    assert result.metadata == source.metadata
    np.testing.assert_array_equal(result, FRAMES // 2)


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_gives_the_axes_and_gets_new_levels_but_keeps_its_labels(tmp_path, version):
    root = zarr.create_group(tmp_path / "a.ome.zarr", zarr_format=version)
    axes = [{"name": "c", "type": "channel"}, {"name": "y", "type": "space"}, {"name": "x", "type": "space"}]
    ome = {"multiscales": [{"axes": axes, "datasets": [{"path": "0"}, {"path": "1"}]}]}
    for group in (root, root.create_group("labels").create_group("cells")):
        group.attrs.update(ome if version == 2 else {"ome": ome})
        group.create_array("0", data=FRAMES)
        group.create_array("1", data=FRAMES[:, ::2, ::2])
    assert io.read(tmp_path / "a.ome.zarr").main_layer.channel_axis == 0
    halve(tmp_path / "a.ome.zarr", tmp_path / "b.ome.zarr")
    result = zarr.open_group(tmp_path / "b.ome.zarr", mode="r")
    assert result.attrs == root.attrs
    np.testing.assert_array_equal(result["0"], FRAMES // 2)
    np.testing.assert_array_equal(result["1"], np.rint((FRAMES // 2).reshape(4, 10, 2, 12, 2).mean((2, 4))))
    assert contents(tmp_path / "b.ome.zarr/labels") == contents(tmp_path / "a.ome.zarr/labels")


@pytest.fixture
def store(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=FRAMES, chunks=(1, 20, 24))
    return tmp_path / "a.zarr"


def test_overwriting_leaves_nothing_of_the_old_store(store):
    zarr.create_group(target := store.with_name("b.zarr")).create_array("old", data=FRAMES)
    with pytest.raises(UnspeckError, match="already exists"):
        halve(store, target)
    halve(store, target, overwrite=True)
    assert contents(target).keys() == contents(store).keys()
    assert sorted(each.name for each in store.parent.iterdir()) == ["a.zarr", "b.zarr"]


def test_a_damaged_chunk_is_named_and_the_old_output_stays(store):
    halve(store, target := store.with_name("b.zarr"))
    before = contents(target)
    (store / "c/3/0/0").write_bytes(b"junk")
    with (
        io.opened(store) as image,
        pytest.raises(UnspeckError, match=r"^Cannot read .*a\.zarr: it is damaged"),
    ):
        io.write(replace(image, layers=(replace(image.main_layer, edited=True),)), target, overwrite=True)
    assert contents(target) == before
    assert len(list(store.parent.iterdir())) == 2


@pytest.mark.parametrize(
    ("name", "cause"), [("a.zarr/b.zarr", "inside the input"), ("mine.zarr", "no Zarr data")]
)
def test_neither_the_input_nor_a_folder_of_other_things_is_overwritten(store, name, cause):
    store.with_name("mine.zarr").mkdir()
    (store.with_name("mine.zarr") / "thesis.txt").touch()
    before = contents(store.parent)
    with pytest.raises(UnspeckError, match=cause):
        halve(store, store.parent / name, overwrite=True)
    assert contents(store.parent) == before


def test_nothing_is_unpickled(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=FRAMES, zarr_format=2, compressors=numcodecs.Pickle())
    assert json.loads((tmp_path / "a.zarr/.zarray").read_text())["compressor"]["id"] == "pickle"
    with pytest.raises(UnspeckError, match="pickled"):
        io.read(tmp_path / "a.zarr")
