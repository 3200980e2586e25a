"""Tensors: where each came from, its numbers, its autograd graph, and the optimizers that change it."""
