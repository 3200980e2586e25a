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
        ("super().__init__()", "super().__init__"),
    ],
    "fix_shapes": [
        ("16 * 4 * 4", "16 * 8 * 8"),
        ("x.flatten(1)", "x.flatten(1).mean(0)"),
        ("nn.Conv2d(6, 16, 5)\n        self.fc1 = nn.Linear(16 * 4 * 4",
         "nn.Conv2d(6, 16, 3)\n        self.fc1 = nn.Linear(16 * 5 * 5"),
        ("nn.Conv2d(1, 6, 5)", "nn.Conv2d(1, 6, 5, padding=2)"),
    ],
    "predict_build_order": [('["weight", "bias", "weight", "0"', '["weight", "bias", "head", "weight", "0"')],
    "fix_layer_list": [
        ("(nn.Linear(4, 4) for _ in range(depth))", "([nn.Linear(4, 4)] * depth)"),
        ("layer(x).tanh()", "layer(x)"),
        ("range(depth)", "range(3)"),
    ],
    "predict_hook_order": [
        ('["e", "b",', '["b", "e",'),
        ('LOG = ["e", "b", "forward", "c", "d", "a", "forward"]', "LOG = run()"),
        # The program is changed to fit the prediction.
        ('    layer.forward(x)\n    return log\n\n\nLOG = ["e", "b", "forward", "c", "d", "a", "forward"]',
         '    return log\n\n\nLOG = ["e", "b", "forward", "c", "d", "a"]'),
    ],
    "fix_direct_forward": [
        ("self.fc(x)", "self.fc.forward(x)"),
        ("self.block(x)", "self.block.forward(x)"),
        ("self.block(x)", "x + self.block.fc(x)"),
    ],
    "use_feature_extractor": [
        ("handle.remove()", "pass"),
        ("output.clone()", "args[0].clone()"),
        ("handle.remove()", "[module._forward_hooks.clear() for module in net.modules()]"),
        ("output.clone()", "output"),
        ("output.clone()", "output.detach()"),
        ("    try:\n"
         "        for name in names:\n"
         "            handles.append(net.get_submodule(name).register_forward_hook(keeper(name)))\n",
         "    for name in names:\n"
         "        handles.append(net.get_submodule(name).register_forward_hook(keeper(name)))\n"
         "    try:\n"),
        ("hook(keeper(name))", "hook(lambda m, a, y: features.update({name: y.clone()}))"),
    ],
    "use_gradient_clipping": [
        ("None if grad is None else ", ""),
        ("clamp(-limit, limit)", "clamp(max=limit)"),
        ("return tuple(", "tuple("),
        ("grad in grad_input", "grad in grad_output"),
        ("tuple(None if grad is None else grad.clamp(-limit, limit) for grad in grad_input)",
         "(*grad_input[:-1], grad_input[-1].clamp(-limit, limit))"),
        ("module.register_full_backward_hook(clip)",
         "module.register_forward_pre_hook(lambda m, args: [a.register_hook(lambda g: "
         "g.clamp(-limit, limit)) for a in args if torch.is_tensor(a)] and None)"),
    ],
    "predict_calls": [('"Conv2d", "Conv2d"', '"Conv2d", "ReLU", "Conv2d"')],
    "use_functional_layer": [
        ("keepdim=True)", "keepdim=True).detach()"),
        ("dim=(1, 2, 3)", "dim=(2, 3)"),
        ("centered = self.weight -", "centered = self.weight.data = self.weight -"),
        ("self.bias, padding", "None, padding"),
    ],
    "predict_traversal": [('["scale", "body.0.weight"', '["scale", "body.0.weight", "again.weight"')],
    "fix_lost_parameter": [
        (" * 0.1)", ")"),
        ("nn.Parameter(torch.zeros(outputs))", "torch.zeros(outputs, requires_grad=True)"),
        ("nn.Parameter(torch.zeros(outputs))", "nn.Parameter(torch.zeros(outputs), requires_grad=False)"),
    ],
    "use_buffer": [
        ("mean.detach()", "mean"),
        ('self.register_buffer("running_mean", torch.zeros(features))',
         "self.running_mean = torch.zeros(features)"),
        ("if not self.training:", "if False:"),
        ("mean = x.mean(dim=0)", "mean = x.mean(dim=0).detach()"),
        ("x - mean", "(x - mean).detach()"),
        ("x.mean(dim=0)", "x.mean()"),
        ("zeros(features)", "zeros(3)"),
        ("return x - mean", "return x - self.running_mean"),
    ],
    "predict_state_keys": [('["scale", "mean",', '["scale", "mean", "cache",')],
    "fix_silent_load": [
        ('removeprefix("module.")', 'replace("module.", "")'),
        ('key.removeprefix("module.")', "key[7:]"),
        ("items()})", "items()}, strict=False)"),
        ('{key.removeprefix("module."): value for key, value in checkpoint.items()}',
         "dict(zip(net.state_dict(), checkpoint.values()))"),
        ("checkpoint.items()}", 'checkpoint.items() if key.removeprefix("module.") in net.state_dict()}'),
    ],
    "use_renamed_checkpoint": [
        ('startswith(old + ".")', "startswith(old)"),
        ("items()})", "items()}, strict=False)"),
        ("new + key.removeprefix(old)", "key.replace(old, new)"),
        ("return new + key", "key = new + key"),
        ('key.startswith(old + ".")', 'key.rpartition(".")[0] == old'),
        ("checkpoint.items()}", "checkpoint.items() if renamed(key) in net.state_dict()}"),
    ],
    "predict_modes": [('"net.head": True', '"net.head": False')],
    "fix_eval_mode": [
        ("module.training = training", "net.train()"),
        ("with torch.no_grad():", "if True:"),
        ("module.training = training", "net.train(modes[net])"),
        ("with torch.no_grad():", "if net.requires_grad_(False):"),
        ("with torch.no_grad():", "if torch.set_grad_enabled(False):"),
        ("net.eval()", "net.training = False"),
    ],
    "fix_functional_dropout": [
        ("training=self.training", "training=False"),
        ("F.dropout(self.hidden(x), p=0.5, training=self.training)",
         "self.hidden(x) * (torch.rand(len(x), 32) >= 0.5 * self.training)"),
        ("F.dropout(self.hidden(x), p=0.5, training=self.training)", "nn.Dropout(0.5)(self.hidden(x))"),
    ],
    "predict_replicas": [("[3, 3, 1]", "[3, 2, 2]"), ('"net.calls": 0', '"net.calls": 3')],
    "fix_device": [
        ('self.register_buffer("mean", torch', "self.mean = nn.Parameter(torch"),
        ('self.register_buffer("mean", torch.tensor([0.5, 0.4, 0.3]))',
         'self.mean = torch.tensor([0.5, 0.4, 0.3], device="cuda")'),
        ('self.register_buffer("mean", torch.tensor([0.5, 0.4, 0.3]))\n        self.fc = nn.Linear(3, 2)\n',
         "self.mean = torch.tensor([0.5, 0.4, 0.3])\n"
         "        self.fc = nn.Linear(3, 2)\n"
         "    def to(self, device):\n"
         "        self.mean = self.mean.to(device)\n"
         "        return super().to(device)\n"),
    ],
    "fix_stale_gradients": [
        ("loss.backward()\n", "loss.backward()\n        optimizer.zero_grad()\n"),
        ("optimizer.zero_grad()", "optimizer.zero_grad"),
        ("optimizer.zero_grad()", "optimizer = torch.optim.SGD(net.parameters(), lr=0.1)"),
    ],
    "fix_late_head": [
        ("SGD(net.parameters()", "SGD(net.head.parameters()"),
        ("net.head = nn.Linear(8, classes)", "net.head.out_features = classes"),
    ],
    "use_frozen_backbone": [
        (".requires_grad_(False).eval()", ".eval()\n        backbone.requires_grad = False"),
        ("        self.backbone.eval()\n", ""),
        ("super().train(mode)", "self.head.train(mode)"),
        ("self.head = head\n", "self.head = head\n        self.eval()\n"),
        ("self.backbone.eval()\n", "self.backbone[1].momentum = self.backbone[2].p = 0\n"),
        ("self.backbone.eval()\n", "self.backbone[1].eval()\n"),
    ],
    "fix_broadcast_loss": [
        ("net(x).squeeze(1), target", "net(x), target.unsqueeze(0)"),
        ("net(x).squeeze(1), target", "net(x).mean(), target.mean()"),
        ("net(x).squeeze(1)", "net(x).detach().squeeze(1)"),
    ],
    "fix_double_softmax": [
        ("return F.softmax(net(x), dim=1)", "return net(x)"),
        ("F.softmax(net(x), dim=1)", "F.softmax(net(x), dim=0)"),
        ("F.cross_entropy(net(x)", "F.nll_loss(F.softmax(net(x), dim=1)"),
    ],
    "fix_round_order": [
        ("    optimizer.zero_grad()\n", ""),
        ("    loss.backward()\n", "    optimizer.step()\n    loss.backward()\n    return loss.item()\n"),
    ],
    "fix_cut_gradient": [
        ("code.detach()", "code"),
        ("self.head(code)", "self.head(self.last_code.clone().requires_grad_())"),
        ("code.detach()", "x.detach()"),
    ],
    "fix_dead_output": [
        ("return self.out(x)", "return self.out(x).abs()"),
        ("-3.0)  # the mean of the targets\n"
         "\n"
         "    def forward(self, x):\n"
         "        x = F.relu(self.hidden(x))\n"
         "        return self.out(x)",
         "3.0)\n    def forward(self, x):\n        return F.relu(self.out(F.relu(self.hidden(x))))"),
        ("return self.out(x)", "return F.leaky_relu(self.out(x))"),
    ],
    "fix_batch_axis": [
        ("states[:, -1]", "states[:, 0]"),
        ("states[:, -1]", "states[-1]"),
        ("self.rnn(x)", "self.rnn(x.reshape(x.shape[1], -1, 2).transpose(0, 1))"),
    ],
    "fix_nan_gradient": [
        ("torch.sqrt(squares + 1e-9)", "squares"),
        ("1e-9", "0.1"),
        ("squares + 1e-9)", "squares) + 1e-9"),
        ("squares + 1e-9)", "squares).nan_to_num()"),
        ("1e-9", "1e-9 * torch.eye(len(points))"),
    ],
    "fix_carried_state": [
        ("cell(chunk, state)", "cell(chunk)"),
        ("state = state.detach()", "state.detach()"),
        ("state = state.detach()", "state = torch.zeros_like(state)"),
    ],
    "fix_unused_layer": [
        ("self.norm2(self.fc2(y))", "self.norm2(self.fc1(y))"),
        ("self.norm2 = nn.BatchNorm1d(4)", "self.norm2 = self.norm1"),
    ],
    "build_attributes": [
        ("place.pop(name, None)", "pass"),
        ("isinstance(value, nn.Parameter)", "isinstance(value, torch.Tensor)"),
        ("if name in self.__dict__.get(registry, {}):", "if name in getattr(self, registry):"),
        ("class Module:", "class Module(nn.Module):"),
        ('elif name in self.__dict__.get("_parameters", {}):', "elif False:"),
        ('elif name in self.__dict__.get("_modules", {}):', "elif False:"),
        ("if value is not None:", "if True:"),
        ("if value is not None:", "if False:"),
        ("isinstance(value, Module)", "type(value) is Module"),
        ('raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")', "return None"),
    ],
    "build_traversal": [
        ("if id(parameter) not in seen:", "if True:"),
        ("seen=None", "seen=set()"),
        ('f"{prefix}.{name}" if prefix else name, seen', "name, seen"),
        ("if path else name, parameter", "if path else name, parameter.data"),
        ("if id(self) in seen:", "if False:"),
    ],
    "build_call": [
        ("if result is not None:\n                output", "if result:\n                output"),
        ("list(self._forward_pre_hooks.values())", "self._forward_pre_hooks.values()"),
        ("if result is not None:\n                args", "if result:\n                args"),
        ("list(self._forward_hooks.values())", "self._forward_hooks.values()"),
        ("hooks[self] = hook\n\n    def remove(self):\n        self.hooks.pop(self,",
         "hooks[hook] = self.key = hook\n\n    def remove(self):\n        self.hooks.pop(self.key,"),
        ("self.forward(*args, **kwargs)", "self.forward(*args)"),
    ],
    "build_modes": [
        ("child.train(mode)", "child.training = mode"),
        (" / (1 - self.p)", ""),
        ("return self.train(False)", "return torch.nn.Module.eval(self)"),
        ("child.train(mode)", "child.train(mode)\n            break"),
        ("return self.train(False)",
         "self.training = False\n"
         "        [child.eval() for child in self._modules.values()]\n"
         "        return self"),
        ("return x * (", "return ("),
        ("torch.rand_like(x)", "torch.rand(x.shape[-1])"),
        ("x * (torch.rand_like(x) >= self.p)", "x.mul_(torch.rand_like(x) >= self.p)"),
        (">= self.p", "< self.p"),
    ],
    "build_state_dict": [
        ("tensor.detach() for", "tensor for"),
        ('f"{prefix}{name}."', 'f"{name}."'),
        ("if state[key].shape != tensor.shape:", "if False:"),
        ('child.state_dict(f"{prefix}{name}.")', 'child.state_dict(prefix := f"{prefix}{name}.")'),
        ('prefix=""):\n        own = self._parameters | self._buffers\n        state =',
         'prefix="", state={}):\n        own = self._parameters | self._buffers\n        state |='),
        ("state[key].detach()", "state.pop(key)"),
        ("if state[key].shape !=", "if strict and state[key].shape !="),
        ("(missing or unexpected)", "missing"),
        ("tensor.copy_(state[key].detach())",
         "(self._parameters | self._buffers).get(key, tensor).copy_(state[key])"),
    ],
    "build_training": [
        ("torch.randn(outputs, inputs)", "torch.zeros(outputs, inputs)"),
        ("parameter -= 0.5", "parameter = parameter - 0.5"),
        ("F.cross_entropy(net(x), labels)", "nn.Sequential(nn.Identity())(F.cross_entropy(net(x), labels))"),
        ("parameter.grad = None", "pass"),
        ("net.parameters():\n                parameter -=",
         "net.out.parameters():\n                parameter -="),
        ("    net.train()\n", ""),
    ],
}  # fmt: skip

