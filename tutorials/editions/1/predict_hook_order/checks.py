from tracer.classroom import expect_prediction


def test_log(student, starter):
    expect_prediction(student, "LOG", starter.run())
