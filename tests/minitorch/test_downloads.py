"""Datasets and weights, fetched from a server that these tests start. Nothing else is ever contacted."""

import hashlib
import http.server
import io
import os
import pickle
import socket
import threading
import zipfile

import numpy as np
import pytest

import minitorch as torch
from minitorch.vision import datasets, models
from minitorch.vision.datasets.utils import extract_archive
from minitorch.vision.models import _weights
from tests.minitorch import image_files
from tests.minitorch.image_files import md5


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        data = self.server.files.get(self.path.rpartition("/")[2])
        if data is None or self.path.startswith("/gone/"):
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return self.wfile.write(data[: len(data) // 2] if self.path.startswith("/cut/") else data)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def no_proxy_and_an_empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))


@pytest.fixture
def server():
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.url = {}, [], f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def offline():
    """The address of a port that is ours, and on which nothing listens."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}/"


ARCHIVES = image_files.gzipped(image_files.mnist_files())


def mnist_at(*mirrors):
    resources = [(name, md5(data)) for name, data in ARCHIVES.items()]
    return type("MNIST", (datasets.MNIST,), {"mirrors": mirrors, "resources": resources})


def cifar_at(url, files, archive=b""):
    checksums = image_files.cifar_checksums(datasets.CIFAR10, files)
    return type("CIFAR10", (datasets.CIFAR10,), {"url": url, "tgz_md5": md5(archive), **checksums})


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def test_mnist_comes_from_the_first_mirror_that_works_and_only_once(server, offline, tmp_path, capsys):
    server.files = ARCHIVES
    mnist = mnist_at(offline, server.url + "gone/", server.url + "cut/", server.url)
    images, labels = image_files.pictures(8, (28, 28), seed=0)
    image, label = mnist(tmp_path, download=True)[3]
    assert np.array_equal(image, images[3]) and label == labels[3]
    assert files_in(tmp_path / "MNIST" / "raw") == sorted([*ARCHIVES, *image_files.mnist_files()])
    printed = capsys.readouterr()
    assert printed.out == "" and "t10k-images-idx3-ubyte.gz" in printed.err and "100%" in printed.err
    server.asked.clear()
    assert len(mnist(tmp_path, train=False, download=True)) == 8 and not server.asked


@pytest.mark.parametrize(
    ("place", "cause"), [("cut/", "ended after"), ("gone/", "404"), ("", "md5 checksum")]
)
def test_a_failed_download_leaves_no_file(server, tmp_path, place, cause):
    server.files = {name: data[::-1] for name, data in ARCHIVES.items()}
    with pytest.raises(RuntimeError, match=cause):
        mnist_at(server.url + place)(tmp_path, download=True)
    assert files_in(tmp_path) == []


def test_an_interrupted_download_leaves_no_file(server, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    server.files = ARCHIVES
    monkeypatch.setattr("minitorch._download._ProgressLine.show", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mnist_at(server.url)(tmp_path, download=True)
    assert files_in(tmp_path) == []


def test_offline_it_says_which_files_to_put_where_and_that_works(offline, tmp_path):
    raw = tmp_path / "MNIST" / "raw"
    with pytest.raises(RuntimeError) as caught:
        mnist_at(offline)(tmp_path, download=True)
    assert all(part in str(caught.value) for part in (str(raw), *(offline + name for name in ARCHIVES)))
    image_files.write(raw, ARCHIVES)
    assert len(mnist_at(offline)(tmp_path, download=True)) == 8


def test_offline_it_asks_only_for_what_is_still_missing_or_damaged(offline, tmp_path):
    damaged, right, *absent = ARCHIVES
    image_files.write(tmp_path / "MNIST" / "raw", {damaged: b"<html>", right: ARCHIVES[right]})
    with pytest.raises(RuntimeError) as caught:
        mnist_at(offline)(tmp_path, download=True)
    asked = str(caught.value).partition("run this again:\n")[2].splitlines()
    assert [line.split()[0] for line in asked] == [damaged, *absent]
    assert ["is damaged" in line for line in asked] == [True, False, False]


def test_missing_and_damaged_files_are_named(tmp_path):
    with pytest.raises(RuntimeError, match="FashionMNIST.raw: train-images-idx3-ubyte, .*download=True"):
        datasets.FashionMNIST(tmp_path)
    with pytest.raises(RuntimeError, match="cifar-100-python: train, test, meta.*download=True"):
        datasets.CIFAR100(tmp_path)
    image_files.write(tmp_path / "MNIST" / "raw", {n: d[:-1] for n, d in image_files.mnist_files().items()})
    with pytest.raises(RuntimeError, match="train-images-idx3-ubyte is cut short"):
        datasets.MNIST(tmp_path)


def test_a_script_may_pick_from_mnists_data_but_not_scale_it(tmp_path):
    image_files.write(tmp_path / "MNIST" / "raw", image_files.mnist_files())
    mnist = datasets.MNIST(tmp_path)
    images = mnist.data
    mnist.data = [images[5], images[2]]
    assert np.array_equal(mnist[1][0], images[2])
    for changed in (images / 255, images.long()):
        mnist.data = changed
        with pytest.raises(TypeError, match="MNIST.data must hold bytes.*ToTensor"):
            mnist[0]


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_cifar_is_unpacked_and_a_damaged_batch_is_renewed(server, tmp_path, protocol):
    files = image_files.cifar_files(datasets.CIFAR10, protocol=protocol)
    server.files["c.tar.gz"] = image_files.tarred({f"cifar-10-batches-py/{n}": d for n, d in files.items()})
    cifar = cifar_at(server.url + "c.tar.gz", files, server.files["c.tar.gz"])
    assert cifar(tmp_path, download=True).data.shape == (20, 32, 32, 3)
    (tmp_path / "cifar-10-batches-py" / "test_batch").write_bytes(b"damaged")
    test = cifar(tmp_path, train=False, download=True)
    assert np.array_equal(test.data.transpose(0, 3, 1, 2), image_files.pictures(4, (3, 32, 32), seed=5)[0])
    assert len(server.asked) == 1


def test_cifar_as_python_2_pickled_it(offline, tmp_path):
    pixels = bytes(range(256)) * 12
    batch = (
        b"\x80\x02}(U\x04datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
        b"(K\x01K\x01M\x00\x0c\x86cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xff"
        b"J\xff\xff\xff\xffK\x00tb\x89T\x00\x0c\x00\x00" + pixels + b"tbU\x06labels]K\x07au."
    )
    files = image_files.cifar_files(datasets.CIFAR10) | {"test_batch": batch}
    image_files.write(tmp_path / "cifar-10-batches-py", files)
    test = cifar_at(offline, files)(tmp_path, train=False)
    assert (test.data.transpose(0, 3, 1, 2).tobytes(), test.targets) == (pixels, [7])


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_data_file_runs_no_code(offline, tmp_path):
    for data, cause in ((MakesFolder(tmp_path / "ran"), "mkdir"), (np.array([None]), "not of plain numbers")):
        files = image_files.cifar_files(datasets.CIFAR10) | {"data_batch_1": pickle.dumps({"data": data})}
        image_files.write(tmp_path / "cifar-10-batches-py", files)
        with pytest.raises(pickle.UnpicklingError, match=f"data_batch_1.*{cause}"):
            cifar_at(offline, files)(tmp_path)
    (tmp_path / "hub" / "checkpoints").mkdir(parents=True)
    torch.save(MakesFolder(tmp_path / "ran"), tmp_path / "hub" / "checkpoints" / "w.pth")
    with pytest.raises(pickle.UnpicklingError, match="weights_only=False"):
        torch.hub.load_state_dict_from_url(offline + "w.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("way", ["dots", "absolute", "neighbour", "link", "old link", "zip"])
def test_an_archive_writes_nothing_outside_its_folder(tmp_path, way):
    folder, archive = tmp_path / "data", tmp_path / ("a.zip" if way == "zip" else "a.tar.gz")
    folder.mkdir()
    names = {"absolute": str(tmp_path / "x"), "neighbour": "../data2/x", "link": "up/x", "old link": "up/x"}
    if way == "old link":
        if os.name == "nt":
            pytest.skip("Windows lets only administrators make links")
        (folder / "up").symlink_to(tmp_path)
    files = {"harmless": b"1", names.get(way, "../x"): b"2"}
    if way == "zip":
        with zipfile.ZipFile(archive, "w") as zipped:
            for name, data in files.items():
                zipped.writestr(name, data)
    else:
        archive.write_bytes(image_files.tarred(files, [("up", "..")] if way == "link" else []))
    with pytest.raises(RuntimeError, match="was not unpacked"):
        extract_archive(archive, folder)
    assert {path.name for path in (*tmp_path.iterdir(), *folder.iterdir())} <= {"data", "up", archive.name}


def test_weights_are_checked_and_cached(server, tmp_path):
    buffer = io.BytesIO()
    torch.save({"w": torch.ones(2)}, buffer)
    name = f"net-{hashlib.sha256(buffer.getvalue()).hexdigest()[:8]}.pth"
    server.files = dict.fromkeys((name, "net-00000000.pth"), buffer.getvalue())
    with pytest.raises(RuntimeError, match="sha256 checksum"):
        torch.hub.load_state_dict_from_url(server.url + "net-00000000.pth", check_hash=True)
    for _ in range(2):
        assert torch.utils.model_zoo.load_url(server.url + name, check_hash=True)["w"].tolist() == [1, 1]
    assert files_in(tmp_path / "hub" / "checkpoints") == [name] and len(server.asked) == 2


def test_a_model_offline_says_where_its_file_belongs(offline, tmp_path, monkeypatch):
    monkeypatch.setattr(_weights, "_HOME", offline)
    with pytest.raises(OSError) as caught:
        models.resnet18(weights="DEFAULT")
    assert str(caught.value).endswith(str(tmp_path / "hub" / "checkpoints" / "resnet18-f37072fd.pth"))


def test_damaged_weights_in_the_cache_are_named(offline, tmp_path, monkeypatch):
    monkeypatch.setattr(_weights, "_HOME", offline)
    cache = tmp_path / "hub" / "checkpoints"
    image_files.write(cache, {"resnet18-f37072fd.pth": b"<html>no</html>"})
    with pytest.raises(RuntimeError, match="web page") as caught:
        models.resnet18(weights="DEFAULT")
    assert str(cache / "resnet18-f37072fd.pth") in caught.value.__notes__[0]
