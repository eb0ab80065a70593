"""One run of the golden in float64, with a correct kernel's rounding errors. See docs/internals/auto.md."""

from __future__ import annotations

import math
import random
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from opspec.containers import leaves, mapped
from opspec.oracle.dispatch_modes import WIDER, Args, also_written, float64s
from opspec.oracle.noise import by_place, by_value, low_bits
from opspec.oracle.op_traits import FEW, SMALL, operation_terms
from opspec.oracle.precision import ROUNDING, Precision, Terms
from opspec.tensors import at_precision, by_parts, inexact, widened

ARITHMETIC = ("add", "sub", "rsub", "mul", "div")  # these hide no step of their own
PRODUCTS = ("mm", "bmm", "addmm", "baddbmm", "mv", "dot")  # a kernel gives these to tensor cores, however short
SHIFTED = ("_softmax", "_log_softmax", "_safe_softmax", "logsumexp")  # these sum exp(x - max)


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
    sums_exactly: bool  # whether its sums are exact if it holds only powers of two
    pointwise: bool
    backward: bool


class Imitation:
    """Intercepts the golden's operations. Runs with the same seed and opposite gains make opposite errors."""

    def __init__(self, precision: Precision, trace: Trace, seed: int, gain: float) -> None:
        self.precision, self.trace, self.seed, self.gain = precision, trace, seed, gain
        self.draws, self._narrow = random.Random(seed), ROUNDING * precision.coarse().inputs

    def __call__(self, func: Any, args: Args, kwargs: dict[str, Any]) -> Any:
        floats = [t for _, t in leaves(args) if inexact(t.dtype)]
        sources = list(map(_origin, floats))
        inputs, computed = frozenset().union(*(each.inputs for each in sources)), any(each.computed for each in sources)
        narrows = func.overloadpacket.__name__ in PRODUCTS or any(t.element_size() <= 2 for t in floats)
        self.trace.coarse |= computed and narrows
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
        name, pointwise = func.overloadpacket.__name__.rstrip("_"), torch.Tag.pointwise in func.tags
        summed = [(t, n) for (_, t), n in zip(leaves(args), terms, strict=True) if n > FEW]
        # A loss sums two operands too, but uses each element once.
        contracts = len(summed) > 1 and any(n < t.numel() for t, n in summed)
        found = {id(t): (n, self._terms(name, i, t, n, len(summed) == 1)) for i, (t, n) in enumerate(summed)}
        size = self._sum_error(summed, [*found.values()], contracts) if summed else self._step_error(name, args[-1])

        def operand(t: Tensor) -> Tensor:
            if t.dtype not in WIDER.values() or t.layout != torch.strided:
                return t
            count, equal = (found[id(t)][0], found[id(t)][1].equal) if id(t) in found else (0.0, 0.0)
            use = Use(count, equal, contracts or name in ("mul", "div"), len(summed) < 3, pointwise, backward)
            moved = by_parts(partial(self._operand, _origin(t), use), t)
            if name in SHIFTED and self.precision.inputs and not t.is_complex():  # x - max may be taken in 16 bits
                shifted = _below_max(t).clamp_(min=-8).nan_to_num_(0.0)
                moved = moved + by_value(shifted, self.draws) * shifted * (0.7 * self._narrow * self.gain)
            if name in ARITHMETIC or name in SHIFTED or contracts or t.is_complex():
                return moved
            # A probability must stay one: on a GPU, an operation that asserts that would leave the device unusable.
            return moved.where(t.abs() > 1 + 2**-16, moved.clamp(-1, 1))

        errors = self._own_error(func, args, kwargs) if name not in ARITHMETIC and not contracts else []
        adds_inputs = name in ("add", "sub") and not any(_origin(t).computed for _, t in leaves(args))
        kept = args[: func._schema.is_mutable]  # an in-place operation must get the very tensor
        try:
            moved = (*kept, *mapped(operand, tuple(args[len(kept) :])))
            result = func(*moved, **kwargs)
            for i in also_written(func, args):
                for (_, t), (_, copy) in zip(leaves(args[i]), leaves(moved[i]), strict=True):
                    t.copy_(copy)
        except RuntimeError:  # an operand has moved off the edge of the operation's domain
            result = func(*args, **kwargs)
        for i, t in enumerate(float64s(result)):
            # A value that fits float32 is exact in a kernel too, unless it multiplies by a rounded reciprocal.
            rounds = low_bits(t, 24).bool()
            if name == "div" and not kwargs.get("rounding_mode") and not result.is_complex():
                rounds |= (low_bits(torch.as_tensor(args[1], dtype=torch.float64), 1) != 0).to(t.device)
            self.trace.rounds = self.trace.rounds or bool(rounds.any())
            steps = by_value(t, self.draws).mul_(rounds).mul_(size)
            if adds_inputs and self.precision.inputs:  # which a kernel may do in their dtype
                steps.addcmul_(by_value(t, self.draws), low_bits(t, 8) != 0, value=self._narrow)
            t.mul_(steps.mul_(self.gain).add_(1))
            if errors:
                t.add_(errors[i], alpha=self.gain)
        return result

    def _terms(self, name: str, position: int, t: Tensor, count: float, alone: bool) -> Terms:
        known, eps, origin = self.trace.operands, self.precision.eps, _origin(t)
        if (key := (name, position, t.shape, origin[1:], len(origin.inputs), eps)) not in known:
            summed = _below_max(t).exp() if name in SHIFTED and not t.is_complex() else t
            known[key] = Terms.of(summed.cpu() if summed.numel() <= SMALL else summed, count, eps, alone)
        return known[key]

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
            steps = by_value(t, draws)
            if use.terms:  # partial sums may be rounded too, so terms that cancel leave an error, unless they are exact
                steps.addcmul_(by_place(t, draws), low_bits(t, 1).bool() | (not use.sums_exactly), value=0.6)
            if not use.factor:
                # A difference, a norm or a softmax takes a common offset away before it rounds. An input that is
                # kept wider than the others, such as a log gate, is narrowed only to be multiplied.
                distance = (t - t.nan_to_num(0, 0, 0).mean()).abs_().add_(2).div_(t.abs()).nan_to_num_(1).clamp_(max=1)
                certain = (t == 1) & (t >= 0).all()  # a probability of 1 is often a pole
                steps.mul_(distance).mul_(~certain & (low_bits(t, 11) == 0) if precision.mixed else ~certain)
            steps.mul_(self._narrow)
        elif is_input and not use.terms:
            # A kernel may be exact for inputs that are a little off. Short values stay, so that exact ties do.
            # But a scatter adds its few terms in any order, so even those that cancel leave an error.
            steps = by_value(t, draws).mul_(low_bits(t, 12) != 0) if use.pointwise else by_place(t, draws).clone()
            steps.mul_(precision.step)
        elif origin.computed and self._narrow and (stored or (origin.saved and use.backward)):
            # Where no input is rounded, this stands for the rounding of a value whose square is summed.
            steps = by_value(t, draws).mul_(self._narrow * (1 if precision.inputs else 2))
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


def _below_max(t: Tensor) -> Tensor:
    return t - t.nan_to_num(-math.inf, -math.inf).amax(-1, keepdim=True) if t.numel() else t.clone()


def _origin(t: Tensor) -> Origin:
    """What no operation has made is an input."""
    storage = t.untyped_storage() if t.layout == torch.strided else None
    return getattr(storage, "opspec_origin", None) or Origin(frozenset([0 if storage is None else storage.data_ptr()]))