# Written differently, and right: a check judges behaviour.
ALSO_RIGHT = {
    "fix_shapes": [("16 * 4 * 4", "256")],
    "fix_layer_list": [("nn.ModuleList(nn.Linear(4, 4) for _ in range(depth))",
                        "nn.Sequential(*[nn.Linear(4, 4) for _ in range(depth)])")],
    "use_feature_extractor": [("output.clone()", "output.detach().clone()")],
    "use_buffer": [("self.running_mean = 0.9 * self.running_mean + 0.1 * mean.detach()",
                    "self.running_mean.mul_(0.9).add_(0.1 * mean.detach())")],
    "fix_device": [
        ("0.3]))", "0.3]), persistent=False)"),
        ('self.register_buffer("mean", torch.tensor([0.5, 0.4, 0.3]))',
         "self.mean = nn.Parameter(torch.tensor([0.5, 0.4, 0.3]), requires_grad=False)"),
    ],
    "fix_stale_gradients": [("optimizer.zero_grad()", "net.zero_grad(set_to_none=False)")],
    "fix_broadcast_loss": [("net(x).squeeze(1), target", "net(x), target.view(-1, 1)")],
    "fix_late_head": [("optim.SGD", "optim.Adam")],
    "build_modes": [("x * (torch.rand_like(x) >= self.p)", "x.masked_fill(torch.rand(x.shape) < self.p, 0)")],
    "build_training": [("            for parameter in net.parameters():\n"
                        "                parameter -= 0.5 * parameter.grad",
                        "            torch.optim.SGD(net.parameters(), lr=0.5).step()")],
    "fix_eval_mode": [
        ("    net.eval()\n", "    import copy\n    net = copy.deepcopy(net).eval()\n"),
        ("torch.no_grad()", "torch.inference_mode()"),
    ],
    "fix_functional_dropout": [
        ("training=self.training)", "training=True) if self.training else self.hidden(x)"),
    ],
    "fix_nan_gradient": [
        ("squares + 1e-9", "squares.clamp(min=1e-12)"),
        ("torch.sqrt(squares + 1e-9)", "(points[:, None] - points).norm(dim=-1)"),
    ],
    "fix_batch_axis": [
        ("states[:, -1]", "states.mean(1)"),
    ],
    "use_frozen_backbone": [
        ("        self.backbone.eval()\n        return self\n\n    def forward(self, x):\n",
         "        return self\n\n    def forward(self, x):\n        self.backbone.eval()\n"),
    ],
    "build_state_dict": [
        ("tensor.detach() for", "tensor.data for"),
    ],
}  # fmt: skip
