"""Wrong kernels, made out of the golden. Each kind is a row of `KINDS` and a function."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import torch
from torch import Tensor

from opspec.audit import structured
from opspec.audit.operators import Mutant, Mutants, MutationInput, altering, misreading, returning
from opspec.memory.poison import Role, word
from opspec.oracle.reference import Outputs
from opspec.tensors import bits, computable, expands_to, inexact, name_of

BLOCK = 16
SMALL = 1e-6
# `auto` itself grants bfloat16 several percent, and float8 far more.
EXCESS = {torch.float64: 0.03, torch.float32: 0.03, torch.float16: 0.03, torch.bfloat16: 0.1}
NARROWER = {
    torch.float64: torch.float32,
    torch.float32: torch.float16,
    torch.int64: torch.int32,
    torch.int32: torch.int16,
}
BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}


def _lookalikes(data: MutationInput, result: Tensor) -> dict[str, Tensor]:
    """The inputs that could stand in for a result."""
    fitting = {name: t for name, t in data.operands if expands_to(t, result.shape)}
    floating = result.is_floating_point()
    return {name: t for name, t in fitting.items() if t.dtype == result.dtype or (floating and t.is_floating_point())}


def _negated(t: Tensor) -> Tensor:
    return t if t.dtype == torch.bool else -t


def _unsigned(t: Tensor) -> Tensor:
    return t if t.is_complex() else _negated(t).where(t < 0, t)


def _tail(t: Tensor) -> Tensor:
    """A view of the last, partial block of each row."""
    return t[..., t.size(-1) // BLOCK * BLOCK :] if t.ndim else t[None][:0]


def zeros(data: MutationInput) -> Mutants:
    for name in data.right:
        yield Mutant(f"gives zeros as {data.called(name)}", altering(name, torch.zeros_like), name)


def constant(data: MutationInput) -> Mutants:
    for name, t in data.results.items():
        if t.numel() and not t.is_complex():
            value = computable(t).reshape(-1)[:1].nan_to_num(1, 1, 1).item() or 1
            words = f"gives the constant {value:.6g} as {data.called(name)}"
            yield Mutant(words, altering(name, partial(_filled, value)), name)


def _filled(value: float, t: Tensor) -> Tensor:
    return torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None).to(t).expand_as(t).clone()


def copy(data: MutationInput) -> Mutants:
    for name, result in data.results.items():
        for source in _lookalikes(data, result):
            words = f"gives a copy of {source} as {data.called(name)}"
            yield Mutant(words, returning(name, (source,), torch.clone), f"{name} {source}")


def negation(data: MutationInput) -> Mutants:
    for name, result in data.results.items():
        for source in _lookalikes(data, result) if result.dtype.is_signed else ():
            words = f"gives -{source} as {data.called(name)}"
            yield Mutant(words, returning(name, (source,), _negated), f"{name} {source}")


def other_operator(data: MutationInput) -> Mutants:
    for name, result in data.results.items():
        if not inexact(result.dtype) and len(pair := tuple(_lookalikes(data, result))[:2]) == 2:
            for sign, combine in BITWISE.items():
                words = f"gives {pair[0]} {sign} {pair[1]} as {data.called(name)}"
                yield Mutant(words, returning(name, pair, partial(_on_integers, combine)), f"{name} {sign}")


def _on_integers(combine: Callable[[Tensor, Tensor], Tensor], a: Tensor, b: Tensor) -> Tensor:
    return combine(a.long(), b.long())


def wrong_sign(data: MutationInput) -> Mutants:
    for name, t in data.results.items():
        if t.dtype.is_signed:
            yield Mutant(f"flips the sign of {data.called(name)}", altering(name, _negated), name)


def sign_ignored(data: MutationInput) -> Mutants:
    for name, t in data.operands:
        if t.dtype.is_signed and not t.is_complex():
            yield Mutant(f"ignores the sign of {name}", misreading(name, _unsigned), name)


def tail_unwritten(data: MutationInput) -> Mutants:
    def change(name: str, data: MutationInput) -> Outputs:
        if name not in data.right:
            return {}
        t = data.right[name].clone()
        if name in data.inputs and data.inputs[name].shape == t.shape:  # an op in place
            _tail(t).copy_(_tail(data.inputs[name]))
        else:
            bits(_tail(t)).fill_(word(Role.BLANK, t.dtype))
        return {name: t}

    for name in data.results:
        words = f"never writes the last partial block of {BLOCK} in each row of {data.called(name)}"
        yield Mutant(words, partial(change, name), name)


def tail_unread(data: MutationInput) -> Mutants:
    def cut(t: Tensor) -> Tensor:
        t = t.clone()
        _tail(t).zero_()
        return t

    for name, _ in data.operands[:1]:
        words = f"takes the last partial block of {BLOCK} in each row of {name} for zeros"
        yield Mutant(words, misreading(name, cut), name)


def nan_swallowed(data: MutationInput) -> Mutants:
    for name, t in data.results.items():
        if inexact(t.dtype):
            words = f"gives a number where {data.called(name)} should be NaN"
            yield Mutant(words, altering(name, lambda t: t.masked_fill(t != t, 0)), name)


def flushed(data: MutationInput) -> Mutants:
    def flush(t: Tensor) -> Tensor:
        return t.masked_fill(t.abs() < SMALL, 0) if t.is_floating_point() else t

    for name, t in data.results.items():
        if inexact(t.dtype):
            yield Mutant(f"gives 0 where {data.called(name)} is smaller than {SMALL:g}", altering(name, flush), name)


def scaled(data: MutationInput) -> Mutants:
    for name, t in data.right.items():
        if excess := EXCESS.get(t.dtype.to_real()):
            words = f"makes {data.called(name)} {excess:.0%} too large in {name_of(t.dtype)}"
            yield Mutant(words, altering(name, partial(operator.mul, 1 + excess), t.dtype), f"{name} {t.dtype}")


def narrowed(data: MutationInput) -> Mutants:
    def narrow(dtype: torch.dtype, t: Tensor) -> Tensor:
        if not dtype.is_floating_point:
            return t.to(dtype)
        mantissa, _ = torch.frexp(t.double())  # the range stays, or the first overflow would kill this mutant
        short = (t * (mantissa.to(dtype) / mantissa)).to(t.dtype)
        return short.where(short.isfinite(), t)

    for name, t in data.results.items():
        if dtype := NARROWER.get(t.dtype):
            words = f"keeps only the precision of {name_of(dtype)} where {data.called(name)} is {name_of(t.dtype)}"
            yield Mutant(words, altering(name, partial(narrow, dtype), t.dtype), f"{name} {t.dtype}")


def swapped(data: MutationInput) -> Mutants:
    def change(one: str, other: str, data: MutationInput) -> Outputs:
        inputs = data.inputs
        return data.given({one: inputs[other], other: inputs[one]}) if one in inputs and other in inputs else {}

    for (one, a), (other, b) in combinations(data.operands, 2):
        if a.dtype == b.dtype and a.shape == b.shape:
            yield Mutant(f"swaps {one} and {other}", partial(change, one, other), f"{one} {other}")


class Kind(NamedTuple):
    make: Callable[[MutationInput], Mutants]
    # Where several answers are right, this may give one of them, so an output's `check` decides.
    arguable: bool = False


KINDS = {
    "zeros": Kind(zeros),
    "constant": Kind(constant),
    "copy": Kind(copy),
    "negation": Kind(negation),
    "other-operator": Kind(other_operator),
    "wrong-sign": Kind(wrong_sign, arguable=True),
    "sign-ignored": Kind(sign_ignored, arguable=True),
    "tail-unwritten": Kind(tail_unwritten),
    "tail-unread": Kind(tail_unread, arguable=True),
    "nan-swallowed": Kind(nan_swallowed),
    "flushed": Kind(flushed),
    "scaled": Kind(scaled),
    "narrowed": Kind(narrowed, arguable=True),
    "swapped": Kind(swapped, arguable=True),
    "sequences-joined": Kind(structured.sequences_joined, arguable=True),
    "sequences-equal": Kind(structured.sequences_equal, arguable=True),
    "whole-pages": Kind(structured.whole_pages, arguable=True),
    "table-ignored": Kind(structured.table_ignored, arguable=True),
    "indices-ignored": Kind(structured.indices_ignored, arguable=True),
    "padding-read": Kind(structured.padding_read, arguable=True),
    "nibbles-swapped": Kind(structured.nibbles_swapped, arguable=True),
    "first-scale": Kind(structured.first_scale, arguable=True),
    "last-tensor-skipped": Kind(structured.last_tensor_skipped),
}


def mutants_of(data: MutationInput) -> Mutants:
    """Those that suit the inputs and outputs of this sample."""
    return (replace(mutant, kind=name) for name, kind in KINDS.items() for mutant in kind.make(data))
