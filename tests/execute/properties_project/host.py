"""Kernels in torch that keep or break a property."""

import itertools

import torch
from torch import Tensor

_calls = itertools.count()


def row_sum(x):
    total = x.new_zeros(len(x))
    for column in x.unbind(1):
        total = total + column
    return total


def row_sum_in_any_order(x):
    return row_sum(x.roll(next(_calls), 1))


def row_sum_split_if_few_rows(x):
    return row_sum(x) if len(x) > 2 else sum(map(row_sum, x.chunk(4, 1)))


def row_sum_of_even_batches(x):
    assert len(x) % 2 == 0
    return row_sum(x)


def row_sum_wrong_for_one_row(x):
    return row_sum(x) + (len(x) == 1)


def positives(x):
    return x.where(x > 0, next(_calls))


def column_sum(x):
    return row_sum(x.T)


class _Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, w, row_sum):
        ctx.save_for_backward(x, w)
        ctx.row_sum = row_sum
        return x * w

    @staticmethod
    def backward(ctx, grad):
        x, w = ctx.saved_tensors
        return grad * w, ctx.row_sum((grad * x).T), None


def scale(x, w):
    return _Scale.apply(x, w, row_sum)


def scale_with_any_order_backward(x, w):
    return _Scale.apply(x, w, row_sum_in_any_order)


def _doubling(name, fake):
    @torch.library.custom_op(f"properties::{name}", mutates_args=())
    def double(x: Tensor) -> Tensor:
        return x * 2

    double.register_fake(fake)
    return double


double = _doubling("double", torch.empty_like)
double_with_wrong_fake = _doubling("wrong_fake", lambda x: x.new_empty(x.shape[::-1]))


class _Double(torch.autograd.Function):
    """Its ops have no backward of their own, and need none."""

    @staticmethod
    def forward(ctx, x, in_backward):
        ctx.op = in_backward
        return double(x)

    @staticmethod
    def backward(ctx, grad):
        return ctx.op(grad), None


def double_in_function(x):
    return _Double.apply(x, double)


def wrong_fake_in_backward(x):
    return _Double.apply(x, double_with_wrong_fake)


@torch.library.custom_op("properties::log", mutates_args=())
def log(x: Tensor) -> Tensor:
    return x.log()


log.register_fake(torch.empty_like)
