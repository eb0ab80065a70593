"""What the wrong elements have in common. A symptom says what is seen, and is claimed only if all of them show it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from opspec.tensors import name_of, rounded, same, ulp


@dataclass(frozen=True)
class Wrong:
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

    def equals(self, values: Tensor, at: Tensor | None = None) -> bool:
        """Whether the wrong elements are these values, but for the error that is allowed `at` their places."""
        near = (self.actual - values).abs() <= self.allowed[self.at if at is None else at].minimum(values.abs() / 8)
        return bool((same(self.actual, values) | (near & self.dtype.is_floating_point)).all())


Symptom = tuple[str, str]  # a cause, and the words that follow "out"


def _trivial(w: Wrong) -> Symptom | None:
    if not w.actual.any() and (len(w.at) > 2 or w.dtype.is_floating_point):
        return "zero", "is zero where the golden is not"
    if w.equals(-w.expected):
        return "sign", "has the wrong sign"
    for name, values in w.inputs.items():
        if len(w.at) > 2 and torch.equal(w.actual, values[w.at].to(w.actual.dtype)):
            return "input", f"is just {name}, unchanged"
    return None


def _misplaced(w: Wrong) -> Symptom | None:
    if len(w.expected[:256].unique()) < 4 or ((w.actual - w.expected).abs() <= 16 * w.allowed[w.at]).all():
        return None
    for shift, unit in ((1, "place"), (w.row, "row")):
        for source, side in ((w.at + shift, "next"), (w.at - shift, "previous")):
            inside = (source >= 0) & (source < len(w.all_expected))  # beyond the ends it may find anything
            source = source.where(inside, w.at)
            if inside.sum() > max(3, len(w.at) / 2) and w.equals(
                w.all_expected[source].where(inside, w.actual), source
            ):
                return "shifted", f"is off by one {unit}: it holds the {side} {unit}'s value"
    source = w.at[w.expected.argsort()][w.actual.argsort().argsort()]
    return (
        ("misplaced", "holds the right values in the wrong places")
        if w.equals(w.all_expected[source], source)
        else None
    )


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
        return "one-sided", f"is always too {side}{signs}"
    return None


def _rounded(w: Wrong) -> Symptom | None:
    if not w.dtype.is_floating_point or len(w.at) < 4:
        return None
    for narrow in (torch.bfloat16, torch.float16, torch.float32):
        near = (w.actual - w.expected).abs() <= ulp(w.expected.abs(), narrow) + w.allowed[w.at]
        coarser = torch.finfo(narrow).eps > torch.finfo(w.dtype).eps and len(w.actual[:256].unique()) > 3
        if coarser and (near & (w.actual == rounded(w.actual, narrow))).all():
            return "narrow", f"is rounded to {name_of(narrow)}, though it is {name_of(w.dtype)}"
    inward = (w.actual.abs() < w.expected.abs()) & ((w.actual - w.expected).abs() <= ulp(w.expected.abs(), w.dtype))
    if len(w.at) > max(7, len(w.all_actual) / 8) and inward.all() and w.dtype.is_signed:
        return "truncated", "is rounded towards zero, not to the nearest value"
    return None


def _linear(w: Wrong) -> Symptom | None:
    """A fit to all elements, since a small factor takes only some of them past their bounds."""
    finite = w.all_actual.isfinite() & w.all_expected.isfinite()
    actual, expected = (t.double().where(finite, 0).view(-1, w.row) for t in (w.all_actual, w.all_expected))
    error, allowed = actual - expected, w.allowed.view(-1, w.row)

    def explains(fit: Tensor) -> bool:
        left = (error - fit).abs().where(finite.view(-1, w.row), 0)
        return bool(left.norm() < error.norm() / 2 and (left <= 2 * allowed + 0.02 * fit.abs()).all())

    if not w.dtype.is_floating_point or not finite[w.at].all() or expected.count_nonzero() < 4:
        return None
    products, squares = (error * expected).sum(1, keepdim=True), expected.square().sum(1, keepdim=True)
    if explains((change := float(products.sum() / squares.sum())) * expected):
        share = f": {abs(change):.2g}" if abs(change) < 1e-4 else f": {100 * abs(change):.2g}%"
        words = f"{share} too {'large' if change > 0 else 'small'}" if abs(change) < 0.5 else ""
        return "factor", f"is off by a constant factor of {1 + float(f'{change:.3g}'):.10g}{words} throughout"
    if explains(offset := error.sum() / finite.sum()):
        return "offset", f"is off by a constant offset of {float(offset):.4g} throughout"
    if w.row > 3 and explains((changes := (products / squares).nan_to_num(0)) * expected):
        low, high = (1 + float(f"{end:.3g}") for end in changes[w.at // w.row].aminmax())
        return "factor", f"is off by one factor for each row ({low:.10g}{f' to {high:.10g}' * (high != low)})"
    return None


SYMPTOMS: tuple[Callable[[Wrong], Symptom | None], ...] = (_trivial, _integer, _rounded, _linear, _misplaced)


def trigger(w: Wrong) -> tuple[str, tuple[str, float, float] | None]:
    """The input values that set the wrong elements apart, in words; and a range of that input that is free of them."""
    for name, values in w.inputs.items():
        bad, sizes = values[w.at], values.abs()
        low, high, least, most = (float(end) for t in (bad, sizes[w.at]) for end in t.aminmax())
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
                return f"; only where {name} {words}", _free_range(name, values.double(), bad)
    return "", None


def _free_range(name: str, values: Tensor, bad: Tensor) -> tuple[str, float, float] | None:
    """It must hold 1 and -1. A side with no wrong element is open."""
    ends = []
    for sign in (-1, 1):
        wrong = (sign * bad)[sign * bad >= 0]
        right = (sign * values)[sign * values < wrong.min()] if len(wrong) else values.new_tensor([torch.inf])
        if not len(right) or right.max() < 1 or (len(wrong) and wrong.min().isinf()):
            return None
        ends.append(sign * float(right.max()))
    return name, ends[0], ends[1]
