"""Programs that crash or do not learn, and correct look-alikes. diagnosis_programs.py explains the marks."""

from tests.tracer.diagnosis_programs import FAILED, LEARN, SHAPE, Program, crash, loop, module
from tests.tracer.diagnosis_programs import PROGRAMS as CLASSIC

# ruff: noqa: E501
DTYPE, RANGE = "# ! error dtype-mismatch", "# ! error out-of-range"
IN_PLACE, FREED, KEPT = "# ! error changed-in-place", "# ! error freed-graph", "# ! warning kept-graph"
CUT, CUT_FATALLY, IDLE = "# ! warning cut-gradient", "# ! error cut-gradient", "# ! warning never-updated"
FED, AXIS, DEAD = "# ! warning loss-input", "# ! warning batch-axis", "# ! warning dead-gradient"
SAME, METHOD, GROWS = (
    "# ! warning identical-units",
    "# ! error misplaced-method",
    "# ! warning diverging-loss",
)
NET = "net = mlp(); opt = SGD(net.parameters(), lr=0.1)"
CLASSIFIER = "net = mlp(out=2); opt = SGD(net.parameters(), lr=0.1)"
UPDATE = "opt.zero_grad(); loss.backward(); opt.step()"
LOADER = "from importlib import import_module; data = import_module(torch.__name__ + '.utils.data')"
UNEVEN = (
    f"{LOADER}\nclass Set(data.Dataset):\n    def __len__(self): return 6\n    def __getitem__(self, i):\n"
)
GAN = "g, d = mlp(out=3), mlp(); g_opt, d_opt = (SGD(n.parameters(), lr=0.1) for n in (g, d))"
SEQUENCES = "s = torch.randn(4, 5, 3); net = Net()\nF.cross_entropy(net(s), labels).backward()"


def failing(program, raises=RuntimeError):
    return program._replace(raises=raises)


def trained(layers, says=""):
    return loop(LEARN, f"net = nn.Sequential(\n{layers}\n)\nopt = SGD(net.parameters(), lr=0.1)", says=says)


