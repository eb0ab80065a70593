"""Cheap kernels, so that the tester's own cost is what shows."""

import torch


def bitwise_and(x, y):
    return ~(~x | ~y)


def bitwise_or(x, y):
    return ~(~x & ~y)


def bitwise_xor(x, y):
    return (x | y) & ~(x & y)


def maximum(x, y):
    return torch.where(x > y, x, y)


def add(x, y, alpha):
    return x + alpha * y
