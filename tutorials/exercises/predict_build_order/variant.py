"""A layer built early and assigned late, a Sequential, a parameter and an ordinary layer, in any order."""

PROGRAM = """
import torch
from torch import nn


class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        self.{first} = nn.Parameter(torch.ones(2))
        self.{second} = nn.Parameter(torch.zeros(2))


class Single(nn.Module):
    def __init__(self):
        super().__init__()
        self.{only} = nn.Parameter(torch.ones(2))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
{statements}


ORDER = []

if __name__ == "__main__":
    Net()
"""


def program(dice):
    first, second, only, late, body, parameter, layer = dice.names(7)
    early, inner, ordinary = dice.shuffled(["Pair()", "Single()", "Single()"])
    children = dice.shuffled([inner, dice.pick(["nn.ReLU()", "nn.Tanh()", "nn.Sigmoid()"])])
    statements = dice.shuffled(
        [
            f"self.{body} = nn.Sequential({', '.join(children)})",
            f"self.{parameter} = nn.Parameter(torch.ones(1))",
            f"self.{layer} = {ordinary}",
        ]
    )
    built, assigned = dice.pick([(0, 2), (0, 3), (1, 3)])
    statements.insert(assigned, f"self.{late} = {late}")
    statements.insert(built, f"{late} = {early}")
    text = "\n".join(f"        {statement}" for statement in statements)
    return PROGRAM.format(first=first, second=second, only=only, statements=text)
