"""Each function with a `fault` argument is correct without it, and always once MENDED is set."""

import os

import numpy as np
import torch
import torch.nn.functional as F


def has(fault, name):
    return fault == name and "MENDED" not in os.environ


class PaddedSquare(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, lens, fault):
        out = torch.empty_like(x)
        for row, length in enumerate(lens.tolist()):
            length -= has(fault, "short") and length > 1
            out[row, :length] = x[row, :length] ** 2
        ctx.save_for_backward(x, lens)
        ctx.fault = fault
        return out

    @staticmethod
    def backward(ctx, upstream):
        x, lens = ctx.saved_tensors
        grad = torch.empty_like(x)
        for row, length in enumerate(lens.tolist()):
            grad[row, :length] = (3 if has(ctx.fault, "backward") else 2) * x[row, :length] * upstream[row, :length]
        return grad, None, None


def padded_square(x, lens, fault=None):
    return PaddedSquare.apply(x, lens, fault)


def unit_interval(x, fault=None):
    out = x.sigmoid()
    if has(fault, "above_one"):
        return out.where(out < 1, 1 + 2**-23)
    return out.sqrt() if has(fault, "values") else out


def quantize(x, fault=None, top=127):
    scale = x.abs().amax(-1, True).float().clamp(min=1e-30) / top
    codes = x / scale
    codes = codes.trunc() if has(fault, "truncates") else codes.floor() if has(fault, "floors") else codes.round()
    if has(fault, "other_scale"):
        scale = scale * top / 128.5
    if has(fault, "one_code"):
        codes[..., -1] = -codes[..., -1]
    return codes.clamp(-127, 127).to(torch.int8), scale


def quantize_float8(x, fault=None, powers=False):
    scale = x.abs().amax(-1, True).float().clamp(min=1e-30) / 448
    stored = 2 ** scale.log2().ceil() if powers else scale
    return (x / (scale if has(fault, "unrounded_scale") else stored)).clamp(-448, 448).to(torch.float8_e4m3fn), stored


def quantize_int4(x, fault=None, top=7):
    scale = x.abs().amax(-1, True).float().clamp(min=1e-30) / top
    codes = ((x / scale).round().clamp(-7, 7) + 8).to(torch.uint8)
    low, high = (codes[..., 1::2], codes[..., ::2]) if has(fault, "nibbles") else (codes[..., ::2], codes[..., 1::2])
    return low | high << 4, scale


class Dropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, p, seed, fault):
        generator = np.random.default_rng(
            None if has(fault, "unseeded") else 1 if has(fault, "one_seed") else int(seed)
        )
        shape = x.shape[-1:] if has(fault, "same_rows") else x.shape
        rate = 0.8 * p if has(fault, "rate") else p
        keep, other = (torch.from_numpy(np.asarray(generator.random(shape) >= rate)).to(x.device) for _ in range(2))
        ctx.keep, ctx.scale = other if has(fault, "new_mask") else keep, 1 if has(fault, "no_rescale") else 1 / (1 - p)
        return torch.where(keep, x.float() * ctx.scale, 0).to(x.dtype)

    @staticmethod
    def backward(ctx, upstream):
        return torch.where(ctx.keep, upstream.float() * ctx.scale, 0).to(upstream.dtype), None, None, None


def dropout(x, p, seed, fault=None):
    return Dropout.apply(x, p, seed, fault)


def summed_dropout(x, seed, fault=None):
    return dropout(x.tanh(), 0.4, seed, fault).view(-1, 8).sum(-1)


def nucleus(logits, p, past=False):
    probs, tokens = logits.softmax(-1).sort(-1, descending=True)
    before = probs.cumsum(-1) - probs
    kept = (F.pad(before, (1, -1)) if past else before) < p
    return torch.zeros_like(probs).scatter(-1, tokens, probs * kept)


def top_p_golden(logits, p):
    return torch.multinomial(nucleus(logits, p), 1)[:, 0]


def top_p(logits, seeds, p, fault=None):
    probs = nucleus(logits, p, past=has(fault, "one_more"))
    probs = probs.sqrt() if has(fault, "temperature") else probs
    draws = torch.from_numpy(np.random.default_rng(seeds.tolist()).random((len(probs), 1))).to(probs)
    sums = probs.cumsum(-1)
    return (sums < draws * sums[:, -1:]).sum(-1)


class BatchNorm(torch.nn.BatchNorm1d):
    def __init__(self, channels, fault=None):
        super().__init__(channels)
        self.fault = fault

    def forward(self, x):
        if self.training:
            self.num_batches_tracked += 1
            self.running_mean = self.running_mean.lerp(x.detach().mean(0), self.momentum)
            self.running_var.lerp_(x.detach().var(0, correction=int(not has(self.fault, "biased"))), self.momentum)
        return F.batch_norm(x, None, None, self.weight, self.bias, True)


def sgd(xs, grads, fault=None):
    for i, grad in enumerate(grads[: -1 if has(fault, "skips_last") else None]):
        if has(fault, "rebinds"):
            xs[i] = xs[i] - grad / 4
        else:
            xs[i] -= grad / 4


def shift(x, table, fault=None):
    out = x + torch.from_numpy(table[0]).to(x)
    if has(fault, "overwrites"):
        table[0][:] = 0
    return out
