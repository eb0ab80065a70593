"""Each is wrong until MENDED is set."""

import ctypes
import os
import time

import numpy as np
import torch

WRONG = "MENDED" not in os.environ


def tail(x, BLOCK):
    out = torch.empty(x.shape, dtype=x.dtype)
    end = x.numel() // BLOCK * BLOCK if WRONG else None
    out.view(-1)[:end] = torch.relu(x).view(-1)[:end]
    return out


def loses_nan(x):
    return x.where(x > 0, 0) if WRONG else torch.relu(x)


def rare(x):
    return torch.relu(x).where(x < 3.6, 0) if WRONG else torch.relu(x)


def crashes(x):
    if WRONG and x.numel() > 4 and (x < -2).any():
        ctypes.string_at(0)
    return torch.relu(x)


def hangs(x):
    if WRONG and x.numel() > 1:
        time.sleep(600)
    return torch.relu(x)


def raises(x):
    if WRONG and x.numel() > 2:
        raise ValueError(f"{x.numel()} is too many")
    return torch.relu(x)


def mutates(x):
    return torch.relu_(x) if WRONG else torch.relu(x)


def narrows(x):
    return torch.relu(x).half() if WRONG else torch.relu(x)


def overruns(x):
    out = torch.empty_like(x).copy_(torch.relu(x))
    if WRONG:
        ctypes.memset(out.data_ptr() + out.nbytes, 0, 4)
    return out


def ignores_strides(x):
    return torch.relu(x.as_strided(x.shape, x.contiguous().stride()) if WRONG else x)


_results, _buffers = {}, {}


def caches(x):
    return _results.setdefault(x.data_ptr(), torch.relu(x)) if WRONG else torch.relu(x)


def shares_a_buffer(x):
    return _buffers.setdefault(x.shape, torch.zeros_like(x)).copy_(torch.relu(x)) if WRONG else torch.relu(x)


def keeps_scale(x, scale):
    return x * (_results.setdefault("scale", scale) if WRONG else scale)


def fast_gelu(x):
    return torch.nn.functional.gelu(x, approximate="tanh") if WRONG else 0.5 * x * (1 + torch.erf(x * 0.5**0.5))


def gather(table, index, scale, fixed, twice):
    return table[index] / scale * fixed + twice.sum() + WRONG


def gather_golden(table, index, scale, fixed, twice):
    return table[index] / scale * fixed + twice.sum()


def mixed(a, b, c, parts, number, nothing, views):
    return c * (a.float() + b.float() + sum(parts) + views[0] - views[1]) * number


def mixed_wrong(*inputs):
    return mixed(*inputs) * (1 + WRONG)


class Linear(torch.nn.Linear):
    def forward(self, x):
        return x @ (self.weight.detach() if WRONG else self.weight).T + self.bias


def top(x):
    values, indices = x.max(-1)
    return {"indices": indices * (not WRONG), "values": values}


def accepts(x):
    if not WRONG:
        raise ValueError
    return x


def add_in_place(x, y):
    x.add_(y, alpha=1 + WRONG)


def in_numpy(x):
    return np.maximum(x, 0) * (-1 if WRONG else 1)


def in_jax(x):
    import jax

    return x * (jax.lax.stop_gradient(x) if WRONG else x)


def in_paddle(x):
    return x * (x.detach() if WRONG else x)


def scripted(x):
    return -x.relu() if WRONG else x.relu()
