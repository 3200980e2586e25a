"""A child that multiprocessing has spawned starts without the alias. Its `import torch` finds this file."""

import importlib
import sys

from minitorch import alias

if __name__ == "torch":
    del sys.modules["torch"]
    alias.install()
    importlib.import_module("torch")  # the import that is under way returns what this leaves in sys.modules
