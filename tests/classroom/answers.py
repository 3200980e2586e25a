"""Other answers than the solutions, each written as (text of the solution, what stands there instead)."""

# Plausible, and wrong.
WRONG = {
    "predict_registries": [
        ('"extras": "__dict__"', '"extras": "_modules"'),
        ('"half_gain": "__dict__"', '"half_gain": "_parameters"'),
    ],
    "fix_missing_init": [
        ("class Net(nn.Module)", "class Net"),
        ("8, 2)\n", "8, 2)\n        super().__init__()\n"),
    ],
    "fix_shapes": [("16 * 4 * 4", "16 * 8 * 8"), ("x.flatten(1)", "x.flatten(1).mean(0)")],
    "predict_build_order": [('["weight", "bias", "weight", "0"', '["weight", "bias", "head", "weight", "0"')],
    "fix_layer_list": [("(nn.Linear(4, 4) for _ in range(depth))", "([nn.Linear(4, 4)] * depth)")],
    "predict_hook_order": [
        ('["e", "b",', '["b", "e",'),
        ('LOG = ["e", "b", "forward", "c", "d", "a", "forward"]', "LOG = run()"),
        # The program is changed to fit the prediction.
        ('    layer.forward(x)\n    return log\n\n\nLOG = ["e", "b", "forward", "c", "d", "a", "forward"]',
         '    return log\n\n\nLOG = ["e", "b", "forward", "c", "d", "a"]'),
    ],
    "fix_direct_forward": [("self.fc(x)", "self.fc.forward(x)")],
    "use_feature_extractor": [
        ("handle.remove()", "pass"),
        ("features[name] = output", "features[name] = args[0]"),
        ("handle.remove()", "[module._forward_hooks.clear() for module in net.modules()]"),
    ],
    "use_gradient_clipping": [
        ("None if grad is None else ", ""),
        ("clamp(-limit, limit)", "clamp(max=limit)"),
        ("return tuple(", "tuple("),
    ],
    "predict_calls": [('"Conv2d", "Conv2d"', '"Conv2d", "ReLU", "Conv2d"')],
    "use_functional_layer": [("keepdim=True)", "keepdim=True).detach()"), ("dim=(1, 2, 3)", "dim=(2, 3)")],
    "predict_traversal": [('["scale", "body.0.weight"', '["scale", "body.0.weight", "again.weight"')],
    "fix_lost_parameter": [
        (" * 0.1)", ")"),
        ("nn.Parameter(torch.zeros(outputs))", "torch.zeros(outputs, requires_grad=True)"),
    ],
    "use_buffer": [
        ("mean.detach()", "mean"),
        ('self.register_buffer("running_mean", torch.zeros(features))',
         "self.running_mean = torch.zeros(features)"),
        ("if not self.training:", "if False:"),
    ],
    "predict_state_keys": [('["scale", "mean",', '["scale", "mean", "cache",')],
    "fix_silent_load": [
        ('removeprefix("module.")', 'replace("module.", "")'),
        ('key.removeprefix("module.")', "key[7:]"),
        ("items()})", "items()}, strict=False)"),
    ],
    "use_renamed_checkpoint": [
        ('startswith(old + ".")', "startswith(old)"),
        ("items()})", "items()}, strict=False)"),
    ],
    "predict_modes": [('"net.head": True', '"net.head": False')],
    "fix_eval_mode": [("net.train(was_training)", "net.train()"), ("with torch.no_grad():", "if True:")],
    "fix_functional_dropout": [("training=self.training", "training=False")],
    "predict_replicas": [("[3, 3, 1]", "[3, 2, 2]"), ('"net.calls": 0', '"net.calls": 3')],
    "fix_device": [
        ('self.register_buffer("mean", torch', "self.mean = nn.Parameter(torch"),
        ('self.register_buffer("mean", torch.tensor([0.5, 0.4, 0.3]))',
         'self.mean = torch.tensor([0.5, 0.4, 0.3], device="cuda")'),
    ],
    "fix_stale_gradients": [("loss.backward()\n", "loss.backward()\n        optimizer.zero_grad()\n")],
    "fix_late_head": [("SGD(net.parameters()", "SGD(net.head.parameters()")],
    "use_frozen_backbone": [
        (".requires_grad_(False).eval()", ".eval()\n        backbone.requires_grad = False"),
        ("        self.backbone.eval()\n", ""),
    ],
    "fix_broadcast_loss": [("net(x).squeeze(1), target", "net(x), target.unsqueeze(0)")],
    "fix_double_softmax": [("return F.softmax(net(x), dim=1)", "return net(x)")],
    "fix_round_order": [("    optimizer.zero_grad()\n", "")],
    "fix_cut_gradient": [("code.detach()", "code")],
    "fix_dead_output": [("return self.out(x)", "return self.out(x).abs()")],
    "fix_batch_axis": [("states[:, -1]", "states[:, 0]")],
    "fix_nan_gradient": [("torch.sqrt(squares + 1e-9)", "squares"), ("1e-9", "0.1")],
    "fix_carried_state": [("cell(chunk, state)", "cell(chunk)")],
    "fix_unused_layer": [("self.norm2(self.fc2(y))", "self.norm2(self.fc1(y))")],
    "build_attributes": [
        ("place.pop(name, None)", "pass"),
        ("isinstance(value, nn.Parameter)", "isinstance(value, torch.Tensor)"),
        ("if name in self.__dict__.get(registry, {}):", "if name in getattr(self, registry):"),
        ("class Module:", "class Module(nn.Module):"),
    ],
    "build_traversal": [("if id(parameter) not in seen:", "if True:"), ("seen=None", "seen=set()")],
    "build_call": [
        ("if result is not None:\n                output", "if result:\n                output"),
        ("list(self._forward_pre_hooks.values())", "self._forward_pre_hooks.values()"),
    ],
    "build_modes": [
        ("child.train(mode)", "child.training = mode"),
        (" / (1 - self.p)", ""),
        ("return self.train(False)", "return torch.nn.Module.eval(self)"),
    ],
    "build_state_dict": [
        ("tensor.detach() for", "tensor for"),
        ('f"{prefix}{name}."', 'f"{name}."'),
        ("if state[key].shape != tensor.shape:", "if False:"),
    ],
    "build_training": [
        ("torch.randn(outputs, inputs)", "torch.zeros(outputs, inputs)"),
        ("parameter -= 0.5", "parameter = parameter - 0.5"),
        ("F.cross_entropy(net(x), labels)", "nn.Sequential(nn.Identity())(F.cross_entropy(net(x), labels))"),
    ],
}  # fmt: skip

