"""numpy's default integer is 32-bit in a browser. Programs must not notice."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")


@pytest.mark.parametrize(
    ("name", "proof"), [("cnn.py", "accuracy 1.000"), ("integers.py", "4999950000 [2500000000]")]
)
def test_a_program_prints_what_it_prints_on_a_laptop(play, name, proof):
    command = [sys.executable, "-m", "minitorch", PROGRAMS / name]
    on_a_laptop = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    play.run((PROGRAMS / name).read_text(encoding="utf-8"))
    assert play.text("#output").strip() == on_a_laptop.strip()
    assert proof in on_a_laptop and play.text("#status").startswith("Finished")


def test_an_error_inside_numpy_is_marked_on_the_users_line(play):
    play.run({"main.py": "import data", "data.py": "import numpy as np\nnp.array([[1], [1, 2]])"})
    play.tab.get_by_role("tab", name="data.py").click()
    assert play.text(".cm-lintRange-error") == "np.array([[1], [1, 2]])"
    assert "numpy_defaults" not in play.text("#output")


def test_indices_are_int64_though_numpy_is_32_bit(play):
    play.run(
        "import torch\nx, i = torch.rand(2, 3), torch.tensor([1, 0, 1])\n"
        "found = [x.argmax(), x.argmin(1), x.argsort(), x.nonzero(), i.bincount(), x.multinomial(1)]\n"
        "found += [x.max(1)[1], x.median(1)[1], x.sort()[1], x.topk(1)[1], x.kthvalue(1)[1]]\n"
        "found += [*torch.where(x > 0), *i.unique(True, True, True)]\n"
        "found += [torch.nn.functional.max_pool1d(x, 2, return_indices=True)[1]]\n"
        "print({each.dtype for each in found})"
    )
    assert play.text("#output").strip() == "{torch.int64}"
