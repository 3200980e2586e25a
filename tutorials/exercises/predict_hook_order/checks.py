from pathlib import Path

from tracer.classroom import expect_prediction

KINDS = {
    "log.append": "forward itself",
    "prepend": "a hook with prepend=True",
    "module_forward_pre_hook": "a global pre-hook",
    "module_forward_hook": "a global forward hook",
    "= layer.": "a hook whose handle is used",
    "forward_pre_hook": "the layer's pre-hook",
    "forward_hook": "the layer's forward hook",
}


def test_log(student, starter):
    lines = Path(starter.__file__).read_text(encoding="utf-8").splitlines()

    def kind_of(word):
        line = next((line for line in lines if f'("{word}")' in line), "")
        return next((kind for sign, kind in KINDS.items() if sign in line), "")

    expect_prediction(student, "LOG", starter.run(), concept=kind_of)
