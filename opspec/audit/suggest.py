"""What to change in a spec so that it catches a mutant. Advice is given only once it has been seen to work."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from opspec.audit.cases import AuditCase, KernelSuite
from opspec.audit.evaluate import MutantRunner, Rules, in_domain
from opspec.audit.mutants import KINDS, Mutant
from opspec.audit.witnesses import Witness, by_size, freed
from opspec.spec.spec import Spec
from opspec.spec.variants import expanded, named

TRIES = 6  # cases, for each set of edits


class Edit(NamedTuple):
    words: str  # may name the case's `{excuse}`
    paper: Callable[[KernelSuite], KernelSuite] = lambda paper: paper
    rules: Callable[[Rules], Rules] = lambda rules: rules
    excuses: bool = False  # skipped and xfailed cases count


def _of_suites(change: Callable[[Spec], Spec]) -> Callable[[KernelSuite], KernelSuite]:
    return lambda paper: replace(paper, suites=tuple(map(change, paper.suites)))


def _edits(paper: KernelSuite, mutant: Mutant, question: AuditCase, names: tuple[str, ...]) -> Iterator[Edit]:
    """Each thing that sets the witness apart from the spec's own cases."""
    spec, variant, rules = question.spec, question.workload.variant, Rules.of(question)
    if paper.selection.text or paper.selection.variants:
        wider = replace(paper.selection, text=(), variants=())
        yield Edit("run it without -k and --variant", lambda paper: replace(paper, selection=wider))
    if spec.skip or spec.xfail:
        yield Edit('lift the `skip` or `xfail` that says "{excuse}"', excuses=True)
    if named(variant)[0] not in expanded(["base", *spec.variants]):
        added = _of_suites(lambda spec: replace(spec, variants=(*spec.variants, variant)))
        yield Edit(f"add `{variant}` to `variants`", added)
    if rules != rules.auto():
        yield Edit("use `tolerance: auto`", rules=Rules.auto)
    if names:
        dropped = _of_suites(lambda spec: replace(spec, op=freed(spec.op, names)))
        yield Edit(f"remove the `values` of {' and '.join(names)}", dropped)
    if rules != rules.unchecked() and not KINDS[mutant.kind].arguable:
        checked = " and ".join(name for name, output in rules.outputs.items() if output.check)
        yield Edit(f"tighten or remove the `check` of {checked}", rules=Rules.unchecked)
    if spec.where:
        yield Edit("remove `where`", _of_suites(lambda spec: replace(spec, where=None)))


def _catcher(
    marker: MutantRunner, paper: KernelSuite, edits: tuple[Edit, ...], mutant: Mutant, like: AuditCase
) -> AuditCase | None:
    """A case like the witness's that catches the mutant after these edits."""
    for edit in edits:
        paper = edit.paper(paper)
    if paper.selection.variants and named(like.workload.variant)[0] not in expanded(paper.selection.variants):
        return None
    excuses = any(edit.excuses for edit in edits)
    alike = replace(paper.selection, dtypes=(like.workload.dtype,), variants=(like.workload.variant,))
    questions = [each for each in replace(paper, selection=alike).questions() if excuses == (each.excuse is not None)]
    for question in sorted(questions, key=lambda each: (each.workload.key != like.workload.key, by_size(each)))[:TRIES]:
        rules = Rules.of(question)
        for edit in edits:
            rules = edit.rules(rules)
        with in_domain():
            if marker.catches(question, rules, [mutant]):
                return question
    return None


def fix(marker: MutantRunner, paper: KernelSuite, mutant: Mutant, witness: Witness) -> tuple[list[str], str | None]:
    """The fewest edits that were seen to work, and the case that then fails. None, if no edits did."""
    found, names = witness.lead
    paper = replace(paper, suites=(found.spec,))
    # A witness that was made smaller may owe its fault to that size, and not to its values.
    for variant in dict.fromkeys([found.workload.variant, *["tail"] * found.workload.derived_shape]):
        like = found.at(found.workload._replace(variant=variant))
        possible = list(_edits(paper, mutant, like, names))
        for edits in (each for count in range(len(possible)) for each in combinations(possible, count + 1)):
            if question := _catcher(marker, paper, edits, mutant, like):
                return [edit.words.replace("{excuse}", question.excuse or "") for edit in edits], question.case.id
    return [], None
