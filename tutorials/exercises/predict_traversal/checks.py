from tracer.classroom import expect_prediction


def expect_walk(student, name, net, walk):
    everything = dict(net.named_modules(remove_duplicate=False))
    everything |= net.named_parameters(remove_duplicate=False)

    def kind_of(path):
        if path not in everything:
            return f"{walk}: a name that is no module or parameter"
        if sum(other is everything[path] for other in everything.values()) > 1:
            return f"{walk}: one object under two names"
        return f"{walk}: " + ("a nested name" if "." in path else "the model's own" if path else "the model")

    expect_prediction(student, name, list(dict(getattr(net, walk)())), concept=kind_of)


def test_children(student, starter):
    expect_walk(student, "CHILDREN", starter.Net(), "named_children")


def test_modules(student, starter):
    expect_walk(student, "MODULES", starter.Net(), "named_modules")


def test_parameters(student, starter):
    expect_walk(student, "PARAMETERS", starter.Net(), "named_parameters")
