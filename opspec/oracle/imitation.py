"""One run of the golden in float64, with the rounding errors that a correct kernel may make. See docs/auto.md."""

from __future__ import annotations

import math
import random
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from opspec.oracle.dispatch_modes import WIDER, Args, float64s
from opspec.oracle.noise import by_place, by_value, low_bits
from opspec.oracle.op_traits import FEW, operation_terms
from opspec.tensors import at_precision, by_parts, inexact, leaves, mapped, widened

ROUNDING = 0.21  # the RMS relative error of one rounding, in eps
TFLOAT32 = 2.0**-9  # twice its eps, since tensor cores cut the other bits off and do not round
ARITHMETIC = ("add", "sub", "rsub", "mul", "div")  # these hide no step of their own
LONGEST_DRIFT = 8192  # terms; a kernel is expected to cut a longer sum into blocks
WORST_SUM = 2.0**-4  # however long a sum and narrow its accumulator, a result that is further off is of no use


class Precision(NamedTuple):
    """What a correct kernel may be using."""

    arithmetic: torch.dtype
    storage: torch.dtype | None = None  # of 16 bits, in which it may hold what it sums or saves for its backward
    inputs: float = 0.0  # the eps to which it may round its inputs on the way, if coarser than the arithmetic's
    mixed: bool = False  # whether some inputs have 16 bits, so that the others are wide on purpose
    float8: bool = False  # whether some have 8, whose products tensor cores sum in few more bits than float16 has

    @classmethod
    def of(cls, inputs: Iterable[Tensor], output: torch.dtype, compute: str | None) -> Precision:
        given = {t.dtype.to_real() for t in inputs}
        dtypes = given | ({output.to_real()} if inexact(output) else set())
        arithmetic = torch.float64 if dtypes == {torch.float64} else torch.float32
        if compute not in (None, "tfloat32"):
            arithmetic = getattr(torch, str(compute))
        narrow = [dtype for dtype in (*dtypes, arithmetic) if dtype.itemsize == 2]
        # Nothing is computed in float8, so its values pass through 16 bits.
        default = torch.bfloat16 if any(dtype.itemsize == 1 for dtype in dtypes) else None
        storage = max(narrow, key=lambda dtype: torch.finfo(dtype).eps, default=default)
        mixed, float8 = storage in given and not compute, any(dtype.itemsize == 1 for dtype in given)
        found = cls(arithmetic, storage, TFLOAT32 if compute == "tfloat32" else 0.0, mixed, float8)
        narrow_output = inexact(output) and output.to_real().itemsize < 4
        return found.coarse() if narrow_output or arithmetic.itemsize < 4 else found

    def coarse(self) -> Precision:
        return self._replace(inputs=max(self.inputs, torch.finfo(self.storage).eps)) if self.storage else self

    @property
    def eps(self) -> float:
        return torch.finfo(self.arithmetic).eps

    @property
    def step(self) -> float:
        """The error of one operation. Maths libraries are 2 ulps off in float32, and half an ulp in 16 bits."""
        return self.eps * (2 if self.arithmetic.itemsize > 2 else 0.5)

    def summing(self, terms: float, repeats: float = 0.0) -> float:
        """The error of adding terms one by one. Equal terms round alike, so their errors drift and do not average."""
        return min(self.eps * (math.sqrt(terms) / 8 + repeats * min(terms, LONGEST_DRIFT) / 16), WORST_SUM)

    def truncating(self, terms: float, one_sign: bool) -> float:
        """The error of tensor cores, which cut bits off as they add 16-bit products. Measured on an H100."""
        return terms * 2.0**-28 * (1 if one_sign else 0.2) if self.storage else 0.0


class Terms(NamedTuple):
    """What the values of a summed operand are like. Finding that waits for the device, so a loop does it once."""

    alike: float  # see `repeats`
    equal: float  # the same, for values that are equal and too long to sum exactly
    one_sign: bool
    wide: bool  # whether any has over 11 bits

    @classmethod
    def of(cls, t: Tensor, count: float, eps: float, alone: bool) -> Terms:
        if t.dtype != torch.float64 or t.layout != torch.strided:
            return cls(0.0, 0.0, False, False)
        wide, one_sign = bool(low_bits(t, 11).any()), not ((t > 0).any() and (t < 0).any())
        return cls(repeats(t, count, eps, zeros=alone), wide * alone and repeats(t, count, 0.0), one_sign, wide)


@dataclass
class Trace:
    """What the runs so far have shown of the golden."""

    rounds: bool = False
    opaque: bool = False  # it rounds where torch's operations do not show it, as in NumPy or C
    sums: bool = False
    coarse: bool = False  # it narrows computed values, or sums their products, which tensor cores take in 16 bits
    averages: bool = False  # it weights a value by a constant just under 1
    operands: dict[object, Terms] = field(default_factory=dict)  # by operation and shapes


