"""save and load, checked against files that PyTorch wrote and against damaged ones."""

import argparse
import collections
import copy
import gzip
import io
import os
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minitorch as torch
from minitorch import nn
from minitorch.serialization import _pickling, _storage, _tensors
from tests.fixtures.checkpoints import FOLDER, contents, describe, model

ZIP = (FOLDER / "pytorch_zip.pt").read_bytes()
LEGACY = (FOLDER / "pytorch_legacy.pt").read_bytes()
GPU_FILES = [FOLDER / "pytorch_gpu_bfloat16_zip.pt", FOLDER / "pytorch_gpu_bfloat16_legacy.pt"]
CLEAR_ERRORS = (RuntimeError, pickle.UnpicklingError)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


def saved(value, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    return file.getvalue()


def loaded(data, **options):
    return torch.load(io.BytesIO(data), **options)


def records(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(f"any name/{name}", content)
    return file.getvalue()


@pytest.fixture
def two_devices():
    torch.simulate_devices(2)
    yield
    torch.simulate_devices(0)


@pytest.mark.parametrize("source", ["pytorch_zip.pt", "pytorch_legacy.pt", "minitorch.pt", "zip", "legacy"])
def test_a_checkpoint_comes_back_whole_and_views_still_share(source):
    if source.endswith(".pt"):
        checkpoint = torch.load(FOLDER / source)
    else:
        checkpoint = loaded(saved(contents(torch), _use_new_zipfile_serialization=source == "zip"))
    assert describe(checkpoint) == describe(contents(torch))
    assert checkpoint["model"]._metadata["1"] == {"version": 2}
    checkpoint["base"][7] = -1
    assert checkpoint["transposed"][3, 1] == checkpoint["slice"][1] == checkpoint["expanded"][1, 2] == -1


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_every_protocol_round_trips(protocol):
    assert describe(loaded(saved(contents(torch), pickle_protocol=protocol))) == describe(contents(torch))


def test_files_use_pytorchs_names_and_hold_shared_memory_once():
    base = torch.zeros(1000)
    assert sum(name.startswith("data/") for name in records(saved([base, base[1:], base.detach()]))) == 1
    assert b"minitorch" not in saved([contents(torch), model(torch)])


def test_a_tensor_on_part_of_a_numpy_array_saves_only_that_part():
    assert len(records(saved(torch.from_numpy(np.arange(1000, dtype="i8")[10:12])))["data/0"]) == 16


def test_a_whole_module_needs_trust():
    path = FOLDER / "pytorch_module.pt"
    with pytest.raises(pickle.UnpicklingError, match=r"torch\.nn\.modules\.container\.Sequential"):
        torch.load(path)
    with torch.serialization.safe_globals([nn.Sequential, nn.Linear, nn.BatchNorm1d, nn.ReLU]):
        allowed = torch.load(path)
    assert torch.serialization.get_safe_globals() == []
    for net in (allowed, torch.load(path, weights_only=False)):
        assert repr(net) == repr(model(torch))
        assert net(torch.ones(2, 2)).tolist() == model(torch)(torch.ones(2, 2)).tolist()


def test_add_safe_globals_lasts_and_can_rename():
    data = saved(argparse.Namespace(lr=1))

    class Settings:
        pass

    try:
        torch.serialization.add_safe_globals([(Settings, "argparse.Namespace")])
        assert type(loaded(data)) is Settings
        assert loaded(data).lr == 1
    finally:
        torch.serialization.clear_safe_globals()
    with pytest.raises(pickle.UnpicklingError):
        loaded(data)


@pytest.mark.parametrize("as_zip", [True, False])
def test_the_default_runs_no_code_from_the_file(tmp_path, as_zip):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    data = saved({"weights": torch.ones(1), "extra": MakesAFolder()}, _use_new_zipfile_serialization=as_zip)
    with pytest.raises(pickle.UnpicklingError, match="mkdir.*weights_only=False"):
        loaded(data)
    assert not (tmp_path / "made").exists()
    loaded(data, weights_only=False)
    assert (tmp_path / "made").exists()


@pytest.mark.parametrize("value", [np.ones(2), collections.defaultdict(list), torch.save])
def test_other_objects_are_refused_by_default(value):
    with pytest.raises(pickle.UnpicklingError):
        loaded(saved(value))


@pytest.mark.parametrize("name", [b"torch\nTensor", b"torch\nfloat32", b"torch._utils\n_rebuild_parameter"])
def test_a_file_cannot_set_attributes_on_the_library(name):
    set_marker = b"\x80\x02c" + name + b"\nN}X\x06\x00\x00\x00markerK\x01s\x86b."
    with pytest.raises(pickle.UnpicklingError):
        loaded(zipped({"data.pkl": set_marker}))
    assert not any(
        hasattr(each, "marker") for each in (torch.Tensor, torch.float32, _tensors.rebuild_parameter)
    )


@pytest.mark.parametrize("path", GPU_FILES, ids=["zip", "legacy"])
class TestGpuFiles:
    def test_without_a_device_the_error_says_what_to_write(self, path):
        for map_location in (None, "cuda", {"cuda:0": "cpu"}, lambda storage, location: None):
            with pytest.raises(RuntimeError, match='map_location="cpu"'):
                torch.load(path, map_location)

    def test_every_form_of_map_location_and_bfloat16_is_widened(self, path):
        for map_location in ("cpu", torch.device("cpu"), {"cuda:1": "cpu"}, lambda storage, _: storage):
            checkpoint = torch.load(path, map_location)
            weights = checkpoint["weights"]
            assert (weights.dtype, str(weights.device)) == (torch.float32, "cpu")
            assert weights.tolist() == [1.5, -226 * 2.0**120, 0.0078125]
            assert np.shares_memory(weights.numpy(), checkpoint["tail"].numpy())

    def test_simulated_devices(self, path, two_devices):
        assert str(torch.load(path)["tail"].device) == "cuda:1"
        moved = torch.load(path, lambda storage, location: storage.cuda(0))
        assert str(loaded(saved(moved))["tail"].device) == "cuda:0"

    def test_an_error_in_map_location_is_not_blamed_on_the_file(self, path):
        with pytest.raises(KeyError):
            torch.load(path, lambda storage, location: {}[location])


def test_big_endian_files():
    files = records(saved(torch.tensor([1.0, 2.0])))
    files |= {"byteorder": b"big", "data/0": np.array([3, 4], ">f4").tobytes()}
    assert loaded(zipped(files)).tolist() == [3, 4]


def test_streams(tmp_path):
    with gzip.open(tmp_path / "a.pt.gz", "wb") as file:
        torch.save(torch.ones(2), file)
    with gzip.open(tmp_path / "a.pt.gz") as file:
        assert torch.load(file).tolist() == [1, 1]
    file = io.BytesIO()
    for value in (1, 2):
        torch.save(torch.tensor(value), file, _use_new_zipfile_serialization=False)
    file.seek(0)
    assert [torch.load(file).item(), torch.load(file).item()] == [1, 2]
    with pytest.raises(EOFError, match="seek"):
        torch.load(file)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"<!DOCTYPE html><html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (pickle.dumps({"a": 1}), "ordinary pickle"),
        (b"epoch,loss\n", "starts with"),
        (zipped({"notes.txt": b""}), "no data.pkl"),
        (zipped({"data.pkl": b"", "constants.pkl": b""}), "TorchScript.*--backend torch"),
        ((FOLDER / "pytorch_sparse.pt").read_bytes(), "sparse.*--backend torch"),
    ],
    ids=["html", "lfs", "pickle", "text", "zip", "torchscript", "sparse"],
)
def test_foreign_files_are_named(data, words):
    with pytest.raises(RuntimeError, match=words):
        loaded(data)


