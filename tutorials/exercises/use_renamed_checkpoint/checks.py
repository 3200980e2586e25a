from torch import nn

from tracer.classroom import expect_close, expect_equal, expect_raises, say


def model(*names):
    return nn.ModuleDict({name: nn.Linear(2, 2) for name in names})


def test_renames(student):
    old = nn.ModuleDict({"fc": nn.Linear(2, 2), "features": model("a", "b")})
    new, checkpoint = nn.ModuleDict({"first": nn.Linear(2, 2), **model("second", "fc")}), old.state_dict()
    student.load_renamed(new, checkpoint, {"features.a": "first", "features.b": "second"})
    expect_close(
        "first.weight",
        new.first.weight,
        old.features.a.weight,
        say("It was features.a.weight.", "它原来是 features.a.weight。"),
    )
    expect_close(
        "second.bias",
        new.second.bias,
        old.features.b.bias,
        say("It was features.b.bias.", "它原来是 features.b.bias。"),
    )
    expect_close(
        "fc.weight",
        new.fc.weight,
        old.fc.weight,
        say("It kept its name, and should be loaded too.", "它没有改名，同样要加载。"),
    )
    expect_equal(
        say("The checkpoint's keys afterwards", "事后检查点的键"),
        list(checkpoint),
        list(old.state_dict()),
        say("Rename a copy.", "请在副本上改名。"),
    )


def test_matches_whole_names_from_the_start(student):
    old, new = model("fc1", "fc10", "aux_fc1"), model("head", "fc10", "aux_fc1")
    student.load_renamed(new, old.state_dict(), {"fc1": "head"})
    expect_close(
        "head.weight", new["head"].weight, old.fc1.weight, say("It was fc1.weight.", "它原来是 fc1.weight。")
    )
    for name in ("fc10", "aux_fc1"):
        expect_close(
            f"{name}.weight",
            new[name].weight,
            old[name].weight,
            say(f"{name} is not fc1.", f"{name} 不是 fc1。"),
        )


def test_renames_each_key_once(student):
    old, new = model("a", "b"), model("a", "b")
    student.load_renamed(new, old.state_dict(), {"a": "b", "b": "a"})
    why = say("A key that has been renamed must not be renamed again.", "已经改过名的键，不能再改一次。")
    expect_close(
        say("b.weight after a and b changed places", "a 与 b 互换之后的 b.weight"),
        new.b.weight,
        old.a.weight,
        why,
    )
    old, new = nn.ModuleDict({"fc": model("fc")}), nn.ModuleDict({"head": model("fc")})
    student.load_renamed(new, old.state_dict(), {"fc": "head"})
    why = say(
        "It was fc.fc.weight. A module takes its children along, and they keep their names.",
        "它原来是 fc.fc.weight。子模块跟着父模块一起搬走，自己的名字不变。",
    )
    expect_close("head.fc.weight", new["head"].fc.weight, old.fc.fc.weight, why)


def test_refuses_what_does_not_fit(student):
    with expect_raises(
        say("Loading with a rename left out", "漏掉一处改名时的加载"),
        RuntimeError,
        say("A strict load reports such keys.", "严格加载会报告这样的键。"),
    ):
        student.load_renamed(model("a", "b"), model("x", "y").state_dict(), {"x": "a"})
    with expect_raises(
        say("Loading with keys left over", "有多余的键时的加载"),
        RuntimeError,
        say("A strict load reports such keys.", "严格加载会报告这样的键。"),
    ):
        student.load_renamed(model("a"), model("x", "y").state_dict(), {"x": "a"})
