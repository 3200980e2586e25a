from tracer.classroom import expect_prediction


def expect_keys(student, name, net, keys):
    def kind_of(key):
        if key in net._buffers:
            is_persistent = key not in net._non_persistent_buffers_set
            return f"{name}: " + ("a buffer" if is_persistent else "a buffer with persistent=False")
        if key in dict(net.named_parameters(remove_duplicate=False)):
            return f"{name}: " + ("the weight of a shared layer" if "." in key else "the model's parameter")
        return f"{name}: a key that names no tensor of the model"

    expect_prediction(student, name, keys, concept=kind_of)


def test_keys(student, starter):
    expect_keys(student, "KEYS", starter.Net(), list(starter.Net().state_dict()))


def test_missing(student, starter):
    expect_keys(student, "MISSING", starter.Net(), starter.load().missing_keys)


def test_unexpected(student, starter):
    expect_keys(student, "UNEXPECTED", starter.Net(), starter.load().unexpected_keys)
