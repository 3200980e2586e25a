"""The story of a script that uses the real torchvision."""

import re
import runpy

import torchvision  # noqa: F401  (its import is no part of the story)

import tracer
from tests.minitorch import image_files
from tests.tracer.support import screen

SCRIPT = """\
from torch import nn
from torchvision import datasets, transforms

transform = transforms.Compose([transforms.ToTensor(), transforms.Normalize((0.1,), (0.3,))])
model = nn.Linear(28, 2)
image, label = datasets.MNIST(folder, transform=transform)[0]
model(image)
"""


def test_transforms_are_told_in_brief_and_at_their_own_line(tmp_path):
    image_files.write(tmp_path / "MNIST" / "raw", image_files.mnist_files(4))
    (tmp_path / "mnist.py").write_text(SCRIPT)
    with tracer.record("torch") as recording:
        runpy.run_path(str(tmp_path / "mnist.py"), {"folder": tmp_path})
    text = screen(recording.trace)
    assert text.index("model: Linear.__init__") < text.index("_parameters {}")
    assert re.search(r"img = self\.transform\(img\) +datasets/mnist\.py:\d+", text)
    assert re.search(r"└ Normalize: Normalize\.forward +\[1,28,28\]\n\n", text)
    assert re.search(r"__call__ is _wrapped_call_impl .* Linear\.forward", text)