# fmt: off
PROGRAMS = {
    "double data": crash(f"d = x.double() {DTYPE}\nb = d[:2] * 2\nmlp()(b)", "takes float32"),
    "float labels": crash(f"t = labels.float() {DTYPE}\nF.cross_entropy(mlp(out=2)(x), t[:4])", ".long()"),
    "float tokens": crash(f"t = torch.ones(2) {DTYPE}\nnn.Embedding(3, 2)(t)", "takes int64"),
    "doubles from a Dataset": crash(
        f"{LOADER}\nclass Set(data.Dataset):\n    def __len__(self): return 4\n    def __getitem__(self, i):\n"
        f"        return __import__('numpy').ones(3) {DTYPE}\nfor b in data.DataLoader(Set(), 2): mlp()(b)", "Set.__getitem__"),
    "samples of two sizes": crash(
        f"{UNEVEN}        return torch.ones(3 + (i == 5)) {SHAPE}\nfor b in data.DataLoader(Set(), 2): mlp()(b)", "samples of [3] and [4]"),
    "samples of two lengths": crash(
        f"{UNEVEN}        return [1] * (3 + (i == 5)) {SHAPE}\nfor b in data.DataLoader(Set(), 2): mlp()(x)", "different lengths"),
    "a stack of one's own": crash(
        f"{UNEVEN}        return torch.ones(3 + (i == 5))\nfor i in (0, 2, 4):\n    mlp()(torch.stack([Set()[i], Set()[i + 1]])) {SHAPE}", "different about this input"),
    "labels from 1": crash(
        f"{LOADER}\nt = labels + 1 {RANGE}\nfor a, b in data.DataLoader(data.TensorDataset(x, t), 4):\n"
        "    F.cross_entropy(mlp(out=2)(a), b)", "Subtract 1", IndexError),
    "too few outputs": crash(f"head = nn.Linear(3, 2) {RANGE}\nF.cross_entropy(head(x), torch.arange(4))", "4 outputs", IndexError),
    "too few rows": crash(f"e = nn.Embedding(3, 2) {RANGE}\ne(torch.arange(5))", "5 rows", IndexError),
    "a loss for each sample": crash(f"loss_fn = nn.MSELoss(reduction='none') {FAILED}\nloss_fn(mlp()(x), y).backward()", "mean()"),
    "numpy": crash(f"out = mlp()(x)\nout.numpy() {FAILED}", "detach()"),
    "two branches": module(
        f"self.a = nn.Linear(3, 6); self.b = nn.Linear(3, 7); self.head = nn.Linear(5, 2) {SHAPE}",
        "a = self.a(x); b = self.b(x)\nreturn self.head(a), b", says="input [4,3] → a [4,6]. ", raises=RuntimeError),
    "last batch": module(
        "self.fc = nn.Linear(3, 1)", f"x = x.view(2, -1) {SHAPE}\nreturn self.fc(x)",
        "net = Net()\nfor b in (x[:2], x[2:], torch.ones(4, 3)): net(b)", "Take the batch size", RuntimeError),
    "a view that loses the batch": crash(
        f"h = nn.Linear(3, 6)(x).view(-1, 3) {SHAPE}\nF.cross_entropy(mlp(out=2)(h), labels)", "batch of 4 was lost", ValueError),

    "a target with an axis too many": crash(
        f"t = labels.unsqueeze(1) {SHAPE}\nF.cross_entropy(mlp(out=2)(x), t[:4])", "squeeze"),

    "added in place": crash(f"h = mlp()(x).relu()\nh += 1 {IN_PLACE}\nh.sum().backward()", "relu()"),
    "in place, after a sigmoid": crash(
        f"net = nn.Sequential(mlp(), nn.Sigmoid(),\n    nn.ReLU(inplace=True)) {IN_PLACE}\nnet(x).sum().backward()", "Sigmoid net.1"),
    "elements assigned": crash(f"h = mlp(out=2)(x).tanh()\nh[:, 0] = 0 {IN_PLACE}\nh.sum().backward()", "tanh()"),
    "step before backward": failing(loop(
        f"loss = loss_of(net); loss.backward(retain_graph=True)\nopt.step() {IN_PLACE}\n(2 * loss).backward()", says="Step only")),
    "harmless in place": loop(f"h = net(x); h += 1; loss = F.mse_loss(h, y); {UPDATE}"),
    "carried state": failing(loop(
        f"out, h = rnn(x, h) {FREED}\nloss = out.sum(); {UPDATE}", "rnn = nn.GRU(3, 2); opt = SGD(rnn.parameters(), lr=0.1); h = None", says="h.detach()")),
    "carried, with retain_graph": failing(loop(
        f"h = net(x + h) {FREED}\nopt.zero_grad(); h.sum().backward(retain_graph=True); opt.step()", f"{NET}; h = 0".replace("net = mlp()", "net = mlp(out=3)"), says="carried over")),
    "state kept on the module": module(
        "self.rnn = nn.GRU(3, 1); self.h = None", f"out, h = self.rnn(x, self.h)\nself.h = h {FREED}\nreturn out",
        "net = Net()\nfor _ in range(2): loss_of(net).backward()", raises=RuntimeError),
    "detached state": loop(f"out, h = rnn(x, h); h = h.detach(); loss = out.sum(); {UPDATE}", "rnn = nn.GRU(3, 2); opt = SGD(rnn.parameters(), lr=0.1); h = None"),
    "forward outside the loop": failing(loop(f"loss = F.mse_loss(out, y); {UPDATE}", f"{NET}\nout = net(x) {FREED}", says="computed once")),
    "fake not detached": failing(loop(
        f"fake = g(x)\nd_opt.zero_grad(); d(fake).mean().backward(); d_opt.step() {FREED}\nd(fake).mean().backward(); g_opt.step()", GAN, says="x.detach()")),
    "total of tensors": loop(f"loss = loss_of(net); {UPDATE}\ntotal += loss {KEPT}", f"{NET}; total = 0"),
    "weighted total": loop(f"loss = loss_of(net); {UPDATE}\ntotal = total + loss * 4 {KEPT}", f"{NET}; total = 0"),
    "total of numbers": loop(f"loss = loss_of(net); {UPDATE}; total += loss.detach()", f"{NET}; total = 0"),
    "total under no_grad": loop(f"loss = loss_of(net); {UPDATE}\nwith torch.no_grad(): total += loss", f"{NET}; total = torch.zeros(())"),
    "total that is trained": loop(f"loss = 0\nfor _ in range(3): loss = loss + loss_of(net)\n{UPDATE}", NET.replace("0.1", "0.01")),

    "argmax": failing(loop(f"guess = net(x).argmax(1) {CUT_FATALLY}\nloss = (guess - labels).float().mean(); {UPDATE}", CLASSIFIER, says="int64")),
    "trained under no_grad": failing(loop(f"with torch.no_grad(): {CUT_FATALLY}\n    a = 1\n    b = 2\n    c = 3\n    loss = F.mse_loss(net(x), y)\n{UPDATE}")),
    "all frozen": failing(loop(LEARN, f"{NET}\nfor p in net.parameters():\n    p.requires_grad = False {CUT_FATALLY}", says="frozen")),
    "detached between layers": loop(f"h = net[0](x).detach() {CUT}\nloss = F.mse_loss(net[1](h), y); {UPDATE}", says=".0.weight"),
    "data between layers": loop(f"h = net[0](x).data {CUT}\nloss = F.mse_loss(net[1](h), y); {UPDATE}", says=".data"),
    "through Python": loop(f"number = loss_of(net).item() {CUT}\nloss = torch.tensor(number, requires_grad=True); {UPDATE}", says="makes a new tensor"),
    "rebuilt from a list": loop(f"terms = [loss_of(net), loss_of(net)]\nloss = torch.tensor(terms, requires_grad=True).sum() {CUT}\n{UPDATE}"),
    "rebuilt, beside a choice": loop(
        f"out = net(x)[0]; chosen = out[out.argmax().item()]\nloss = torch.tensor([chosen], requires_grad=True).sum() {CUT}\n{UPDATE}", CLASSIFIER),
    "linear probe": loop(f"loss = F.mse_loss(net[1](net[0](x).detach()), y); {UPDATE}", "net = mlp(); opt = SGD(net[1].parameters(), lr=0.1)"),
    "straight through": loop(f"h = net(x); loss = F.mse_loss(h + (h.round() - h).detach(), y); {UPDATE}"),

    "no step": loop(f"opt.zero_grad()\nloss_of(net).backward() {IDLE}", says="never steps"),
    "step without brackets": loop(f"opt.zero_grad(); loss_of(net).backward()\nopt.step {IDLE}", says="brackets"),
    "no backward": loop(f"opt.zero_grad(); loss = loss_of(net)\nopt.step() {IDLE}", says="no backward pass"),
    "cleared before the step": loop(f"loss_of(net).backward()\nopt.zero_grad() {IDLE}\nopt.step()"),
    "step before the gradients": loop(f"opt.zero_grad()\nopt.step() {IDLE}\nloss_of(net).backward()", says="after backward()"),
    "step outside the loop": loop("opt.zero_grad(); loss_of(net).backward()", after=f"opt.step() {IDLE}", says="Indent"),
    "gradients read one by one": loop("opt.zero_grad(); loss_of(net).backward(); net[0].weight.grad.norm()", after="opt.step()"),
    "rate of zero": loop(LEARN, f"net = mlp()\nopt = SGD(net.parameters(), lr=0.0) {IDLE}", says="lr=0.0"),
    "an idle optimizer while gradients are read": loop("opt.zero_grad(); loss_of(net).backward(); net[0].weight.grad ** 2"),
    "gradients of the input": loop("net(x.clone().requires_grad_()).sum().backward()"),
    "a generator that waits for its turn": loop("d_opt.zero_grad(); d(g(x)).mean().backward(); d_opt.step()", GAN),
    "one of two optimizers forgotten": loop(f"g_opt.zero_grad(); d_opt.zero_grad()\nd(g(x)).mean().backward() {IDLE}\nd_opt.step()", GAN),
    "fast weights": loop("loss_of(net).backward()\nF.linear(x, net.weight - 0.1 * net.weight.grad)", "net = nn.Linear(3, 1)"),
    "a loss that gets a larger weight": loop(f"loss = next(weights) * loss_of(net); {UPDATE}", "net = mlp(); opt = SGD(net.parameters(), lr=1e-8); weights = iter([1, 1] + [1e5] * 9)"),
    "every sample against every centre": loop(
        f"loss = F.mse_loss(net((y - c).exp()), y); {UPDATE}", "net = nn.Linear(4, 1); c = nn.Parameter(torch.zeros(4)); opt = SGD([c, *net.parameters()], lr=0.01)"),
    "a copy is updated": loop(f"loss_of(net).backward()\nfor p in net.parameters():\n    p = p - 0.1 * p.grad {IDLE}", "net = mlp()"),
    "rate too high": loop(LEARN, f"net = mlp()\nopt = SGD(net.parameters(), lr=1.0) {GROWS}"),
    "sign by hand": loop(f"net.zero_grad(); loss_of(net).backward()\nfor p in net.parameters(): p.data += 3 * p.grad {GROWS}", "net = nn.Linear(3, 1)"),

    "sigmoid twice": loop(f"p = net(x).sigmoid() {FED}\nloss = F.binary_cross_entropy_with_logits(p, y.sigmoid()); {UPDATE}"),
    "softmax for nll": loop(f"p = net(x).softmax(1) {FED}\nloss = F.nll_loss(p, labels); {UPDATE}", CLASSIFIER, says="log_softmax"),
    "logits for nll": loop(f"loss = loss_fn(net(x) + 1, labels); {UPDATE}", f"{CLASSIFIER}\nloss_fn = nn.NLLLoss() {FED}"),
    "absolute error by nll": loop(f"loss = 1 + F.nll_loss(net(x).softmax(1), labels); {UPDATE}", CLASSIFIER),
    "absolute error by a layer": loop(f"loss = (nn.NLLLoss()(net(x).softmax(1), labels) + 1.0) * 2; {UPDATE}", CLASSIFIER),
    "cross-entropy by nll": loop(f"z = net(x) + 3; loss = F.nll_loss(z, labels) + z.logsumexp(1).mean(); {UPDATE}", CLASSIFIER),
    "softmax for nll, in a sum": loop(f"p = net(x).softmax(1) {FED}\nloss = sum([F.nll_loss(p, labels), 1 + p.std()]); {UPDATE}", CLASSIFIER),
    "logits for nll, and one more": loop(f"loss = 1 + F.nll_loss(net(x) + 3, labels); {UPDATE} {FED}", CLASSIFIER),
    "logits for BCE": crash(f"loss_fn = nn.BCELoss() {FED.replace('warning', 'error')}\nloss_fn(mlp()(x) + 3, y.sigmoid())", "BCEWithLogitsLoss"),
    "softmax of a softmax": loop(f"p = net(x).softmax(1) {FED}\nloss = -p.softmax(-1)[:, 0].log().mean(); {UPDATE}", CLASSIFIER),
    "logarithm by hand": loop(f"loss = F.nll_loss((net(x).softmax(1) + 1e-9).log(), labels); {UPDATE}", CLASSIFIER),

    "softmax over the batch": loop(f"p = net(x).log_softmax(0) {AXIS}\nloss = F.nll_loss(p, labels); {UPDATE}", CLASSIFIER),
    "time and batch swapped": module(f"self.rnn = nn.LSTM(3, 2) {AXIS}", "return self.rnn(x)[0][:, -1]", SEQUENCES, "batch_first=True"),
    "view for transpose": module("self.rnn = nn.GRU(3, 2)", f"x = x.view(5, 4, 3) {AXIS}\nreturn self.rnn(x)[0][-1]", SEQUENCES),
    "both directions by view": module(
        "self.rnn = nn.GRU(3, 3, batch_first=True, bidirectional=True)", f"return self.rnn(x)[1].view(4, -1) {AXIS}", SEQUENCES),
    "time first": module("self.rnn = nn.GRU(3, 2)", "return self.rnn(x.transpose(0, 1))[0][-1]", SEQUENCES),
    "softmax over time": module("self.fc = nn.Linear(3, 2)", "x = self.fc(x.transpose(0, 1))\nreturn (x.softmax(0) * x).sum(0)", SEQUENCES),
    "as many features as samples, with time folded in": module(
        "self.fc = nn.Linear(3, 4)", "return self.fc(x.view(20, 3)).view(4, 20)", SEQUENCES),
    "time folded into the batch": module("self.fc = nn.Linear(3, 4)", "return self.fc(x.view(20, 3)).view(4, 5, 4).mean(1)", SEQUENCES),

    "dead output": module(
        "self.fc = nn.Linear(3, 1)", f"return F.relu(self.fc(x) - 9) {DEAD}",
        f"net = Net(); opt = SGD(net.parameters(), lr=0.1)\nfor _ in range(4): {LEARN}", "gives 0 for every element"),
    "softmax of one": trained(f"mlp(),\nnn.Softmax(1), {DEAD}", "sigmoid"),
    "rounded": loop(f"h = net(x).round() {DEAD}\nloss = F.mse_loss(h, y); {UPDATE}"),
    "live ReLU": loop(f"loss = F.mse_loss(F.relu(net(x) + 3), y + 5); {UPDATE}", NET.replace("0.1", "0.01")),
    "all zeros": loop(LEARN, f"{NET}\nfor p in net.parameters(): nn.init.zeros_(p) {SAME}"),
    "all the same": loop(LEARN, f"{NET}\nfor p in net.parameters(): p.data.fill_(0.1) {SAME}", says="starts as 0.1"),
    "residual blocks from zero": loop(
        f"h = x + net[0](x); loss = F.mse_loss(h + net[1](h), x * 2); {UPDATE}",
        "net = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 3)); opt = SGD(net.parameters(), lr=0.1)\nfor p in net.parameters(): nn.init.zeros_(p)"),
    "last layer from zero": loop(LEARN, f"{NET}\nnn.init.zeros_(net[1].weight)"),

    "one underscore": crash(
        f"class A(nn.Module):\n    def _init_(self): {METHOD}\n        self.fc = mlp()\nSGD(A().parameters(), lr=1)", "Spell it __init__", ValueError),
    "foward": crash(f"class A(nn.Module):\n    def foward(self, x): return x {METHOD}\nA()(x)", "Spell it forward", NotImplementedError),
    "forward inside init": crash(
        f"class A(nn.Module):\n    def __init__(self):\n        super().__init__()\n        def forward(self, x): return x {METHOD}\nA()(x)",
        "into another method", NotImplementedError),
    "forward outside": crash(
        f"class A(nn.Module):\n    def __init__(self): super().__init__()\ndef forward(self, x): return x {METHOD}\nA()(x)",
        "outside the class", NotImplementedError),
    "no return": module("self.fc = mlp()", f"self.fc(x) {METHOD}", "Net()(x).sum()", "return", AttributeError),
    "a method called init": Program("class A(nn.Module):\n    def init(self): pass\n    def forward(self, x): return x\nA()(x)"),
}
# fmt: on
ALL = CLASSIC | PROGRAMS
