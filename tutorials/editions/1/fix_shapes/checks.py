import torch
import torch.nn.functional as F

from tracer.classroom import expect_close, expect_equal


def test_classifies_small_images(student):
    net, x = student.LeNet(), torch.randn(2, 1, 28, 28)
    output = net(x)
    expect_equal("The output's shape for 2 images", list(output.shape), [2, 10], "Each image gets one row.")
    for conv in (net.conv1, net.conv2):
        x = F.max_pool2d(F.relu(F.conv2d(x, conv.weight, conv.bias)), 2)
    why = "Fit fc1 to the features that reach it. Leave the convolutions, the pooling and the images alone."
    expect_equal("fc1.in_features", net.fc1.in_features, x[0].numel(), why)
    expect_close("net(x)", output, net.fc2(F.relu(net.fc1(x.flatten(1)))), why)
