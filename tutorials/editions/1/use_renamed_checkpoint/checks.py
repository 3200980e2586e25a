from torch import nn

from tracer.classroom import expect_close, expect_equal, expect_raises


def model(*names):
    return nn.ModuleDict({name: nn.Linear(2, 2) for name in names})


def test_renames(student):
    old = nn.ModuleDict({"fc": nn.Linear(2, 2), "features": model("a", "b")})
    new, checkpoint = nn.ModuleDict({"first": nn.Linear(2, 2), **model("second", "fc")}), old.state_dict()
    student.load_renamed(new, checkpoint, {"features.a": "first", "features.b": "second"})
    expect_close("first.weight", new.first.weight, old.features.a.weight, "It was features.a.weight.")
    expect_close("second.bias", new.second.bias, old.features.b.bias, "It was features.b.bias.")
    expect_close("fc.weight", new.fc.weight, old.fc.weight, "It kept its name, and should be loaded too.")
    expect_equal(
        "The checkpoint's keys afterwards", list(checkpoint), list(old.state_dict()), "Rename a copy."
    )


def test_matches_whole_names_from_the_start(student):
    old, new = model("fc1", "fc10", "aux_fc1"), model("head", "fc10", "aux_fc1")
    student.load_renamed(new, old.state_dict(), {"fc1": "head"})
    expect_close("head.weight", new["head"].weight, old.fc1.weight, "It was fc1.weight.")
    for name in ("fc10", "aux_fc1"):
        expect_close(f"{name}.weight", new[name].weight, old[name].weight, f"{name} is not fc1.")


def test_refuses_what_does_not_fit(student):
    with expect_raises("Loading with a rename left out", RuntimeError, "A strict load reports such keys."):
        student.load_renamed(model("a", "b"), model("x", "y").state_dict(), {"x": "a"})
