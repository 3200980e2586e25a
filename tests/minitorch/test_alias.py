"""`import torch` answered by minitorch, and `python -m minitorch`."""

import importlib
import importlib.util
import subprocess
import sys
import types

import pytest

import minitorch
from minitorch import alias


@pytest.fixture
def without_torch(monkeypatch):
    """Hide a real PyTorch that other tests may have imported."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "torch"]:
        monkeypatch.delitem(sys.modules, name)


@pytest.fixture
def installed(without_torch):
    alias.install()
    yield
    alias.uninstall()


@pytest.mark.parametrize(
    "path",
    ["", ".nn", ".nn.functional", ".nn.init", ".nn.parameter", ".nn.modules.utils", ".autograd", ".cuda"]
    + [".optim.lr_scheduler", ".utils.data", ".backends.cudnn", ".serialization"],
)
def test_the_very_same_modules(installed, path):
    module = importlib.import_module(f"torch{path}")
    assert module is importlib.import_module(f"minitorch{path}")
    assert module.__name__ == module.__spec__.name == f"minitorch{path}"


@pytest.mark.parametrize(
    "statement",
    [
        "from torch.autograd.variable import Variable",
        "from torch.autograd.function import Function",
        "from torch.optim.optimizer import Optimizer",
        "from torch.utils.data.dataset import Dataset",
        "from torch.utils.data.dataloader import DataLoader",
        "from torch.utils.data.sampler import SubsetRandomSampler",
        "from torch.nn.modules.batchnorm import _BatchNorm",
        "from torch.nn.utils.rnn import pack_padded_sequence",
    ],
)
def test_deep_paths_of_course_code(installed, statement):
    names = {}
    exec(statement, names)
    assert names[statement.split()[-1]].__module__.startswith("minitorch")


def test_uninstall_leaves_nothing(without_torch):
    finders = list(sys.meta_path)
    alias.install()
    alias.install()
    assert alias.is_installed()
    importlib.import_module("torch.cuda")
    importlib.import_module("torch.random")
    alias.uninstall()
    assert not alias.is_installed()
    assert sys.meta_path == finders
    assert "torch" not in sys.modules and "torch.cuda" not in sys.modules
    assert not hasattr(minitorch.random, "__path__")


def test_the_real_pytorch_came_first(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", types.ModuleType("torch"))
    with pytest.raises(RuntimeError, match="already imported"):
        alias.install()
    assert not alias.is_installed()


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("import torch.distributed as dist", "torch.distributed"),
        ("from torch import fx", "torch.fx"),
        ("from torch.nn import SyncBatchNorm", "torch.nn.SyncBatchNorm"),
        ("from torch.cuda.nccl import version", "torch.cuda.nccl"),
        ("from torch.autograd import profiler", "torch.autograd.profiler"),
        ("from torch.utils.tensorboard import SummaryWriter", "torch.utils.tensorboard"),
        ("from torchvision import transforms", "torchvision"),
        ("import timm.models", "timm"),
    ],
)
def test_what_is_not_covered_is_named(installed, statement, name):
    with pytest.raises(ImportError, match=f"{name}.*--backend torch"):
        exec(statement, {})


def test_probes_get_an_answer_not_an_error(installed):
    assert importlib.util.find_spec("torch.distributed") is None
    assert importlib.util.find_spec("torchvision") is None
    assert importlib.util.find_spec("torch.nn") is not None


@pytest.mark.parametrize(
    ("requirement", "refused"),
    [("torch>=2", True), ("torch", True), ('torch; extra == "gpu"', False), ("torch-like", False)],
)
def test_an_installed_library_that_requires_pytorch(installed, tmp_path, monkeypatch, requirement, refused):
    info = tmp_path / "some_library-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: some-library\nRequires-Dist: {requirement}\n\nAbout it.")
    (info / "RECORD").write_text("gadgets/__init__.py,,\n")
    (tmp_path / "gadgets").mkdir()
    (tmp_path / "gadgets" / "__init__.py").write_text("ran = True")
    monkeypatch.syspath_prepend(tmp_path)
    if refused:
        with pytest.raises(ImportError, match="gadgets is built on the real PyTorch"):
            importlib.import_module("gadgets")
    else:
        assert importlib.import_module("gadgets").ran
        del sys.modules["gadgets"]


def run(folder, *arguments):
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, timeout=60
    )


def test_a_script_runs_as_under_python(tmp_path):
    (tmp_path / "course").mkdir()
    (tmp_path / "course" / "lightning.py").write_text("mine = True")
    (tmp_path / "course" / "train.py").write_bytes(
        b"# coding: latin-1\nimport sys, pickle, lightning, __main__\nclass Net: pass\n"
        b"print(sys.argv, sys.path[0], __file__, __name__, __spec__, __package__, ascii('\xe9'))\n"
        b"print(lightning.mine, __main__.Net, len(pickle.dumps(Net())), sorted(globals()))\n"
        b"def fail(): raise ValueError('mine')\nfail()\n"
    )
    arguments = ["course/train.py", "--devices", "x", "--", "-h"]
    expected, got = run(tmp_path, *arguments), run(tmp_path, "-m", "minitorch", *arguments)
    assert "ValueError: mine" in expected.stderr
    assert (got.returncode, got.stdout, got.stderr) == (1, expected.stdout, expected.stderr)


def test_devices_a_bom_and_the_exit_status(tmp_path):
    (tmp_path / "a.py").write_bytes(b"\xef\xbb\xbfimport torch\nraise SystemExit(torch.cuda.device_count())")
    assert run(tmp_path, "-m", "minitorch", "--devices", "3", "a.py").returncode == 3


def test_a_syntax_error_shows_no_launcher(tmp_path):
    (tmp_path / "a.py").write_text("def f(:\n")
    result = run(tmp_path, "-m", "minitorch", "a.py")
    assert result.returncode == 1
    assert "SyntaxError" in result.stderr and result.stderr.count("File ") == 1


def test_a_missing_script(tmp_path):
    result = run(tmp_path, "-m", "minitorch", "absent.py")
    assert (result.returncode, result.stdout) == (2, "")
    assert "absent.py" in result.stderr and result.stderr.count("\n") == 1


def test_libraries_that_look_for_torch_keep_working(installed):
    torch = importlib.import_module("torch")
    from scipy.special import softmax
    from sklearn.metrics import accuracy_score

    assert accuracy_score(torch.tensor([0, 1, 1, 1]), torch.tensor([0, 1, 0, 1])) == 0.75
    assert softmax([0.0, 0.0]).tolist() == [0.5, 0.5]
