from tracer.classroom import expect_prediction


def test_children(student, starter):
    expect_prediction(student, "CHILDREN", list(dict(starter.Net().named_children())))


def test_modules(student, starter):
    expect_prediction(student, "MODULES", list(dict(starter.Net().named_modules())))


def test_parameters(student, starter):
    expect_prediction(student, "PARAMETERS", list(dict(starter.Net().named_parameters())))
