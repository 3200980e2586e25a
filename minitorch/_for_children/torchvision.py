"""As torch.py, for a child whose first import is `import torchvision`."""

import importlib
import sys

from minitorch import alias

if __name__ == "torchvision":
    del sys.modules["torchvision"]
    alias.install()
    importlib.import_module("torchvision")
