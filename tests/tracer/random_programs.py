"""Random tensor programs of one op a line, with what a trace must say of each. Only numpy works that out."""

from typing import NamedTuple

import numpy as np

SIDE = 4  # every dimension has this size, so that any two tensors broadcast

# As the program has it, and in numpy.
NEW = {
    "{0} + {1}": np.add,
    "{0} - {1}": np.subtract,
    "{0} * 0.5": lambda a: a * 0.5,
    "3 - {0}": lambda a: 3 - a,
    "-{0}": np.negative,
    "{0} ** 2": np.square,
    "{0} @ {1}": np.matmul,
    "{0}.tanh()": np.tanh,
    "F.relu({0})": lambda a: np.maximum(a, 0),
    "torch.maximum({0}, {1})": np.maximum,
    "{0}.clone()": np.copy,
    "{0}.cumsum(0)": lambda a: a.cumsum(0),
    "{0}[[1, 0, 3, 3]]": lambda a: a[[1, 0, 3, 3]],
}
VIEWS = {
    "{0}[1]": lambda a: a[1],
    "{0}[..., 2]": lambda a: a[..., 2],
    "{0}.transpose(0, -1)": lambda a: a.swapaxes(0, -1),
    "{0}.detach()": lambda a: a[...],
    "{0}.unbind()": tuple,
}
IN_PLACE = {
    "{0} += 1": lambda a: (a, a + 1),
    "{0}.mul_(-2)": lambda a: (a, a * -2),
    "F.relu({0}, inplace=True)": lambda a: (a, np.maximum(a, 0)),
    "{0}.neg_()": lambda a: (a, -a),
    "{0}[1] = 0": lambda a: (a[1:2], 0),
}


class Line(NamedTuple):
    variable: str
    sources: list[int]  # the line that last wrote each operand
    operands: list[np.ndarray]
    results: list[np.ndarray]
    is_subscript: bool
    is_variable: bool  # the result is what `variable` holds in the end


class RandomProgram:
    def __init__(self, random, in_place):
        self.lines, self._texts, self._random = [], [], random
        self._arrays = {}  # by the expression that names each
        self._writers = {}
        for rank in (3, 2, 2, 1):
            array = np.array([random.randint(-4, 4) / 4 for _ in range(SIDE**rank)]).reshape((SIDE,) * rank)
            text = f"torch.tensor({array.tolist()}, dtype=torch.float64, requires_grad={not in_place})"
            self._add(text, [], array)
        while len(self.lines) < 24:
            self._try(random.choice([NEW, VIEWS, IN_PLACE if in_place else NEW]))
        self.source = "\n".join(self._texts)

    def _try(self, family):
        template = self._random.choice(list(family))
        names = self._random.sample(list(self._arrays), 1 + ("{1}" in template))
        arrays = [self._arrays[name] for name in names]
        if family is IN_PLACE:
            if "[" not in names[0] or "+=" not in template:  # a tuple's item cannot be assigned to
                self._change(template, names[0])
        elif family is not VIEWS or arrays[0].ndim > 1:
            result = family[template](*arrays)
            if np.ndim(result) and np.abs(result).max() < 1e3:
                self._add(template.format(*names), names, result)

    def _add(self, text, names, result):
        number, parts = len(self.lines) + 1, result if isinstance(result, tuple) else (result,)
        variable, is_split = f"v{number}", isinstance(result, tuple)
        self._note(f"{variable} = {text}", variable, names, parts, text.endswith("]"), not is_split)
        for place, part in enumerate(parts):
            name = f"{variable}[{place}]" if is_split else variable
            self._arrays[name], self._writers[name] = part, number

    def _change(self, template, name):
        array, is_subscript = self._arrays[name], "] =" in template
        part, numbers = IN_PLACE[template](array)
        after = array.copy()
        IN_PLACE[template](after)[0][...] = numbers
        self._note(template.format(name), name, [name], [] if is_subscript else [after], is_subscript, False)
        part[...] = numbers
        for other, elements in self._arrays.items():
            if _addresses(elements) & _addresses(part):
                self._writers[other] = len(self.lines)

    def _note(self, text, variable, names, results, is_subscript, is_variable):
        operands, results = [self._arrays[name].copy() for name in names], [r.copy() for r in results]
        sources = [self._writers[name] for name in names]
        self._texts.append(text)
        self.lines.append(Line(variable, sources, operands, results, is_subscript, is_variable))


def _addresses(array):
    return {array.ctypes.data + int(np.dot(index, array.strides)) for index in np.ndindex(array.shape)}


def expected_summary(array):
    std = array.std(ddof=1) if array.size > 1 else None
    return [array.mean(), std, array.min(), array.max(), (array == 0).mean(), 0]
