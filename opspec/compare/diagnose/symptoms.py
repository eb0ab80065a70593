"""What the wrong elements have in common. Each symptom is claimed only if the data shows it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from opspec.tensors import name_of, rounded, same, ulp
from opspec.verdict import DETAIL


@dataclass(frozen=True)
class Wrong:
    """Some of an output's wrong elements, and the whole that they lie in. Values are flat, real and float64."""

    actual: Tensor
    expected: Tensor
    at: Tensor
    all_actual: Tensor
    all_expected: Tensor
    inputs: Mapping[str, Tensor]  # those that line up with the output
    dtype: torch.dtype
    row: int

    @property
    def eps(self) -> float:
        return torch.finfo(self.dtype).eps if self.dtype.is_floating_point else 0.0

    def nearly(self, a: Tensor, b: Tensor) -> bool:
        return _most(same(a, b) | (((a - b).abs() <= 4 * self.eps * b.abs()) & b.isfinite()))


Symptom = tuple[str, str]  # a cause, and the words that follow "out"


def _most(held: Tensor) -> bool:
    return bool(held.double().mean() >= 0.9)


def _not_finite(w: Wrong) -> Symptom | None:
    if _most(w.expected.isnan()):
        taken = f": it gives {float(w.actual[0]):.6g} there" if same(w.actual, w.actual[0]).all() else ""
        return "NaN lost", f"loses NaN{taken}"
    if _most(w.actual.isnan()):
        return f"not finite{DETAIL}NaN", "is NaN where the golden is not, as from inf - inf, 0 / 0 or 0 * inf"
    if _most(~w.actual.isfinite()):
        return f"not finite{DETAIL}inf", "is infinite where the golden is not, as after an overflow on the way"
    if _most(w.expected.isinf()):
        return "inf lost", "is finite where the golden is infinite"
    return None


def _misplaced(w: Wrong) -> Symptom | None:
    if len(w.at) < 4 or len(w.expected[:256].unique()) < 4 or w.nearly(w.actual, w.expected):
        return None
    for shift, unit in ((1, "place"), (w.row, "row")):
        for sign, side in ((1, "next"), (-1, "previous")):
            if shift < len(w.all_expected) and w.nearly(
                w.actual, w.all_expected[(w.at + sign * shift) % len(w.all_expected)]
            ):
                return "shifted", f"is off by one {unit}: it holds the {side} {unit}'s value"
    if w.nearly(w.all_actual.sort().values, w.all_expected.sort().values) and w.nearly(
        w.actual.sort().values, w.expected.sort().values
    ):
        return "misplaced", "holds the right values in the wrong places, as when strides are ignored"
    return None


def _trivial(w: Wrong) -> Symptom | None:
    if _most(w.actual == 0) and (len(w.at) > 2 or w.dtype.is_floating_point):
        return "zero", "is zero where the golden is not"
    if w.nearly(w.actual, -w.expected):
        return "sign", "has the wrong sign"
    for name, values in w.inputs.items():
        if len(w.at) > 2 and bool((w.actual == values[w.at]).all()):
            return "input", f"is just {name}, unchanged"
    if len(w.at) > 3 and bool((w.actual == w.actual[0]).all()) and len(w.expected.unique()) > 1:
        return "constant", f"is the constant {float(w.actual[0]):.6g}"
    return None


def _integer(w: Wrong) -> Symptom | None:
    if w.dtype.is_floating_point:
        return None
    error = w.actual - w.expected
    if bool((error == error[0]).all()) and (len(error) > 2 or abs(error[0]) == 1):
        zero = ", towards zero" if bool((w.actual.abs() < w.expected.abs()).all()) else ""
        return "offset", f"is too {'large' if error[0] > 0 else 'small'} by {abs(int(error[0]))}{zero}"
    if bool((w.expected.abs() >= 2**31).all()) and _most(w.actual.abs() <= 2**32):
        return "32 bits", "fits in 32 bits where the golden does not: the upper half is lost"
    if bool((w.expected.abs() > 2**22).all()) and _most(error.abs() <= w.expected.abs() * 2**-21):
        return "through float32", "is right to 24 bits only, as after a trip through float32"
    if len(error) > 3 and (bool((error > 0).all()) or bool((error < 0).all())):
        signs = ", and not negative where the golden is" if bool(((w.expected < 0) & (w.actual >= 0)).all()) else ""
        return "one-sided", f"is always too {'large' if error[0] > 0 else 'small'}{signs}"
    return None


