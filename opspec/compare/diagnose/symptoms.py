"""What the wrong elements have in common. A symptom says what is seen, and is claimed only if all of them show it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from opspec.compare.mismatches import Mismatches
from opspec.tensors import computable, inexact, name_of, peak, rounded, same, ulp

STUDIED = 2**20  # elements; a larger output is not searched for these symptoms
FEW = 512  # wrong elements, on which a symptom is tried first
Symptom = tuple[str, str]  # a cause, and the words that follow "out"


class Wrong(NamedTuple):
    """A real output, flat and as float64 or int64, and the places of all its wrong elements."""

    at: Tensor
    all_actual: Tensor
    all_expected: Tensor
    actual: Tensor
    expected: Tensor
    allowed: Tensor  # for all elements
    inputs: Mapping[str, Tensor]  # those that line up with the output
    dtype: torch.dtype
    row: int

    @classmethod
    def of(cls, m: Mismatches, inputs: Mapping[str, Tensor]) -> Wrong | None:
        def flat(t: Tensor) -> Tensor:
            return computable(t).reshape(-1).to("cpu", torch.float64 if inexact(t.dtype) else torch.int64)

        if m.size > STUDIED or m.dtype.is_complex:
            return None
        at, actual, expected = m.places().cpu(), flat(m.actual), flat(m.expected)
        allowed = ulp(expected.abs().nan_to_num(0, 0), m.dtype) / 2 if inexact(m.dtype) else torch.zeros(len(actual))
        allowed = allowed.fmax(flat(m.allowed(slice(None)))) if m.allowed else allowed
        real = {key: flat(t) for key, t in inputs.items() if not t.is_complex()}
        return cls(at, actual, expected, actual[at], expected[at], allowed, real, m.dtype, (m.shape or (1,))[-1])

    def every(self, test: Callable[[Wrong], Tensor]) -> bool:
        """Whether it holds for each wrong element. A few of them rule most symptoms out."""
        some = slice(None, None, len(self.at) // FEW | 1)
        few = self._replace(at=self.at[some], actual=self.actual[some], expected=self.expected[some])
        return bool(test(few).all() and (len(few.at) == len(self.at) or test(self).all()))

    def equals(self, values: Tensor, at: Tensor) -> Tensor:
        """Which wrong elements are these values, but for the error that is allowed `at` their places."""
        return (self.actual - values).abs() <= self.allowed[at].minimum(values.abs() / 8)


def _is_input(values: Tensor, w: Wrong) -> Tensor:
    return w.actual == values[w.at].to(w.actual.dtype)


def _is_shifted(shift: int, w: Wrong) -> Tensor:
    """Beyond the ends it may find anything."""
    source = (w.at + shift).clamp(0, len(w.all_expected) - 1)
    return w.equals(w.all_expected[source], source) | (source != w.at + shift)


def _is_rounded_to(narrow: torch.dtype, w: Wrong) -> Tensor:
    near = (w.actual - w.expected).abs() <= ulp(w.expected.abs(), narrow) + w.allowed[w.at]
    return near & (w.actual == rounded(w.actual, narrow))


def _is_truncated(w: Wrong) -> Tensor:
    return (w.actual.abs() < w.expected.abs()) & ((w.actual - w.expected).abs() <= ulp(w.expected.abs(), w.dtype))


def _trivial(w: Wrong) -> Symptom | None:
    if not w.actual.any() and (len(w.at) > 2 or w.dtype.is_floating_point):
        return "zero", "is zero where the golden is not"
    if w.every(lambda w: w.equals(-w.expected, w.at)):
        return "sign", "has the wrong sign"
    for name, values in w.inputs.items():
        if len(w.at) > 2 and w.every(partial(_is_input, values)):
            return "input", f"is just {name}, unchanged"
    return None


def _misplaced(w: Wrong) -> Symptom | None:
    if len(w.expected[:256].unique()) < 4 or w.every(lambda w: (w.actual - w.expected).abs() <= 16 * w.allowed[w.at]):
        return None
    for shift, unit in ((1, "place"), (-1, "place"), (w.row, "row"), (-w.row, "row")):
        inside = int(torch.searchsorted(w.at, len(w.all_expected) - shift) - torch.searchsorted(w.at, -shift))
        if inside > max(3, len(w.at) / 2) and w.every(partial(_is_shifted, shift)):
            return "shifted", f"is off by one {unit}: it holds the {'next' if shift > 0 else 'previous'} {unit}'s value"
    if abs((w.actual - w.expected).sum()) > w.allowed.sum():  # which spares the sorting
        return None
    source = w.at[w.expected.argsort()][w.actual.argsort().argsort()]
    moved = w.equals(w.all_expected[source], source).all()
    return ("misplaced", "holds the right values in the wrong places") if moved else None


def _integer(w: Wrong) -> Symptom | None:
    if w.dtype.is_floating_point or w.dtype == torch.bool:
        return None
    error, side = w.actual - w.expected, "large" if w.actual[0] > w.expected[0] else "small"
    if (w.expected.abs() >= 2**31).all() and (w.actual.abs() <= 2**32).all() and w.actual.any():
        return "32 bits", "fits in 32 bits where the golden does not: the upper half is lost"
    if (error == error[0]).all() and (len(error) > 2 or abs(error[0]) == 1):
        return "offset", f"is too {side} by {abs(int(error[0]))}"
    if len(error) > 7 and ((w.actual > w.expected).all() or (w.actual < w.expected).all()):
        signs = ", and not negative where the golden is" if ((w.expected < 0) & (w.actual >= 0)).all() else ""
        return "one-sided", f"is always too {side}, by up to {peak(error.double()):.3g}{signs}"
    return None


def _rounded(w: Wrong) -> Symptom | None:
    if not w.dtype.is_floating_point or len(w.at) < 4:
        return None
    for narrow in (torch.bfloat16, torch.float16, torch.float32):
        coarser = torch.finfo(narrow).eps > torch.finfo(w.dtype).eps and len(w.actual[:256].unique()) > 3
        if coarser and w.every(partial(_is_rounded_to, narrow)):
            return "narrow", f"is rounded to {name_of(narrow)}, though it is {name_of(w.dtype)}"
    if len(w.at) > max(7, len(w.all_actual) / 8) and w.dtype.is_signed and w.every(_is_truncated):
        return "truncated", "is rounded towards zero, not to the nearest value"
    return None


def _linear(w: Wrong) -> Symptom | None:
    """A fit to all elements, since a small factor takes only some of them past their bounds."""
    if not w.dtype.is_floating_point:
        return None
    error = (w.all_actual - w.all_expected).view(-1, w.row)
    finite, allowed = error.abs() < torch.inf, w.allowed.view(-1, w.row)
    error, expected = error.nan_to_num_(0, 0, 0), w.all_expected.view(-1, w.row).where(finite, 0)

    def explains(fit: Tensor) -> bool:
        left = error - fit
        return bool(left.norm() < error.norm() / 2 and not (left.abs_() > 2 * allowed + 0.02 * fit.abs()).any())

    if not finite.view(-1)[w.at].all() or expected.count_nonzero() < 4:
        return None
    products, squares = (error * expected).sum(1, keepdim=True), expected.square().sum(1, keepdim=True)
    if explains((change := float(products.sum() / squares.sum())) * expected):
        share = (
            f"is {100 * abs(change):.2g}% too {'large' if change > 0 else 'small'}" if abs(change) < 0.5 else "is off"
        )
        return "factor", f"{share} throughout, by a constant factor of {1 + float(f'{change:.3g}'):.10g}"
    if w.row > 3 and explains((changes := (products / squares).nan_to_num(0)) * expected):
        low, high = (1 + float(f"{end:.3g}") for end in changes[w.at // w.row].aminmax())
        return "factor", f"is off by one factor for each row, {low:.10g}{f' to {high:.10g}' * (high != low)}"
    return None


SYMPTOMS: tuple[Callable[[Wrong], Symptom | None], ...] = (_trivial, _integer, _rounded, _linear, _misplaced)


def trigger(w: Wrong) -> tuple[str, tuple[str, float, float] | None]:
    """The input values that set the wrong elements apart, in words; and a range of that input that is free of them."""
    for name, values in w.inputs.items() if len(w.at) < 0.9 * len(w.all_actual) else ():
        bad, sizes = values[w.at], values.abs()
        (low, high), (least, most) = map(float, bad.aminmax()), map(float, sizes[w.at].aminmax())
        for words, inside in (
            (f"is {float(bad[0]):.7g}", same(values, bad[0])),
            ("is infinite", values.isinf()),
            (f">= {low:.4g}", values >= low),
            (f"<= {high:.4g}", values <= high),
            (f"is {least:.4g} or more in size", sizes >= least),
            (f"is {most:.4g} or less in size", sizes <= most),
        ):
            count = int(inside.sum())
            chance = (count / len(values)) ** (len(bad) - 0.5)  # that so many would fall there at random
            unlikely = chance < 0.01 or not (bad.isfinite().any() or inside.all())
            if unlikely and len(bad) >= 0.9 * count and inside[w.at].all():
                ends = [_last_right(sign * values, sign * bad) for sign in (-1, 1)]
                return f"; only where {name} {words}", (name, -ends[0], ends[1]) if min(ends) >= 1 else None
    return "", None


def _last_right(values: Tensor, bad: Tensor) -> float:
    """The largest value below the bad ones, or half the least of those if that is more. 0 if that is infinite."""
    first = float(bad[bad >= 0].min()) if (bad >= 0).any() else None
    return torch.inf if first is None else float(values.where(values < first, first / 2).max().nan_to_num(0, 0))
