"""Both libraries read the same folders, and give the same samples."""

import pytest
import torch
import torchvision

from minitorch import vision
from tests.minitorch import image_files
from tests.vision.both import assert_same, on_both

OPTIONS = "transform=T.Compose([T.RandomCrop(20), T.ToTensor()]), target_transform=abs"


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name in ("MNIST", "FashionMNIST"):
        image_files.write(tmp_path / name / "raw", image_files.mnist_files())
    for name in ("CIFAR10", "CIFAR100"):
        real, ours = getattr(torchvision.datasets, name), getattr(vision.datasets, name)
        files = image_files.cifar_files(real)
        image_files.write(tmp_path / real.base_folder, files)
        for attribute, value in image_files.cifar_checksums(real, files).items():
            monkeypatch.setattr(real, attribute, value)
            monkeypatch.setattr(ours, attribute, value)
    image_files.write_image_folder(tmp_path / "pets")
    return tmp_path


@pytest.mark.parametrize(
    ("dataset", "attributes"),
    [
        ("MNIST(root)", "data targets classes class_to_idx train_data test_labels raw_folder"),
        (f"FashionMNIST(str(root), False, {OPTIONS})", "data targets classes root"),
        ("CIFAR10(root)", "data targets classes class_to_idx"),
        (f"CIFAR100(root, False, {OPTIONS})", "data targets classes"),
        (f"ImageFolder(root / 'pets', {OPTIONS})", "samples imgs targets classes class_to_idx extensions"),
        ("ImageFolder(root / 'pets', is_valid_file=lambda path: 'dog' in path, allow_empty=True)", "samples"),
        ("DatasetFolder(root / 'pets', str, '.png')", "samples"),
        (f"FakeData(5, (3, 24, 24), 7, {OPTIONS}, random_offset=3)", "size"),
        ("FakeData(3, (1, 3, 3))", "size"),
    ],
)
def test_samples_attributes_and_printing(root, dataset, attributes):
    facts = f"repr(d), list(d), d[-1], d[torch.tensor(1)], [getattr(d, n) for n in {attributes.split()}]"
    assert_same(*on_both(f"(lambda d: ({facts}))(tv.datasets.{dataset})", root=root))


@pytest.mark.parametrize("name", ["MNIST", "FashionMNIST", "CIFAR10", "CIFAR100"])
def test_addresses_and_checksums(name):
    names = ["mirrors", "resources", "url", "filename", "tgz_md5", "train_list", "test_list", "meta"]
    assert_same(*on_both(f"[getattr(tv.datasets.{name}, name, None) for name in {names}]"))


def test_mnist_as_older_torchvision_left_it(tmp_path):
    (tmp_path / "MNIST" / "processed").mkdir(parents=True)
    for seed, name in enumerate(("training.pt", "test.pt")):
        tensors = tuple(map(torch.tensor, image_files.pictures(3, (28, 28), seed)))
        torch.save(tensors, tmp_path / "MNIST" / "processed" / name)
    assert_same(*on_both("[list(tv.datasets.MNIST(root, train)) for train in (True, False)]", root=tmp_path))


@pytest.mark.parametrize("package", [torchvision, vision])
def test_folders_without_classes_or_images(package, tmp_path):
    for _ in range(2):
        with pytest.raises(FileNotFoundError):
            package.datasets.ImageFolder(tmp_path)
        (tmp_path / "empty").mkdir(exist_ok=True)
