"""Small datasets in the real formats."""

import gzip
import hashlib
import io
import pickle
import struct
import tarfile

import numpy as np
from PIL import Image


def md5(data):
    return hashlib.md5(data).hexdigest()


def pictures(count, shape, seed):
    """Noise with a bright row whose place gives the label away, so that there is something to learn."""
    rng = np.random.default_rng(seed)
    images, labels = rng.integers(0, 128, (count, *shape), np.uint8), rng.integers(0, 10, count, np.uint8)
    images[np.arange(count), ..., 2 * labels + 4, :] = 255
    return images, labels


def idx(array):
    return struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


def mnist_files(count=8):
    files = {}
    for seed, split in enumerate(("train", "t10k")):
        images, labels = pictures(count, (28, 28), seed)
        files |= {f"{split}-images-idx3-ubyte": idx(images), f"{split}-labels-idx1-ubyte": idx(labels)}
    return files


def gzipped(files):
    return {f"{name}.gz": gzip.compress(data) for name, data in files.items()}


def cifar_files(dataset, count=4, protocol=2):
    files = {dataset.meta["filename"]: pickle.dumps({dataset.meta["key"]: list("abcdefghij")}, protocol)}
    for seed, (name, _) in enumerate(dataset.train_list + dataset.test_list):
        images, labels = pictures(count, (3, 32, 32), seed)
        key = dataset.meta["key"].replace("_names", "s")
        files[name] = pickle.dumps({"data": images.reshape(count, -1), key: labels.tolist()}, protocol)
    return files


def cifar_checksums(dataset, files):
    """The class attributes with which a CIFAR class accepts these files."""
    return {
        "train_list": [[name, md5(files[name])] for name, _ in dataset.train_list],
        "test_list": [[name, md5(files[name])] for name, _ in dataset.test_list],
        "meta": dataset.meta | {"md5": md5(files[dataset.meta["filename"]])},
    }


def tarred(files, links=()):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, target in links:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            tar.addfile(link)
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)


def write_image_folder(root, copies=1):
    names = ["dog/b.png", "dog/a.JPG", "dog/old/c.bmp", "cat/10.png", "cat/9.webp", "Eel/grey.png"]
    for seed, name in enumerate(names * copies):
        path = (root / name).with_stem(f"{(root / name).stem}{seed // len(names)}")
        path.parent.mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(pictures(1, (3, 30 + seed, 40), seed)[0][0].transpose(1, 2, 0))
        image.convert("L" if "grey" in name else "RGB").save(path)
    (root / "cat" / "notes.txt").write_text("no image")
