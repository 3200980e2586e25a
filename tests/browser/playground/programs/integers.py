"""Prints integers from numpy on their way into tensors. A browser must print what a laptop does."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import randint
from torch.utils.data import DataLoader
from torchvision import transforms

np.random.seed(0)
scores = np.array([[0.1, 0.9], [0.8, 0.2], [0.3, 0.7]])

# Arrays from numpy's functions.
print(repr(np.array([1, 2])), repr(np.arange(3, dtype=np.int32)), np.zeros(1, "int32").dtype)
made = [np.arange(3), np.full(2, 7), np.zeros(2, int), np.ones(2, dtype=int), randint(0, 3, 4)]
made += [np.argmax(scores, 1), np.argsort(scores), *np.where(scores > 0.5), np.repeat([0, 1], 2)]
made += [*np.unique([3, 3, 5], return_counts=True), np.random.choice(5, 3), np.random.permutation(4)]
made += [np.bincount(torch.tensor([1, 1]).numpy()), np.digitize(scores[0], [0.5]), np.sum(scores > 0.5, 1)]
made += [np.random.binomial(np.array([10, 20]), 0.5)]
print(*[f"{each.dtype} {each.tolist()}" for each in made], sep="\n")
print(np.arange(100_000).sum(), np.array([50_000]) ** 2, np.prod([2**20, 2**20]), np.cumsum([2**30] * 3))
print(np.sum(np.full(3, 2**30, np.int32)), repr(np.sum(np.ones(2, np.uint8))))
print(repr(np.random.randint(2**32)), np.random.randint(2**40, size=2), np.array([2**40], dtype=int))

names = {}
exec("from numpy import *", names)
print(names["arange"](2).dtype)

# A tensor shares their memory.
array = np.array([1, 2])
shared = torch.from_numpy(array)
array[0] = 5
print(shared, np.asarray(array) is array)

# Arrays from methods and operators, by every way into a tensor.
rng = np.random.default_rng(0)
for labels in [
    scores.argmax(1),
    (scores[:, 0] > 0.5).astype(int),
    (scores[:, 0] > 0.5) * 1,
    rng.permutation(3),
]:
    tensors = [
        torch.from_numpy(labels),
        torch.tensor(labels),
        torch.as_tensor(labels),
        torch.tensor(labels[0]),
    ]
    tensors += [torch.tensor(list(labels)), torch.tensor([labels, labels]), *DataLoader(labels, batch_size=3)]
    tensors += [*DataLoader([labels], batch_size=None), transforms.ToTensor()(labels[None])]
    print({each.dtype for each in tensors}, F.cross_entropy(torch.ones(3, 3), tensors[0]))
print(np.argsort(torch.tensor([0.5, 0.1])))

# int32 that was asked for stays int32, and is no label.
narrow = [np.ones(3, np.int32), scores.argmax(1).astype("int32"), torch.ones(3).int().numpy()]
print({torch.from_numpy(each).dtype for each in narrow}, torch.tensor(np.int32(1)), narrow[2].dtype)
try:
    F.cross_entropy(torch.ones(3, 3), torch.from_numpy(narrow[0]))
except RuntimeError as error:
    print(error)
