from tracer.classroom import expect_prediction


def test_flags(student, starter):
    net = starter.run()
    modules = [net, net.body, net.body[0], net.body[1], net.drop, net.head, net.spare[0]]
    flags = {name: module.training for name, module in zip(starter.TRAINING, modules, strict=True)}
    expect_prediction(student, "TRAINING", flags)
