from tracer.classroom import expect_prediction


def test_keys(student, starter):
    expect_prediction(student, "KEYS", list(starter.Net().state_dict()))


def test_missing(student, starter):
    expect_prediction(student, "MISSING", starter.load().missing_keys)


def test_unexpected(student, starter):
    expect_prediction(student, "UNEXPECTED", starter.load().unexpected_keys)
