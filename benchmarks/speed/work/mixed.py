"""Kernels of 16-bit tensors that compute in float32, and their references."""

import torch.nn.functional as F


def matmul(a, b):
    return (a.float() @ b.float()).to(a.dtype)


def rms_norm(x, weight):
    wide = x.float()
    return (wide * (wide.square().mean(-1, True) + 1e-5).rsqrt() * weight).to(x.dtype)


def layer_norm(x, weight, bias):
    centred = x.float() - x.float().mean(-1, True)
    return (centred * (centred.square().mean(-1, True) + 1e-5).rsqrt() * weight + bias).to(x.dtype)


def attention(q, k, v):
    weights = (q.float() @ k.float().mT * q.size(-1) ** -0.5).softmax(-1)
    return (weights.to(v.dtype).float() @ v.float()).to(v.dtype)


def matmul_reference(a, b):
    return a @ b


def rms_norm_reference(x, weight):
    return F.rms_norm(x, x.shape[-1:], weight, 1e-5)


def layer_norm_reference(x, weight, bias):
    return F.layer_norm(x, x.shape[-1:], weight, bias)


def attention_reference(q, k, v):
    return F.scaled_dot_product_attention(q, k, v)