@given(st.sampled_from([ZIP, LEGACY]), st.data())
def test_a_truncated_file_is_refused(whole, data):
    with pytest.raises(CLEAR_ERRORS):
        loaded(whole[: data.draw(st.integers(1, len(whole) - 1))])


def damage(data, whole):
    damaged = bytearray(whole)
    for _ in range(data.draw(st.integers(1, 3))):
        damaged[data.draw(st.integers(0, len(whole) - 1))] = data.draw(st.integers(0, 255))
    return bytes(damaged)


@settings(max_examples=settings.default.max_examples * 4)
@given(st.data())
def test_a_damaged_zip_is_refused_or_still_right(data):
    try:
        checkpoint = loaded(damage(data, ZIP))
    except CLEAR_ERRORS:
        return
    assert describe(checkpoint) == describe(loaded(ZIP))


@settings(max_examples=settings.default.max_examples * 4)
@given(st.booleans(), st.data())
def test_damage_that_no_checksum_catches_never_gives_an_obscure_error(legacy, data):
    files = records(ZIP)
    damaged = (
        damage(data, LEGACY) if legacy else zipped(files | {"data.pkl": damage(data, files["data.pkl"])})
    )
    try:
        loaded(damaged)
    except Exception as error:
        assert isinstance(error, CLEAR_ERRORS)


