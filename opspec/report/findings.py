"""Failures, reported once for each cause. Every report for people shows these."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from opspec.report import text
from opspec.report.correlate import Correlation, Explanation, facts
from opspec.report.results import Cause, FailureGroup, Results, Row, cause_of
from opspec.verdict import Evidence, Result

MAX_SAMPLES = 3
SHARED_KINDS = ("load", "golden", "input", "memory")  # one such error may well hit many kernels


class Finding(NamedTuple):
    result: Result  # the case that stands for the rest
    names: tuple[str, ...]  # the kernels, each as op/kernel
    headline: str
    contrasts: tuple[str, ...]
    rerun: str
    rest: str = ""  # on a kernel's last finding: its causes that are not shown

    @property
    def title(self) -> str:
        return text.inline(text.listed(self.names, limit=3))


def findings(results: Results, causes: int = 3, kernels: int | None = None) -> list[Finding]:
    """The biggest few causes of each of the first few kernels that have any."""
    found: list[Finding] = []
    groups = {row: results.groups(row) for row in results.rows if row.causes}
    shared: dict[tuple[Cause, str], list[FailureGroup]] = {}
    for of_row in groups.values():
        for group in of_row:
            if group.result.kind in SHARED_KINDS:
                shared.setdefault((cause_of(group.result), text.first_line(group.result.message)), []).append(group)
    for same in shared.values():
        if len(same) > 1:
            for group in same:
                groups[group.row].remove(group)
            result, names = same[0].result, tuple(group.row.name for group in same)
            share = _share(sum(group.cases for group in same), sum(_ran(group.row) for group in same))
            found.append(Finding(result, names, share, (), results.rerun(result)))
    for of_row in [of_row for of_row in groups.values() if of_row][:kernels]:
        shown, row = of_row[:causes], of_row[0].row
        for group, (summary, contrasts) in zip(shown, _explain(results, row, shown), strict=True):
            headline = _share(group.cases, _ran(row)) + (f": {text.inline(summary)}" if summary else "")
            rest = _rest(row, of_row[causes:]) if group is shown[-1] else ""
            safe = tuple(map(text.inline, contrasts))
            found.append(Finding(group.result, (row.name,), headline, safe, results.rerun(group.result), rest))
    return found


def _ran(row: Row) -> int:
    return row.count() - row.count("skip")


def _share(cases: int, total: int) -> str:
    if cases < total:
        return f"{cases:,} of {total:,} cases"
    return f"all {total:,} cases" if total > 1 else "1 case"


def _rest(row: Row, groups: Sequence[FailureGroup]) -> str:
    if not groups:
        return ""
    kinds = text.listed(sorted({group.result.kind or group.result.status for group in groups}))
    cases = text.counted(sum(group.cases for group in groups), "more case")
    return text.inline(f"{row.name}: {cases} with {text.counted(len(groups), 'other cause')} ({kinds})")


def _explain(results: Results, row: Row, groups: Sequence[FailureGroup]) -> list[Explanation]:
    correlations = [Correlation() for _ in groups]
    if groups[0].cases == _ran(row):
        return [Explanation("", ())]
    owners = {cause: each for each, group in zip(correlations, groups, strict=True) for cause in group.causes}
    for result in results.of(row):
        if result.status != "pass" and (owner := owners.get(cause_of(result))):
            owner.learn(facts(result))
    learned = [each for each in correlations if each.values]  # not the group that holds all causes past the limit
    for result in results.of(row):
        # An empty tensor passes whatever the fault.
        if result.status != "skip" and not (result.status == "pass" and not result.judged and _is_empty(result)):
            case, passed = facts(result), result.status == "pass"
            owner = None if passed else owners.get(cause_of(result))
            for correlation in learned:
                correlation.compare(case, passed=passed, member=correlation is owner)
    return [each.explain() if each.values else Explanation("", ()) for each in correlations]


def _is_empty(result: Result) -> bool:
    return any(0 in shape for shape in result.shapes.values())


def message(result: Result) -> str:
    if result.status == "xpass":
        return f"passed, but is marked xfail: {result.message}"
    return result.message or result.kind or result.status


def details(result: Result, limit: int) -> Iterator[str]:
    """Safe lines on one failure, to follow its message's first line. Long texts are cut to `limit` lines."""
    yield from text.excerpt(message(result).lstrip().partition("\n")[2], limit)
    if result.evidence:
        yield from _aligned(samples(result.evidence)[: 1 + MAX_SAMPLES])
    if printed := text.excerpt(result.printed, limit):
        yield "the kernel printed:"
        yield from (f"| {line}" for line in printed)
    yield from extras(result)


def extras(result: Result) -> Iterator[str]:
    """What `--shrink` and `--dump` added."""
    extra = result.extra or {}
    yield from _saved(extra)
    if isinstance(shrunk := extra.get("shrunk"), Mapping):
        shapes = ", ".join(f"{name} {text.value(shape)}" for name, shape in shrunk.get("shapes", {}).items())
        cut_short = "" if shrunk.get("finished", True) else ", when the time for it ran out"
        yield text.inline(f"shrunk to {shapes}{cut_short}:")
        for name, values in shrunk.get("inputs", {}).items():
            yield from (f"  {line}" for line in text.excerpt(f"{name} = {values}", 8))
        yield f"  {text.inline(text.first_line(shrunk.get('message', '')))}"
        yield from (f"  {line}" for line in _saved(shrunk))
    if "not_shrunk" in extra:
        yield text.inline(f"not shrunk: {extra['not_shrunk']}")


def _saved(extra: Mapping[str, Any]) -> Iterator[str]:
    for key, lead in (("dump", "saved in "), ("caveat", "  but "), ("not_dumped", "not saved: ")):
        if key in extra:
            yield text.inline(f"{lead}{extra[key]}")


def samples(evidence: Evidence) -> list[list[str]]:
    """The worst places as a table, heading first; no rows at all if there are none."""
    names = list(dict.fromkeys(name for sample in evidence.samples for name in sample.inputs))
    rows = [
        [evidence.output + text.value(s.place), *(s.inputs.get(name, "") for name in names), s.got, s.wanted, s.allowed]
        for s in evidence.samples
    ]
    return [list(map(text.inline, row)) for row in (["at", *names, "got", "wanted", "allowed"], *rows)] if rows else []


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        yield "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