class Origin(NamedTuple):
    """Of a tensor's values. A copy or a selection has that of its sources."""

    inputs: frozenset[int]  # the addresses of those that it depends on; none for a constant
    computed: bool = False
    saved: bool = False  # computed in the forward pass
    product: bool = False  # of two tensors, one of them computed


class Use(NamedTuple):
    """What an operation does with an operand."""

    terms: float  # the length of the sum that it goes into, or 0
    equal: float  # as in `Terms`
    factor: bool  # of a product, summed or not
    backward: bool


class Imitation:
    """Intercepts the golden's operations. Runs with the same seed and opposite gains make opposite errors."""

    def __init__(self, precision: Precision, trace: Trace, seed: int, gain: float) -> None:
        self.precision, self.trace, self.seed, self.gain = precision, trace, seed, gain
        self.draws = random.Random(seed)

    def __call__(self, func: Any, args: Args, kwargs: dict[str, Any]) -> Any:
        floats = [t for _, t in leaves(args) if inexact(t.dtype)]
        sources = list(map(_origin, floats))
        inputs, computed = frozenset().union(*(each.inputs for each in sources)), any(each.computed for each in sources)
        self.trace.coarse |= computed and any(t.element_size() <= 2 for t in floats)
        if not (terms := operation_terms(func, args, kwargs)):
            result, origin = func(*args, **kwargs), Origin(inputs, computed, any(each.saved for each in sources))
        else:
            backward = torch._C._current_graph_task_id() != -1
            result = self._rounded(func, args, kwargs, terms, backward)
            product = func.overloadpacket is torch.ops.aten.mul and len({id(t) for t in floats if t.ndim}) > 1
            origin = Origin(inputs, bool(inputs), bool(inputs) and not backward, product and computed)
        for _, t in leaves(result):
            if t.layout == torch.strided:  # views share the storage, and so the origin
                t.untyped_storage().opspec_origin = origin  # type: ignore[attr-defined]
        return result

    def _rounded(self, func: Any, args: Args, kwargs: dict[str, Any], terms: list[float], backward: bool) -> Any:
        name = func.overloadpacket.__name__.rstrip("_")
        summed = [(t, n) for (_, t), n in zip(leaves(args), terms, strict=True) if n > FEW]
        # A loss sums two operands too, but uses each element once.
        contracts = len(summed) > 1 and any(n < t.numel() for t, n in summed)
        found = {id(t): (n, self._terms((func, i, t.shape), t, n, len(summed) == 1)) for i, (t, n) in enumerate(summed)}
        size = self._sum_error(summed, [*found.values()], contracts) if summed else self._step_error(name, args[-1])

        def operand(t: Tensor) -> Tensor:
            if t.dtype not in WIDER.values() or t.layout != torch.strided:
                return t
            count, equal = (found[id(t)][0], found[id(t)][1].equal) if id(t) in found else (0.0, 0.0)
            use = Use(count, equal, contracts or name in ("mul", "div"), backward)
            return by_parts(partial(self._operand, _origin(t), use), t)

        errors = self._own_error(func, args, kwargs) if name not in ARITHMETIC and not contracts else []
        kept = args[: func._schema.is_mutable]  # an in-place operation must get the very tensor
        try:
            result = func(*kept, *mapped(operand, tuple(args[len(kept) :])), **kwargs)
        except RuntimeError:  # an operand has moved off the edge of the operation's domain
            result = func(*args, **kwargs)
        for i, t in enumerate(float64s(result)):
            # A value that fits float32 is exact in a kernel too, unless it multiplies by a rounded reciprocal.
            rounds = low_bits(t, 24) != 0
            if name == "div" and not kwargs.get("rounding_mode") and not result.is_complex():
                rounds |= (low_bits(torch.as_tensor(args[1], dtype=torch.float64), 1) != 0).to(t.device)
            self.trace.rounds = self.trace.rounds or bool(rounds.any())
            t.mul_(by_value(t, self.draws).mul_(rounds).mul_(size * self.gain).add_(1))
            if errors:
                t.add_(errors[i], alpha=self.gain)
        return result

    def _terms(self, key: object, t: Tensor, count: float, alone: bool) -> Terms:
        known, key = self.trace.operands, (key, _origin(t)[1:], len(_origin(t).inputs), self.precision.eps)
        return known.get(key) or known.setdefault(key, Terms.of(t, count, self.precision.eps, alone))

    def _sum_error(
        self, summed: list[tuple[Tensor, float]], found: list[tuple[float, Terms]], contracts: bool
    ) -> float:
        precision, origins, count = self.precision, [_origin(t) for t, _ in summed], max(n for n, _ in found)
        wide = any(each.computed for each in origins) or any(each.wide for _, each in found)
        self.trace.sums = True
        self.trace.coarse |= (len(summed) > 1 and wide) or origins[0].product or (contracts and precision.float8)
        drift = precision.truncating(count, all(each.one_sign for _, each in found)) if contracts else 0.0
        return math.hypot(precision.step, precision.summing(count, min(each.alike for _, each in found)), drift)

    def _step_error(self, name: str, constant: Any) -> float:
        """Beside a weight such as 0.999, a small constant is only as good as 1 - 0.999 is in float32."""
        if name not in ("mul", "div") or not isinstance(constant, float):
            return self.precision.step
        self.trace.averages |= 0.75 < constant < 1
        return self.precision.step * (0.25 / constant if self.trace.averages and 2**-16 < constant < 0.25 else 1)

    def _operand(self, origin: Origin, use: Use, t: Tensor) -> Tensor:
        precision, draws, steps = self.precision, self.draws, None
        is_input = origin.inputs and not origin.computed
        # What combines inputs, as a residual or logits do, may be stored in 16 bits before it is summed.
        stored = use.terms and (precision.inputs or len(origin.inputs) > 1)
        if is_input and precision.inputs:
            steps, exact = by_value(t, draws), low_bits(t, 1) == 0
            if use.terms:  # partial sums may be rounded too, so terms that cancel leave an error, unless they are exact
                steps.addcmul_(by_place(t, draws), ~exact, value=0.6)
            if not use.factor:
                # A difference, a norm or a softmax takes a common offset away before it rounds. An input that is
                # kept wider than the others, such as a log gate, is narrowed only to be multiplied.
                distance = (t - t.nan_to_num(0, 0, 0).mean()).abs_().add_(2).div_(t.abs()).nan_to_num_(1).clamp_(max=1)
                steps.mul_(distance).mul_(~exact & (low_bits(t, 11) == 0) if precision.mixed else ~exact)
            steps.mul_(ROUNDING * precision.inputs)
        elif is_input and not use.terms:
            # A kernel may be exact for inputs that are a little off. Short values stay, so that exact ties do.
            steps = by_value(t, draws).mul_(low_bits(t, 12) != 0).mul_(precision.step)
        elif origin.computed and precision.coarse().inputs and (stored or (origin.saved and use.backward)):
            steps = by_value(t, draws).mul_(ROUNDING * precision.coarse().inputs)
        if use.terms:
            steps = by_place(t, draws) * precision.summing(use.terms, use.equal) + (0 if steps is None else steps)
        return t if steps is None else steps.mul_(self.gain).add_(1).mul_(t)

    def _own_error(self, func: Any, args: Args, kwargs: dict[str, Any]) -> list[Tensor]:
        """What a fused operation loses inside, as gelu does in 1 + erf: its float32 error, on nearby operands."""
        if not self.seed or kwargs.keys() & {"out", "dtype"}:  # most samples need only the first run, so it is cheap
            return []

        def near(t: Tensor) -> Tensor:
            shift = 2 ** (-7 if self.seed % 2 else -12)  # towards zero, which is inside most domains
            moved = by_parts(lambda real: real * (1 - (by_value(real, self.draws) + 2) * shift), t)
            return moved.to(at_precision(t.dtype, torch.float32))

        with suppress(RuntimeError):
            narrow = mapped(lambda t: near(t) if t.dtype in WIDER.values() else t.clone(), args)
            wide = mapped(lambda t: widened(t) if inexact(t.dtype) else t, narrow)
            pairs = zip(leaves(func(*wide, **kwargs)), leaves(func(*narrow, **kwargs)), strict=True)
            errors = float64s([b - a for (_, a), (_, b) in pairs if inexact(a.dtype)])
            return [t.nan_to_num_(0.0, 0.0, 0.0).mul_(self.precision.eps * 2**23) for t in errors]
        return []


