"""Failures, reported once for each cause and the worst first. Every report for people shows these."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from opspec.report import text
from opspec.report.causes import TOPICS, cause_of
from opspec.report.correlate import Correlation, Explanation, facts
from opspec.report.details import message
from opspec.report.limits import Hint, Limit, by_variant
from opspec.report.results import FailureGroup, Results, Row
from opspec.report.severity import EXTREME, is_refusal, urgency
from opspec.verdict import Result, without_numbers

EXPLAINED = 20  # groups of one kernel; each costs a look at all its cases
NAMED = 3  # kernels in a title


class Finding(NamedTuple):
    """One cause, in one kernel or in several."""

    groups: tuple[FailureGroup, ...]
    headline: str
    contrasts: tuple[str, ...]
    hint: Hint | None
    members: tuple[Finding, ...] = ()  # those of the single groups, if there are several
    rest: str = ""  # on a kernel's last finding: its causes that are not shown

    @property
    def result(self) -> Result:
        """The case that stands for the rest."""
        return self.groups[0].result

    @property
    def cases(self) -> int:
        return sum(group.cases for group in self.groups)

    @property
    def names(self) -> list[str]:
        return _names(self.groups)

    @property
    def title(self) -> str:
        names = self.names
        return text.listed(names) if len(names) <= NAMED else text.counted(len(names), "kernel")

    @property
    def tags(self) -> list[str]:
        """Its severity, and how it compares with the baseline."""
        result, new = self.result, sum(group.new for group in self.groups)
        standing = f"{new:,} {result.baseline}" if 0 < new < self.cases else result.baseline
        return [each for each in (result.severity, result.baseline and standing) if each]

    @property
    def gist(self) -> str:
        """The fault, in one line."""
        result, topic = self.result, self.groups[0].topic
        if is_refusal(result) and topic:
            return f"refuse{'s' * (len(self.names) == 1)} {topic}"
        return _line(result)

    def notes(self, limit: int) -> Iterator[str]:
        """Which kernels have it, by what they say, and how else it shows in the first."""
        alike: dict[str, list[FailureGroup]] = {}
        for group in self.groups:
            alike.setdefault(_masked(group.result), []).append(group)
        first, *others = alike.values()
        if len(self.names) > NAMED or others:
            yield f"in {text.listed(_names(first), limit=20 * limit)}"
        for some in others[:limit]:
            yield f"in {text.listed(_names(some), limit=20 * limit)}: {text.cut(_line(some[0].result), 200)}"
        if rest := [group for some in others[limit:] for group in some]:
            yield f"in other words, in {text.listed(_names(rest), limit=20 * limit)}"
        yield from self.also(limit)

    def also(self, limit: int) -> Iterator[str]:
        whose = f" of {text.inline(self.groups[0].row.name)}" if self.members else ""
        for way in self.groups[0].also[:limit]:
            yield f"also, in {text.counted(way.cases, 'case')}{whose}: {text.cut(_line(way.result), 200)}"


def _names(groups: Sequence[FailureGroup]) -> list[str]:
    return sorted({text.inline(group.row.name) for group in groups}, key=text.natural)


def _line(result: Result) -> str:
    return text.inline(text.first_line(message(result))).removeprefix("the kernel raised an exception: ")


def _masked(result: Result) -> str:
    """A message less its numbers, what it says in brackets of a tensor, and its op's and kernel's names."""
    line = text.first_line(message(result))
    names = "|".join(map(re.escape, (result.op, result.kernel)))
    line = re.sub(rf"(?<![^\W_])(?:{names})(?![^\W_])", "#", line.partition(" (")[0] if result.evidence else line)
    return without_numbers(line)


def findings(results: Results) -> list[Finding]:
    alike: dict[Hashable, list[Finding]] = {}
    for row in results.rows:
        groups = results.groups(row)
        explained = _explain(results, row, groups[:EXPLAINED]) if groups else []
        explained += [(Explanation("", ()), None)] * (len(groups) - len(explained))
        for group, (explanation, hint) in zip(groups, explained, strict=True):
            summary = f": {text.inline(explanation.summary)}" if explanation.summary else ""
            contrasts = tuple(map(text.inline, explanation.contrasts))
            finding = Finding((group,), _share([group]) + summary, contrasts, hint)
            key = _shared(group, explanation.condition) or (row.name, group.causes)
            alike.setdefault((urgency(group.result), group.result.kind, key), []).append(finding)
    found = [some[0] if len(some) == 1 else _joined(some) for some in alike.values()]
    return sorted(found, key=_order)


def _order(finding: Finding) -> tuple[tuple[bool, int], float]:
    """Of equals, the one that takes the larger part of its kernels' cases."""
    return urgency(finding.result), -sum(group.cases / _ran(group.row) for group in finding.groups)


