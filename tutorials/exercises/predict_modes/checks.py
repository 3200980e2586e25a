from pathlib import Path

from tracer.classroom import expect_prediction


def test_flags(student, starter):
    net, source = starter.run(), Path(starter.__file__).read_text(encoding="utf-8")
    modules = {path: eval(path, {path.partition(".")[0]: net}) for path in starter.TRAINING}

    def kind_of(path):
        if modules[path] is net:
            return "the mode of the model itself"
        if modules[path] not in net.modules():
            return "the mode of a layer in a plain list"
        if f"{path} = " in source:
            return "the mode of a layer that was replaced"
        if f"{path}.train(" in source or f"{path}.eval(" in source:
            return "the mode of a module that was switched by itself"
        return "the mode of a layer whose parent was switched"

    flags = {path: module.training for path, module in modules.items()}
    expect_prediction(student, "TRAINING", flags, concept=kind_of)
