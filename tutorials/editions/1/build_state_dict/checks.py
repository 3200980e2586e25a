import torch
from torch import nn

from tracer.classroom import expect, expect_close, expect_equal, expect_raises

KEYS = ["weight", "mean", "body.weight", "body.mean", "body.fc.weight", "body.fc.mean"]


def tree(student):
    """The root of three nested modules, and their tensors by key."""
    modules, tensors = [student.Module() for _ in range(3)], []
    for module in modules:
        module._buffers["mean"] = torch.randn(2)
        module._parameters["weight"] = nn.Parameter(torch.randn(2))
        tensors += [module._parameters["weight"], module._buffers["mean"]]
    modules[0]._modules["body"], modules[1]._modules["fc"] = modules[1:]
    return modules[0], dict(zip(KEYS, tensors, strict=True))


def test_saves(student):
    net, tensors = tree(student)
    state = net.state_dict()
    expect_equal("The keys", list(state), KEYS, "Parameters, buffers, then each child with a longer prefix.")
    for key in KEYS:
        expect_close(key, state[key], tensors[key])
        expect(not state[key].requires_grad, f"{key} is still in the graph. Save it detached.")


def test_loads_in_place(student):
    net, tensors = tree(student)
    state = {key: torch.randn(2) for key in KEYS}
    net.load_state_dict(state)
    why = "Copy into the tensors that the model already has: an optimizer holds on to those."
    for key in KEYS:
        expect_close(f"The model's own {key} after loading", tensors[key], state[key], why)
    expect(tensors["weight"].requires_grad, "A parameter should still require a gradient after loading.")


def test_reports_what_does_not_fit(student):
    net, tensors = tree(student)
    whole = {key: torch.randn(2) for key in KEYS}
    partial, extra = {key: whole[key] for key in KEYS[1:]}, {"body.gain": torch.ones(2)}
    result = net.load_state_dict(partial | extra, strict=False)
    expect_equal(
        "The result with strict=False", result, (["weight"], ["body.gain"]), "It is (missing, unexpected)."
    )
    expect_close("mean after that", tensors["mean"], whole["mean"], "What does match is still loaded.")
    with expect_raises("A strict load with a missing key", RuntimeError):
        net.load_state_dict(partial)
    with expect_raises("A strict load with an unexpected key", RuntimeError):
        net.load_state_dict(whole | extra)
    with expect_raises("Loading shape [1] into shape [2]", RuntimeError, "copy_ alone would broadcast it."):
        net.load_state_dict(whole | {"mean": torch.ones(1)})
