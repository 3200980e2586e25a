"""Course code that runs on either library: the files in tests/models, and a CNN trained on digits."""

import builtins
from pathlib import Path

MODELS = Path(__file__).parents[1] / "models"
MODEL_NAMES = sorted(path.stem for path in MODELS.glob("*.py"))


def build(name, library):
    """Call a model file's `build()`, with `import torch` giving `library` in that file only."""

    def import_module(module, *args):
        root, dot, rest = module.partition(".")
        return builtins.__import__(library.__name__ + dot + rest if root == "torch" else module, *args)

    path = MODELS / f"{name}.py"
    namespace = {"__name__": name, "__builtins__": {**vars(builtins), "__import__": import_module}}
    exec(compile(path.read_text(encoding="utf-8"), path, "exec"), namespace)
    return namespace["build"]()


def train_on_digits(torch, epochs):
    """The loss at every step, and the accuracy on the fifth of the images that training never saw."""
    from sklearn.datasets import load_digits

    nn, data = torch.nn, torch.utils.data
    digits = load_digits()
    images = torch.tensor(digits.images / 16, dtype=torch.float32).unsqueeze(1)
    torch.manual_seed(0)
    train, held_out = data.random_split(data.TensorDataset(images, torch.tensor(digits.target)), [0.8, 0.2])
    model = nn.Sequential(
        nn.Conv2d(1, 8, 3, padding=1, bias=False),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.Conv2d(8, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Dropout(0.2),
        nn.Linear(16 * 4 * 4, 10),
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size=1, gamma=0.7)

    losses = []
    for _ in range(epochs):
        for batch, labels in data.DataLoader(train, batch_size=64, shuffle=True):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(batch), labels)
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        scheduler.step()

    model.eval()
    with torch.no_grad():
        batch, labels = next(iter(data.DataLoader(held_out, batch_size=len(held_out))))
        return losses, (model(batch).argmax(1) == labels).float().mean().item()
