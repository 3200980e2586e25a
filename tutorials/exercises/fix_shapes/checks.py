import torch
import torch.nn.functional as F

from tracer.classroom import expect_close, expect_equal, say


def test_classifies_small_images(student):
    net, x = student.LeNet(), torch.randn(2, 1, 28, 28)
    output = net(x)
    expect_equal(
        say("The output's shape for 2 images", "输入 2 张图像时输出的形状"),
        list(output.shape),
        [2, 10],
        say("Each image gets one row.", "每张图像对应一行。"),
    )
    for conv in (net.conv1, net.conv2):
        x = F.max_pool2d(F.relu(F.conv2d(x, conv.weight, conv.bias)), 2)
    why = say(
        "Fit fc1 to the features that reach it. Leave the convolutions, the pooling and the images alone.",
        "让 fc1 适应到达它的特征。不要改动卷积、池化和图像。",
    )
    filters = [list(conv.weight.shape) for conv in (net.conv1, net.conv2)]
    expect_equal(
        say("The shapes of the convolutions' weights", "两个卷积的权重形状"),
        filters,
        [[6, 1, 5, 5], [16, 6, 5, 5]],
        why,
    )
    expect_equal("fc1.in_features", net.fc1.in_features, x[0].numel(), why)
    expect_close("net(x)", output, net.fc2(F.relu(net.fc1(x.flatten(1)))), why)
