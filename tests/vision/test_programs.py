"""Whole scripts print PyTorch's losses, on minitorch and under the tracer."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.minitorch import image_files

PROGRAMS = Path(__file__).parent / "programs"


def losses(folder, *arguments):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return [float(number) for number in re.findall(r"(?m)^loss (\S+)$", done.stdout)]


@pytest.mark.parametrize("name", ["classifier.py", "autoencoder.py", "gan.py"])
def test_the_losses(name, tmp_path):
    for dataset in ("MNIST", "FashionMNIST"):
        image_files.write(tmp_path / "data" / dataset / "raw", image_files.mnist_files(64))
    image_files.write_image_folder(tmp_path / "data" / "pets", copies=3)
    script = PROGRAMS / name
    expected, got = losses(tmp_path, script), losses(tmp_path, "-m", "minitorch", script)
    assert len(expected) >= 4 and got == pytest.approx(expected, rel=1e-4)
    assert losses(tmp_path, "-m", "tracer", script, "--backend", "minitorch") == got
