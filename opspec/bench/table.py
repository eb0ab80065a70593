"""The times, as lines for the terminal: a block for each set of inputs, with the fastest first."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from rich.cells import cell_len
from rich.text import Text

from opspec.bench.baseline import Comparison
from opspec.bench.record import Timing
from opspec.plan.case import Case, CaseGroup
from opspec.plan.ids import of_settings
from opspec.report import terminal, text

COLUMNS = {"median": 10, "spread": 8, "GB/s": 8, "vs golden": 11, "vs baseline": 13}
NO_MEANING, HOST_BOUND = "?", "!"


def _figure(number: float) -> str:
    """Three digits, and never an exponent."""
    return f"{number:,.{0 if number >= 99.95 else 1 if number >= 9.995 else 2}f}"


def duration(seconds: float) -> str:
    suffix, size = ("s", 1) if seconds >= 0.9995 else ("ms", 1e-3) if seconds >= 0.9995e-3 else ("us", 1e-6)
    return f"{_figure(seconds / size)} {suffix}"


def _rate(timing: Timing, seconds: float) -> str:
    return _figure(timing.bytes / seconds / 1e9)


def _cells(timing: Timing) -> list[str]:
    median, golden, before = timing.median_seconds, timing.golden_seconds, timing.baseline_seconds
    if timing.stand_in:
        return [duration(median), *"----"]
    ratio, change = f"{_figure(golden / median)}x" if golden else "-", f"{median / before - 1:+,.1%}" if before else "-"
    return [duration(median), f"{timing.spread:,.1%}", _rate(timing, median), ratio, change]


def _label(case: Case, timing: Timing) -> str:
    flag = NO_MEANING if timing.stand_in else HOST_BOUND if timing.host_bound else ""
    words = (case.kernel, of_settings(case.config).replace(",", " "), flag)
    return f"{'*' if timing.best else ' '} {text.inline(' '.join(filter(None, words)))}"


def times(groups: Sequence[CaseGroup], timings: Mapping[str, Timing], width: int) -> Iterator[Text]:
    """Nothing is ever cut: a label that is too long gets a line to itself."""
    compared = any(timing.baseline_seconds for timing in timings.values())
    sizes = list(COLUMNS.values())[: len(COLUMNS) - (not compared)]
    longest = max(cell_len(_label(case, timings[case.id])) for group in groups for case in group.cases)
    room = max(min(longest, width - sum(sizes)), 16)

    def row(label: str, cells: Sequence[str], style: str = "") -> Iterator[Text]:
        if cell_len(label) > room:
            yield Text(label, style)
            label = ""
        figures = "".join(f" {cell:>{size - 1}}" for cell, size in zip(cells, sizes, strict=False))
        yield Text(label + " " * (room - cell_len(label)) + figures, style)

    yield from row("", list(COLUMNS), "bold")
    for group in groups:
        yield Text(text.inline(group.workload.key), "bold")
        goldens = {}
        ranked = sorted(group.cases, key=lambda c: (bool(timings[c.id].stand_in), timings[c.id].median_seconds))
        for case in ranked:
            timing = timings[case.id]
            yield from row(_label(case, timing), _cells(timing), "green" if timing.best else "")
            if golden := timing.golden_seconds:  # two, if some kernels run on the CPU and others on a device
                goldens[golden] = [duration(golden), "", _rate(timing, golden)]
        for cells in goldens.values():
            yield from row("  (golden)", cells, "dim")
    yield Text()
    yield from _legend(list(timings.values()), width)


def _legend(timings: Sequence[Timing], width: int) -> Iterator[Text]:
    real = [timing for timing in timings if not timing.stand_in]
    if real:
        names = {"device": "device events", "host": "the host's clock"}
        clocks = text.listed(sorted({names[timing.clock] for timing in real}))
        best = "* is the fastest on its inputs. " if any(timing.best for timing in real) else ""
        yield from _wrapped(f"{best}Above 1x is faster than the golden. Cold cache, {clocks}.", width, "dim")
    if any(timing.host_bound for timing in real):
        words = f"{HOST_BOUND} The device waited for the host, so this time includes the kernel's Python and launches."
        yield from _wrapped(words, width, "yellow")
    if stand_ins := sorted({timing.stand_in for timing in timings if timing.stand_in}):
        words = f"{NO_MEANING} This is the time of {text.listed(stand_ins, 'or')}. It means nothing for the kernel."
        yield from _wrapped(words, width, "yellow")


def _wrapped(words: str, width: int, style: str) -> Iterator[Text]:
    return (Text(line.plain, style) for line in terminal.wrapped(Text(), text.inline(words), width, 2))


def changes(comparison: Comparison, limit: int | None, width: int) -> Iterator[Text]:
    yield from _wrapped(comparison.title, width, "bold")
    moved = {"Slower": comparison.slower, "Faster": comparison.faster}
    lists = {
        heading: [f"{c.percent:+7,.1f}%  {duration(c.before):>8} -> {duration(c.now):>8}  {c.id}" for c in found]
        for heading, found in moved.items()
    }
    lists |= {"Timed only in the baseline": comparison.gone, "Timed only now": comparison.new}
    for heading, lines in lists.items():
        if lines:
            yield Text(f"{heading}: {len(lines):,}", "red" if heading == "Slower" else "")
            yield from (Text(f"  {text.inline(line)}") for line in lines[:limit])
            if limit and lines[limit:]:
                yield Text(f"  and {len(lines) - limit:,} more; -v shows all", "dim")
    for problem in comparison.problems:
        yield from _wrapped(problem, width, "bold red")
    if not comparison.problems:
        yield Text("None is slower than that allows.", "green")
