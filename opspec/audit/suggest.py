"""What to change in a spec so that it catches a mutant. Advice is given only if it was tried and worked."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from opspec.audit.cases import AuditCase, AuditedKernel
from opspec.audit.evaluate import MutantRunner, Rules, in_domain
from opspec.audit.mutants import KINDS
from opspec.audit.operators import Mutant
from opspec.audit.witnesses import Witness, by_size, freed
from opspec.spec.spec import Spec
from opspec.spec.variants import expanded, named

TRIES = 6  # cases, for each set of edits


class SpecEdit(NamedTuple):
    words: str  # may name the case's `{skip_reason}`
    audited: Callable[[AuditedKernel], AuditedKernel] = lambda audited: audited
    rules: Callable[[Rules], Rules] = lambda rules: rules
    lifts_skips: bool = False  # skipped and xfailed cases count


def _of_suites(change: Callable[[Spec], Spec]) -> Callable[[AuditedKernel], AuditedKernel]:
    return lambda audited: replace(audited, suites=tuple(map(change, audited.suites)))


def _edits(audited: AuditedKernel, mutant: Mutant, case: AuditCase, names: tuple[str, ...]) -> Iterator[SpecEdit]:
    """Each thing that sets the witness apart from the spec's own cases."""
    spec, variant, rules = case.spec, case.workload.variant, Rules.of(case)
    if audited.selection.text or audited.selection.variants:
        wider = replace(audited.selection, text=(), variants=())
        yield SpecEdit("run it without -k and --variant", lambda audited: replace(audited, selection=wider))
    if spec.skip or spec.xfail:
        yield SpecEdit('lift the `skip` or `xfail` that says "{skip_reason}"', lifts_skips=True)
    if named(variant)[0] not in expanded(["base", *spec.variants]):
        added = _of_suites(lambda spec: replace(spec, variants=(*spec.variants, variant)))
        yield SpecEdit(f"add `{variant}` to `variants`", added)
    if rules != rules.auto():
        yield SpecEdit("use `tolerance: auto`", rules=Rules.auto)
    if names:
        dropped = _of_suites(lambda spec: replace(spec, op=freed(spec.op, names)))
        yield SpecEdit(f"remove the `values` of {' and '.join(names)}", dropped)
    if rules != rules.unchecked() and not KINDS[mutant.kind].arguable:
        checked = " and ".join(name for name, output in rules.outputs.items() if output.check)
        yield SpecEdit(f"tighten or remove the `check` of {checked}", rules=Rules.unchecked)
    if spec.where:
        yield SpecEdit("remove `where`", _of_suites(lambda spec: replace(spec, where=None)))


def _killer(
    runner: MutantRunner, audited: AuditedKernel, edits: tuple[SpecEdit, ...], mutant: Mutant, like: AuditCase
) -> AuditCase | None:
    """A case like the witness's that catches the mutant after these edits."""
    for edit in edits:
        audited = edit.audited(audited)
    if audited.selection.variants and named(like.workload.variant)[0] not in expanded(audited.selection.variants):
        return None
    lifted = any(edit.lifts_skips for edit in edits)
    alike = replace(audited.selection, dtypes=(like.workload.dtype,), variants=(like.workload.variant,))
    cases = [each for each in replace(audited, selection=alike).cases() if lifted == (each.skip_reason is not None)]
    for case in sorted(cases, key=lambda each: (each.workload.key != like.workload.key, by_size(each)))[:TRIES]:
        rules = Rules.of(case)
        for edit in edits:
            rules = edit.rules(rules)
        with in_domain():
            if runner.kills(case, rules, [mutant]):
                return case
    return None


def fix(runner: MutantRunner, audited: AuditedKernel, mutant: Mutant, witness: Witness) -> tuple[list[str], str | None]:
    """The fewest edits that were seen to work, and the case that then fails. None, if no edits did."""
    found, names = witness.candidate
    audited = replace(audited, suites=(found.spec,))
    # A witness that was made smaller may owe its fault to that size, and not to its values.
    for variant in dict.fromkeys([found.workload.variant, *["tail"] * found.workload.derived_shape]):
        like = found.at(found.workload._replace(variant=variant))
        possible = list(_edits(audited, mutant, like, names))
        for edits in (each for count in range(len(possible)) for each in combinations(possible, count + 1)):
            if case := _killer(runner, audited, edits, mutant, like):
                return [edit.words.replace("{skip_reason}", case.skip_reason or "") for edit in edits], case.planned.id
    return [], None