def _origin(t: Tensor) -> Origin:
    """What no operation has made is an input."""
    storage = t.untyped_storage() if t.layout == torch.strided else None
    return getattr(storage, "opspec_origin", None) or Origin(frozenset([0 if storage is None else storage.data_ptr()]))


def repeats(t: Tensor, terms: float, eps: float, zeros: bool = False) -> float:
    """1 for terms that a running sum cannot tell apart, 1 / sqrt(k) for k such values, and 0 for varied ones.

    `zeros` count where they may be summed as something else, as a norm sums their distance from the mean.
    """
    share = 0.0
    for axis in range(t.ndim if terms > 32 and t.layout == torch.strided and t.numel() else 0):
        if t.shape[axis] >= 8:
            line = widened(t.movedim(axis, -1)[(0,) * (t.ndim - 1)][:: t.shape[axis] // 96 | 1][:192]).real
            line = line[line.isfinite() & ((line != 0) | zeros)]
            line = line.square() if (line < 0).any() else line  # as a variance or a norm sums them
            alike = (line[:, None] - line).abs() <= line.mean() * min(terms, LONGEST_DRIFT) * eps / 2
            share = max(share, (int(alike.sum()) - len(line)) / max(len(line), 2) ** 2)
    return math.sqrt(max(share - 1 / 128, 0))
