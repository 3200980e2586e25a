"""The models have torchvision's layers, keys, seeded weights and outputs, and load its weight files."""

import pytest
import torch
import torchvision

import minitorch
from minitorch.vision import models
from tests.vision.both import assert_same, on_both

NAMES = [name for name in models.__all__ if name.islower() and callable(getattr(models, name))]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """A file that is not in it fails the test: nothing is downloaded."""
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    for hub in (torch.hub, minitorch.hub):
        monkeypatch.setattr(
            hub, "download_url_to_file", lambda url, *_, **__: pytest.fail(f"asked for {url}")
        )
    (tmp_path / "hub" / "checkpoints").mkdir(parents=True)
    return tmp_path / "hub" / "checkpoints"


@pytest.mark.parametrize("name", NAMES)
def test_layers_and_keys(name, monkeypatch):
    for init in (torch.nn.init, minitorch.nn.init):
        for fill in ("kaiming_uniform_", "kaiming_normal_", "normal_"):  # drawing is what takes the time
            monkeypatch.setattr(init, fill, lambda *_, **__: None)
    # PyTorch 2.13 prints BatchNorm's `bias`, and the one that comes with torchvision may be older.
    facts = "repr(m).replace('bias=True, track', 'track'), "
    facts += "[(key, list(value.shape)) for key, value in m.state_dict().items()]"
    assert_same(*on_both(f"(lambda m: ({facts}))(tv.models.{name}(num_classes=7))"))


@pytest.mark.parametrize("name", NAMES)
def test_the_choice_of_weights(name):
    family = torchvision.models.get_model_weights(name).__name__
    facts = "name, repr(w), w.url, repr(w.transforms()), w.transforms()(rgb)"
    assert_same(*on_both(f"[({facts}) for name, w in sorted(tv.models.{family}.__members__.items())]"))


@pytest.mark.parametrize(
    "model",
    [
        "resnet18(num_classes=5)",
        "ResNet(tv.models.resnet.Bottleneck, [1, 2, 1, 1], 5, True, 2, 8, [False, True, False])",
        "ResNet(tv.models.resnet.Bottleneck, [1] * 4, 5, norm_layer=lambda n: torch.nn.GroupNorm(2, n))",
        "alexnet(num_classes=5)",
        "vgg11_bn(num_classes=5)",
    ],
)
def test_seeded_weights_and_a_training_pass(model):
    def facts(model, images):
        return [value.flatten()[-99:] for value in model.state_dict().values()], model(images)

    expected, got = on_both(f"facts(tv.models.{model}, torch.rand(3, 3, 64, 64))", facts=facts)
    assert_same(expected, got, tolerance=1e-4)


@pytest.mark.parametrize(
    "choice",
    ["weights='DEFAULT'", "weights=tv.models.ResNet18_Weights.IMAGENET1K_V1", "pretrained=True", "True"],
)
def test_torchvisions_file_in_its_cache_is_used(cache, choice):
    state = torchvision.models.resnet18().state_dict()
    # The published files are older than `num_batches_tracked`.
    torch.save({k: v for k, v in state.items() if "tracked" not in k}, cache / "resnet18-f37072fd.pth")
    expected, got = on_both(f"tv.models.resnet18({choice}).eval()(batch)")
    assert_same(expected, got, tolerance=1e-4)


@pytest.mark.parametrize("package", [torchvision.models, models])
def test_weights_that_do_not_fit(package):
    with pytest.raises(ValueError):
        package.resnet18(weights="DEFAULT", num_classes=10)
    with pytest.raises(TypeError):
        package.resnet18(weights=package.ResNet34_Weights.DEFAULT)
    with pytest.raises(KeyError):
        package.resnet18(weights="IMAGENET1K_V2")