# Written differently, and right: a check judges behaviour.
ALSO_RIGHT = {
    "fix_shapes": [("16 * 4 * 4", "256")],
    "fix_layer_list": [("nn.ModuleList(nn.Linear(4, 4) for _ in range(depth))",
                        "nn.Sequential(*[nn.Linear(4, 4) for _ in range(depth)])")],
    "use_feature_extractor": [("= output", "= output.detach()")],
    "use_buffer": [("self.running_mean = 0.9 * self.running_mean + 0.1 * mean.detach()",
                    "self.running_mean.mul_(0.9).add_(0.1 * mean.detach())")],
    "fix_device": [("0.3]))", "0.3]), persistent=False)")],
    "fix_stale_gradients": [("optimizer.zero_grad()", "net.zero_grad(set_to_none=False)")],
    "fix_broadcast_loss": [("net(x).squeeze(1), target", "net(x), target.view(-1, 1)")],
    "fix_late_head": [("optim.SGD", "optim.Adam")],
    "build_modes": [("x * (torch.rand_like(x) >= self.p)", "x.masked_fill(torch.rand(x.shape) < self.p, 0)")],
    "build_training": [("            for parameter in net.parameters():\n"
                        "                parameter -= 0.5 * parameter.grad",
                        "            torch.optim.SGD(net.parameters(), lr=0.5).step()")],
}  # fmt: skip
