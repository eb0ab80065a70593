"""Whether a kernel's draws and a golden's come from one distribution. A dump copies this, so it needs only torch.

Only calls are taken to be independent, never elements. Every test asks whether something happens in more calls of one
side than of the other, which Fisher's exact test answers for any distribution. That side gets twice the allowance for
rounding, so rounding alone cannot make it lead. What is looked for is chosen from a separate set of the golden's draws,
the pilot.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

Draws = Mapping[str, Tensor]  # by output: float64, with a row for each call and a column for each studied element
Sides = tuple[tuple[Tensor, Tensor], ...]  # for kernel and golden: what happens beyond one allowance, and beyond two


def studied_places(count: int, most: int = 2**15, run: int = 2**12) -> Tensor:
    """All of a small output. Of a large one, evenly spaced runs that include both ends."""
    if count <= most:
        return torch.arange(count)
    starts = torch.arange(most // run) * (count - run) // (most // run - 1)
    return (starts[:, None] + torch.arange(run)).flatten()


def real_numbers(t: Tensor) -> Tensor:
    return (torch.view_as_real(t.resolve_conj()) if t.is_complex() else t).detach().reshape(-1)


def summary_of_call(outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    flat = {name: real_numbers(t) for name, t in outputs.items()}
    return {name: t[studied_places(len(t)).to(t.device)].cpu().double() for name, t in flat.items()}


def unexplained(
    first: Mapping[str, Tensor], second: Mapping[str, Tensor], factors: Mapping[str, Tensor], rtol: float
) -> dict[str, Tensor]:
    """How much of the change in the results, between two calls with one seed, their gradients do not explain.

    `factors` has each result's upstream gradient, and for each gradient the change in its input.
    """
    error, size = torch.zeros(1, dtype=torch.float64), 1e-300
    for name, factor in factors.items():
        a, b, factor = (real_numbers(t).cpu().double() for t in (first[name], second[name], factor))
        terms = (factor * ((a + b) / 2 if name.endswith(".grad") else a - b)).nan_to_num(0, 0, 0)
        rounding = 0 if name.endswith(".grad") else 20 * rtol * (factor * a).nan_to_num(0, 0, 0).norm()
        error, size = error + terms.sum(), size + float(terms.norm() + terms.sum().abs() / 8 + rounding)
    return {":unexplained": error.abs() / size}


def log_chance(more: Tensor, fewer: Tensor, calls: int) -> Tensor:
    """A bound on the chance that a thing happens in `more` of one side's calls, and in `fewer` of the other's."""
    factorial = torch.arange(1, 2 * calls + 2, dtype=torch.float64).lgamma()

    def ways(total: int, chosen: Tensor) -> Tensor:
        return factorial[total] - factorial[chosen] - factorial[total - chosen]

    # Each more uneven split of that sum is less likely than the last by at least this ratio.
    ratio = ((calls - more) * fewer).double() / ((more + 1) * (calls - fewer + 1))
    chance = ways(calls, more) + ways(calls, fewer) - ways(2 * calls, more + fewer) - (-ratio).log1p()
    return chance.where(more > fewer, 0.0)


def pooled_test(sides: Sides) -> tuple[float, float, float]:
    """Of a total over each call's elements, cut at any level: the log chance, and the two sides' means."""
    (kernel, kernel_strict), (golden, golden_strict) = ((a.sum(1).double(), b.sum(1).double()) for a, b in sides)
    calls, least = len(kernel), 0.0
    for more, fewer in ((kernel_strict, golden), (golden_strict, kernel)):
        counts = [calls - torch.searchsorted(t.sort().values, more) for t in (more, fewer)]
        least = min(least, float(log_chance(counts[0], counts[1], calls).min()))
    elements = sides[0][0].shape[1]
    return (
        least + float(torch.tensor(2.0 * min(2 * calls, elements)).log()),
        float(kernel.mean()) / elements,
        float(golden.mean()) / elements,
    )


def element_test(sides: Sides) -> tuple[float, float, float, int]:
    """Of the least likely element: the log chance, the two sides' rates, and its column."""
    (kernel, kernel_strict), (golden, golden_strict) = ((a.sum(0), b.sum(0)) for a, b in sides)
    calls = len(sides[0][0])
    chances = log_chance(kernel_strict, golden, calls).minimum(log_chance(golden_strict, kernel, calls))
    at = int(chances.argmin())
    chance = float(chances[at] + torch.tensor(2.0 * len(chances)).log())
    return chance, int(kernel[at]) / calls, int(golden[at]) / calls, at