def _shared(group: FailureGroup, condition: str) -> Hashable:
    """What the groups of other kernels have too, if their cause is the same. None if too little is known to say."""
    result = group.result
    if result.status != "fail":
        return cause_of(result), text.first_line(result.message)
    if is_refusal(result):
        # An exception without words says only where it was raised.
        place = "" if result.message.partition("\n")[0].count(": ") > 1 else result.message.rstrip().split("\n")[-2:]
        return group.topic or (_masked(result), *map(str.strip, place))
    cause = cause_of(result).text.removeprefix(f"{result.evidence.output}: " if result.evidence else "")
    if cause == "NaN lost" or re.search(r"\.\w+:\d+", cause):  # a line of a file is one place in any kernel
        return cause
    if (condition or group.topic) and result.severity == "high":
        return cause, condition or group.topic
    return (result.message, repr(result.evidence.samples)) if result.evidence and result.evidence.samples else None


def _joined(members: list[Finding]) -> Finding:
    # The commonest wording goes first.
    said = Counter(_masked(each.result) for each in members)
    members.sort(key=lambda each: -said[_masked(each.result)])
    first, groups = members[0], tuple(each.groups[0] for each in members)
    summaries = {each.headline.partition(": ")[2] for each in members}
    topic = groups[0].topic
    if is_refusal(first.result) and topic:
        summary = f"they refuse {topic}"
    else:
        summary = summaries.pop() if len(summaries) == 1 else ""
    hint = first.hint
    if hint and any(each.hint != hint for each in members):
        variants = {variant for group in groups for variant in group.variants}
        hint = by_variant(variants, EXTREME if first.result.severity == "medium" else TOPICS.get(topic, frozenset()))
    contrasts = first.contrasts if all(each.contrasts == first.contrasts for each in members) else ()
    return Finding(groups, _share(groups) + (summary and f": {summary}"), contrasts, hint, tuple(members))


def shortened(found: Sequence[Finding], causes: int) -> list[Finding]:
    """At most so many of each kernel's own causes. The last of them says what is left out."""
    own: dict[Row, list[int]] = {}
    for index, finding in enumerate(found):
        if len(finding.names) == 1:
            own.setdefault(finding.groups[0].row, []).append(index)
    kept = dict(enumerate(found))
    for row, indices in own.items():
        if rest := [kept.pop(index) for index in indices[causes:]]:
            kinds = text.listed(sorted({each.result.kind or each.result.status for each in rest}))
            cases = text.counted(sum(each.cases for each in rest), "more case")
            words = text.inline(f"{row.name}: {cases} with {text.counted(len(rest), 'other cause')} ({kinds})")
            kept[indices[causes - 1]] = kept[indices[causes - 1]]._replace(rest=words)
    return list(kept.values())


def _ran(row: Row) -> int:
    return row.count() - row.count("skip")


def _share(groups: Sequence[FailureGroup]) -> str:
    cases, total = sum(group.cases for group in groups), sum(map(_ran, {group.row for group in groups}))
    if cases < total:
        return f"{cases:,} of {total:,} cases"
    return f"all {total:,} cases" if total > 1 else "1 case"


def _explain(results: Results, row: Row, groups: Sequence[FailureGroup]) -> list[tuple[Explanation, Hint | None]]:
    studies = [(Correlation(), Limit(group)) for group in groups]
    owners = {cause: study for study, group in zip(studies, groups, strict=True) for cause in group.causes}
    for result in results.of(row):
        # The sanitizer saw only a few cases, so those that pass tell nothing about what it found.
        if result.status != "pass" and result.code != "sanitizer" and (study := owners.get(cause_of(result))):
            study[0].learn(facts(result))
            study[1].learn(result)
    # Not the group that holds all causes past the limit, nor one that holds all cases.
    learned = [each for each, _ in studies if each.values and groups[0].cases < _ran(row)]
    for result in results.of(row) if learned else ():
        # An empty tensor passes whatever the fault.
        if result.status != "skip" and not (result.status == "pass" and _is_empty(result)):
            case, passed = facts(result), result.status == "pass"
            study = None if passed else owners.get(cause_of(result))
            for correlation in learned:
                correlation.compare(case, passed=passed, member=study is not None and correlation is study[0])
    explanations = [each.explain() if each in learned else Explanation("", ()) for each, _ in studies]
    return [(each, limit.hint(each.where)) for each, (_, limit) in zip(explanations, studies, strict=True)]


def _is_empty(result: Result) -> bool:
    return any(0 in shape for shape in result.shapes.values())
