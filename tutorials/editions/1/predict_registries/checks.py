from tracer.classroom import expect_prediction


def test_registries(student, starter):
    net = starter.Net()
    places = ("_parameters", "_buffers", "_modules", "__dict__")
    found = {name: place for name in starter.REGISTRY for place in places if name in getattr(net, place)}
    expect_prediction(student, "REGISTRY", found)