def events(draws: Tensor, pilot: Tensor, frequencies: Tensor, allowed: Tensor) -> dict[str, Tensor]:
    """What each element did in each call. A wider allowance leaves fewer of each.

    `pilot` has a sorted row for each element. So has `frequencies`: how often each of those draws occurs in its row.
    """
    low, high = (draws - allowed).T.contiguous(), (draws + allowed).T.contiguous()
    near = torch.searchsorted(pilot, high, right=True) - torch.searchsorted(pilot, low)
    found = {"unlike any that the golden gave": near.T == 0, "non-zero": draws.abs() > allowed}
    for title, level in (("median", 2), ("first quartile", 1), ("third quartile", 3), ("least", 0), ("greatest", 4)):
        edge = pilot[:, level * (pilot.shape[1] - 1) // 4]
        found[f"smaller than the golden's {title}"] = edge > high.T
        found[f"larger than the golden's {title}"] = edge < low.T
    for title, share in (("half", 2), ("eighth", 8), ("fiftieth", 50)):
        found[f"among the rarest {title} of the golden's"] = frequencies[:, pilot.shape[1] // share] >= near.T
    return found


def sides_of(kernel: Tensor, golden: Tensor, pilot: Tensor, allowed: Tensor) -> dict[str, Sides]:
    # With signs turned, "smaller" means nearer to zero, and elements of opposite signs do not cancel in a total.
    sign = torch.where(pilot.nan_to_num(0, 0, 0).sum(0) < 0, -1.0, 1.0)
    kernel, golden, pilot = ((t * sign).nan_to_num(1e308, 1e307, -1e307) for t in (kernel, golden, pilot))
    pilot = pilot.T.contiguous().sort().values
    frequencies = (torch.searchsorted(pilot, pilot, right=True) - torch.searchsorted(pilot, pilot)).sort().values
    found = [[events(draws, pilot, frequencies, allowed * times) for times in (1, 2)] for draws in (kernel, golden)]
    return {event: tuple((lax[event], strict[event]) for lax, strict in found) for event in found[0][0]}


def together(one: Sides, other: Sides, lag: int = 0) -> Sides:
    return tuple(
        (a[0][:, lag:] & b[0][:, : -lag or None], a[1][:, lag:] & b[1][:, : -lag or None])
        for a, b in zip(one, other, strict=True)
    )


def all_tests(
    kernel: Draws, golden: Draws, pilot: Draws, allowed: Draws, shapes: Mapping[str, Any]
) -> Iterator[tuple[float, str, str]]:
    """For each test: its log chance, and the cause and the words of its failure. The plainest come first."""
    halves: dict[str, list[Sides]] = {}
    for name in (name for name in allowed if name in shapes and allowed[name].isfinite().any()):
        sides, shape = sides_of(kernel[name], golden[name], pilot[name], allowed[name]), tuple(shapes[name])
        places, wrong = studied_places(torch.Size(shape).numel()), f"{name}: distribution"
        for event, each in sides.items():
            chance, got, wanted = pooled_test(each)
            yield chance, wrong, f"{got:.2%} of the values of {name} are {event}, against {wanted:.2%} of the golden's"
        for event, each in sides.items():
            chance, got, wanted, at = element_test(each)
            place = [int(places[at]) // torch.Size(shape[i + 1 :]).numel() % size for i, size in enumerate(shape)]
            rates = f"{got:.0%} of the values of {name}{place or ''} are {event}, against {wanted:.0%} of the golden's"
            yield chance, wrong, rates
        halves[name] = [sides[f"{side} than the golden's median"] for side in ("smaller", "larger")]
        rare = [sides["among the rarest half of the golden's"]]
        lags = {2**i for i in range(15)} | {torch.Size(shape[i:]).numel() for i in range(len(shape))}
        for lag, half in ((lag, half) for lag in sorted(lags) if lag < len(places) for half in halves[name] + rare):
            words = f"elements of {name} that are {lag} apart go together more, or less, than the golden's do"
            yield pooled_test(together(half, half, lag))[0], f"{name}: correlated", f"{words}: do they share a draw?"
        for other in (other for other in halves if other != name and tuple(shapes[other]) == shape):
            for pair in (together(a, b) for a in halves[name] for b in halves[other]):
                yield pooled_test(pair)[0], f"{name}: other draw", f"{name} does not come from the same draw as {other}"
    if (key := ":unexplained") in allowed:
        for edge in (pilot[key].median(), pilot[key].max()):
            more, fewer = (kernel[key] > edge + 2 * allowed[key]).sum(), (golden[key] > edge + allowed[key]).sum()
            words = "the gradients do not fit the forward's result: does the backward use its forward's random numbers?"
            yield float(log_chance(more, fewer, len(kernel[key]))), "backward: other draw", words


def first_difference(
    kernel: Draws, golden: Draws, pilot: Draws, allowed: Draws, shapes: Mapping[str, Any], false_alarms: float = 5e-10
) -> tuple[str, str] | None:
    """A cause and its words. The tests share `false_alarms`, so it bounds the chance that any blames wrongly."""
    tests = list(all_tests(kernel, golden, pilot, allowed, shapes))
    limit = float(torch.tensor(false_alarms / max(len(tests), 1), dtype=torch.float64).log())
    # One fault fails several tests. The first of those that are about as sure as the surest describes it best.
    limit = min(limit, min((chance for chance, _, _ in tests), default=0.0) / 2)
    found = next(((cause, words) for chance, cause, words in tests if chance < limit), None)
    if found and all((t.nan_to_num() == t[0].nan_to_num()).all() for name, t in kernel.items() if name in shapes):
        return "ignores the seed", "every call gave the same result: does the kernel get and use `seed`?"
    return found