def _linear(w: Wrong) -> Symptom | None:
    if len(w.expected[:256].unique()) < 4:
        return None
    for cause, change, neutral in (("factor", w.actual / w.expected, 1), ("offset", w.actual - w.expected, 0)):
        middle = change.nanmedian()
        if (
            middle.isfinite()
            and len(w.at) > len(w.all_actual) / 8
            and _most((change - middle).abs() <= (middle - neutral).abs() * 0.05)
        ):
            digits = 4 + max(0, -int((middle - neutral).abs().clamp(min=1e-9).log10())) * neutral
            return cause, f"is off by a constant {cause} of {float(middle):.{digits}g}"
    if w.row > 3 and len(w.at) >= 0.5 * w.row:
        ratio = (w.all_actual / w.all_expected).view(-1, w.row)[(w.at // w.row).unique()]
        middle = ratio.nanmedian(1, keepdim=True).values
        steady = (ratio - middle).abs() <= (middle - 1).abs() * 0.05
        if middle.all() and middle.isfinite().all() and _most(steady[ratio.isfinite()]):
            span = f"{float(middle.min()):.6g} to {float(middle.max()):.6g}"
            return "factor", f"is off by one factor for each row ({span}), as from a wrong denominator"
    return None


def _imprecise(w: Wrong) -> Symptom | None:
    if not w.dtype.is_floating_point:
        return None
    error = (w.actual - w.expected).abs()
    if _most((w.actual.abs() < w.expected.abs()) & (error <= ulp(w.expected.abs(), w.dtype))) and len(w.at) > 7:
        return "truncated", "is rounded towards zero, not to the nearest value"
    for narrow in (torch.bfloat16, torch.float16, torch.float32):
        coarser = torch.finfo(narrow).eps > w.eps and len(w.at) > 3
        if coarser and _most(w.actual == rounded(w.expected, narrow).double()):
            return "narrow", f"is rounded to {name_of(narrow)}, though it is {name_of(w.dtype)}"
    typical = w.all_expected.abs().nan_to_num(0, 0).median()
    size = float((error / w.expected.abs()).nanmedian())
    if float(w.expected.abs().median()) < typical / 8 and float(error.nanmedian()) < typical * 0.05:
        return "small", f"is off by about {float(error.nanmedian()):.1e} where it is small, as from cancellation"
    if not size < 0.05:
        return None
    half = w.eps < 2**-20 and 2**-15 < size < 2**-9 and len(w.at) > len(w.all_actual) / 2
    times = f"{size / w.eps:,.{int(size < 10 * w.eps)}f} times {name_of(w.dtype)}'s eps"
    like = f"float16-sized in {name_of(w.dtype)}" if half else times
    return "imprecise", f"is close, but off by about {size:.1e} of its size, {like}: a narrow step or an approximation"


SYMPTOMS: tuple[Callable[[Wrong], Symptom | None], ...] = (_trivial, _misplaced, _integer, _linear, _imprecise)


def symptom(wrong: Wrong) -> Symptom:
    """One fault looks like a factor on one sample and like an offset on the next, so those share a cause."""
    if found := _not_finite(wrong):
        return found
    cause, words = next(filter(None, (find(wrong) for find in SYMPTOMS)), ("", "is wrong"))
    return f"values{DETAIL}{cause}" if cause else "values", words


def trigger(wrong: Wrong) -> str:
    """The input values at which the output is wrong, where they set the wrong elements apart."""
    if len(wrong.at) > 0.9 * len(wrong.all_actual):
        return ""
    found = []
    for name, values in wrong.inputs.items():
        bad = values[wrong.at]
        low, high, sizes = float(bad.min()), float(bad.max()), bad.abs()
        small, large = float(sizes.min()), float(sizes.max())
        for words, inside in (
            (f"{name} is {float(bad[0]):.7g}", same(values, bad[0])),
            (f"{name} is infinite", values.isinf()),
            (f"|{name}| >= {small:.4g}" if low < 0 < high else "", values.abs() >= small),
            (f"|{name}| <= {large:.4g}", values.abs() <= large),
            (f"{name} >= {low:.4g}", values >= low),
            (f"{name} <= {high:.4g}", values <= high),
            (f"{small:.3g} <= |{name}| <= {large:.3g}", (values.abs() >= small) & (values.abs() <= large)),
        ):
            count = int(inside.sum())
            chance = (count / len(values)) ** max(len(bad) - 1.5, 1)  # that so many would fall there at random
            if words and bool(inside[wrong.at].all()) and len(bad) >= 0.4 * count and chance < 0.1:
                found.append((count, words))
    return f"; only where {min(found, key=lambda pair: pair[0])[1]}" if found else ""
