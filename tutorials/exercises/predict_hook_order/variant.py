"""Two global hooks and four of the layer's, of which one is prepended and one removed; a direct forward."""

PROGRAM = """
import torch
from torch import nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook


def run():
    log = []

    class Layer(nn.Module):
        def forward(self, x):
            log.append("{forward}")
            return x

    def note(word):
        return lambda *arguments: log.append(word)

    layer, x = Layer(), torch.ones(1)
{statements}
    return log


LOG = []

if __name__ == "__main__":
    run()
"""


def program(dice):
    forward, plain, prepended, other, removed, before, after = dice.names(7)
    sides = ["layer.register_forward_hook", "layer.register_forward_pre_hook"]
    crowded, lonely = dice.shuffled(sides)
    pair = [f'{crowded}(note("{plain}"))', f'{crowded}(note("{prepended}"), prepend=True)']
    statements = dice.shuffled(
        [
            *pair,
            f'{lonely}(note("{other}"))',
            f'{removed} = {dice.pick(sides)}(note("{removed}"))',
            f'{before} = register_module_forward_pre_hook(note("{before}"))',
            f'{after} = register_module_forward_hook(note("{after}"))',
        ]
    )
    first, second = sorted(map(statements.index, pair))
    statements[first], statements[second] = pair  # or prepending would change nothing
    statements.append(f"{removed}.remove()")
    statements += dice.shuffled(["layer(x)", "layer.forward(x)"])
    statements += [f"{handle}.remove()" for handle in dice.shuffled([before, after])]
    return PROGRAM.format(forward=forward, statements="\n".join(f"    {line}" for line in statements))
