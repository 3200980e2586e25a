import torch

from tracer.classroom import expect, expect_close, expect_equal, say


def test_is_a_buffer(student):
    layer = student.Center(3)
    expect_equal(
        say("The names in _buffers", "_buffers 里的名字"),
        list(layer._buffers),
        ["running_mean"],
        say("It is kept, but not learned.", "它要保留，但不参与学习。"),
    )
    expect_equal(
        say("The keys of state_dict()", "state_dict() 的键"), list(layer.state_dict()), ["running_mean"]
    )
    expect_close(say("The first running_mean", "running_mean 的初始值"), layer.running_mean, torch.zeros(3))


def test_training(student):
    layer, a, b = student.Center(3), torch.randn(4, 3), torch.randn(4, 3, requires_grad=True)
    expect_close(
        say("The output in training mode", "训练模式下的输出"),
        layer(a),
        a - a.mean(0),
        say("Subtract each feature's batch mean.", "每个特征要减去它在这一批里的均值。"),
    )
    layer(b)
    expect_close(
        say("running_mean after two batches", "两批之后的 running_mean"),
        layer.running_mean,
        0.09 * a.mean(0) + 0.1 * b.mean(0),
    )
    expect(
        not layer.running_mean.requires_grad,
        say(
            "running_mean has joined the graph, and would keep every batch's graph alive. "
            "Detach only the value that goes into it.",
            "running_mean 进入了计算图，每一批的图都将无法释放。只对写入它的值做 detach。",
        ),
    )


def test_gradient(student):
    x, weights = torch.randn(4, 3, requires_grad=True), torch.randn(4, 3)
    output = student.Center(3)(x)
    why = say(
        "Every row changes the mean, so the mean that is subtracted must stay in the graph.",
        "每一行都会影响均值，所以被减去的均值必须留在计算图里。",
    )
    expect(output.requires_grad, why)
    (output * weights).sum().backward()
    expect_close(
        say("x.grad in training mode", "训练模式下的 x.grad"), x.grad, weights - weights.mean(0), why
    )


def test_evaluation(student):
    layer, a, b = student.Center(5), torch.randn(4, 5), torch.randn(4, 5)
    layer(a)
    expect_close(
        say("The output in eval mode", "评估模式下的输出"),
        layer.eval()(b),
        b - 0.1 * a.mean(0),
        say("Subtract running_mean.", "应当减去 running_mean。"),
    )
    expect_close(
        say("running_mean after that", "此后的 running_mean"),
        layer.running_mean,
        0.1 * a.mean(0),
        say("Only training changes it.", "只有训练才会改变它。"),
    )