@settings(max_examples=settings.default.max_examples * 4)
@given(
    st.integers(-2, 7),
    st.lists(st.tuples(st.integers(-1, 4), st.integers(-2, 4) | st.just(2**62)), max_size=3),
)
def test_a_tensor_never_reaches_outside_its_storage(offset, dims):
    size, stride = tuple(length for length, _ in dims), tuple(step for _, step in dims)
    storage = _pickling.SavedStorage("0", _storage.TYPED[np.dtype("i8")], "cpu", np.arange(6, dtype="i8"))
    files = records(
        saved(_tensors._Call(_tensors.rebuild_tensor, (storage, offset, size, stride, False, {})))
    )
    data = zipped(files | {"data/0": np.arange(6, dtype="<i8").tobytes()})

    valid = min((offset, *size, *stride)) >= 0
    places = [offset + sum(map(int.__mul__, at, stride)) for at in np.ndindex(size)] if valid else []
    if valid and all(place < 6 for place in places):
        assert loaded(data).flatten().tolist() == places
    else:
        with pytest.raises(RuntimeError, match="damaged.*(impossible|outside its storage)"):
            loaded(data)


def test_a_storage_of_the_wrong_length_or_none():
    files = records(saved(torch.ones(4)))
    with pytest.raises(RuntimeError, match="should have 16 bytes, but has 8"):
        loaded(zipped(files | {"data/0": bytes(8)}))
    del files["data/0"]
    with pytest.raises(RuntimeError, match="data/0 is missing"):
        loaded(zipped(files))


def test_a_failed_save_leaves_the_previous_file(tmp_path, monkeypatch):
    path = tmp_path / "best.pt"
    torch.save(torch.ones(2), path)
    with pytest.raises((AttributeError, pickle.PicklingError)):
        torch.save([torch.zeros(2), lambda: None], path)

    def disk_full(*args):
        raise OSError("no space left")

    monkeypatch.setattr(zipfile.ZipFile, "writestr", disk_full)
    with pytest.raises(OSError, match="no space"):
        torch.save(torch.zeros(2), path)
    assert torch.load(path).tolist() == [1, 1]
    assert os.listdir(tmp_path) == ["best.pt"]


@posix_only
def test_saving_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real.pt", tmp_path / "latest.pt"
    real.touch(0o600)
    link.symlink_to(real)
    torch.save(7, str(link))
    assert link.is_symlink()
    assert (torch.load(real), real.stat().st_mode & 0o777) == (7, 0o600)


def test_bad_targets(tmp_path):
    with pytest.raises(RuntimeError, match="there is no folder"):
        torch.save(1, tmp_path / "absent" / "a.pt")
    with pytest.raises(RuntimeError, match="names a folder"):
        torch.save(1, tmp_path)
    with pytest.raises(AttributeError, match="f is a dict"):
        torch.save("a.pt", {})
    with pytest.raises(FileNotFoundError):
        torch.load(tmp_path / "absent.pt")


@pytest.mark.parametrize("protocol", [2, 5])
def test_plain_pickle(protocol):
    values = contents(torch)
    del values["slice"], values["expanded"]  # these come back dense
    again = pickle.loads(pickle.dumps(values, protocol))
    assert describe(again) == describe(values)
    again["base"].add_(1)
    assert values["base"][0] == 0


def test_a_shallow_copy_shares_memory():
    original = torch.zeros(2)
    copy.copy(original).add_(1)
    assert original.tolist() == [1, 1]


@pytest.mark.parametrize("weights_only", [True, False])
def test_tuples_may_nest_only_so_deep(weights_only):
    def checkpoint(depth):
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("a/data.pkl", b"\x80\x02})" + b"\x85" * (depth - 1) + b"Ns.")  # as a dict's key
        return io.BytesIO(file.getvalue())

    assert len(torch.load(checkpoint(1000), weights_only=weights_only)) == 1
    with pytest.raises(pickle.UnpicklingError, match="more than 1,000 deep"):
        torch.load(checkpoint(300_000), weights_only=weights_only)


def test_a_name_that_can_only_be_imported_is_refused_in_a_checkpoint():
    data = zipped({"data.pkl": b"\x80\x02ctorch.distributed\nReduceOp\n."})
    with pytest.raises(NotImplementedError, match="torch.distributed.ReduceOp, which this checkpoint holds"):
        torch.load(io.BytesIO(data), weights_only=False)
