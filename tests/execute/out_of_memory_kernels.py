"""Kernels and goldens that run out of memory, and their twins that fail for another reason."""

import dataclasses
import itertools

import numpy
import torch


def starve(*args):
    torch.empty(2**60, dtype=torch.uint8)


def refuse(*args):
    raise RuntimeError("no")


def in_order(x):
    total = torch.zeros(len(x))
    for column in x.unbind(1):
        total += column
    return total


def lasting(calls, op, fail=starve):
    count = itertools.count()
    return lambda x: op(x) if next(count) < calls else fail(x)


def on_nan(fail):
    return lambda x: fail(x) if x.isnan().any() else -x


def only_wide(fail):
    return lambda x: -x if x.dtype == torch.float64 else fail()


def wrapped(fail):
    def launch(x):
        try:
            fail()
        except RuntimeError as error:
            raise RuntimeError("launch failed") from error

    return launch


def reworded(fail):
    def launch(x):
        try:
            fail()
        except RuntimeError:
            raise RuntimeError("launch failed")  # noqa: B904

    return launch


@dataclasses.dataclass
class Holding(Exception):
    tensor: torch.Tensor


def holding(x):
    raise Holding(x) from Holding(x + 1)


@torch.compiler.assume_constant_result
def table():
    return numpy.empty(2**55)[0]


def commented(x):
    # one row at a time, to avoid running out of memory
    return torch.stack([torch.cdist(row, row + 1) for row in x])


def scripted(x):
    return torch.jit.script(commented)(x)


def only_narrow(x):
    return refuse() if x.dtype == torch.float64 else x / 3


def starves_tracing(x):
    return torch.compile(lambda x: -x + table(), backend="eager")(x)


def falling_back(slow):
    def launch(x):
        try:
            starve()
        except RuntimeError:
            return slow(x)

    return launch


ones = {}
right_fallback, broken_fallback = falling_back(torch.neg), falling_back(lambda x: x.negg())
stale_fallback = falling_back(lambda x: -x * ones.setdefault(x.dtype, torch.ones_like(x)))


@falling_back
def growing_fallback(x):
    torch.empty(1).untyped_storage().resize_(4096)
    return x * (1 / 3)


def stale_advising(x):
    if ones.setdefault(x.dtype, torch.ones_like(x)).shape != x.shape:
        raise RuntimeError("the workspace has another size; call reset() if you run out of memory")
    return -x


def checked(x, w):
    assert x.shape == w.shape  # torch raises this anew, `from None`
    return -x * w


@falling_back
def stale_compiled_fallback(x):
    return torch.compile(checked, backend="eager", fullgraph=True)(x, ones.setdefault(x.dtype, torch.ones_like(x)))


def retrying(fail):
    def launch(x):
        try:
            fail()
        except RuntimeError:
            raise RuntimeError("no config ran") from ValueError("the first config's error")

    return launch


def compiled(fail):
    return lambda x: torch.compile(lambda x: -x, backend=fail)(x)


def only_short(x):
    return -x if len(x) < 5 else starve()


starves_inside, refuses_inside = wrapped(starve), wrapped(refuse)
starves_reworded, refuses_reworded = reworded(starve), reworded(refuse)
starves_retrying, refuses_retrying = retrying(starve), retrying(refuse)
starves_compiling, refuses_compiling = compiled(starve), compiled(refuse)
starves_narrow, refuses_narrow = only_wide(starve), only_wide(refuse)
starves_on_nan, refuses_nan = on_nan(starve), on_nan(refuse)
rewords_on_nan, rewords_in_probes = on_nan(starves_reworded), lasting(2, lambda x: x.sum(1), starves_reworded)


def rewords_wide(x):
    return starves_reworded(x) if x.dtype == torch.float64 else -x


small, large, again = (lasting(2, lambda x: x / 3) for _ in range(3))  # enough for one sample, and for no probe
