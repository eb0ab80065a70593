"""Inputs that the spec's domain allows, and on which a mutant is wrong under `auto`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from torch import Tensor

from opspec.audit.cases import AuditCase, KernelSuite
from opspec.audit.evaluate import MutantRunner, Rules, in_domain
from opspec.audit.mutants import KINDS, Mutant
from opspec.audit.operators import Data
from opspec.dtypes import ITEMSIZE, is_inexact
from opspec.expr.names import names_in
from opspec.expr.references import is_reference
from opspec.plan import applicability, smaller_shapes
from opspec.plan.case import Workload
from opspec.plan.selection import Selection
from opspec.plan.sizes import Frame, Typing
from opspec.spec.op import Input, Op
from opspec.spec.variants import Variant
from opspec.tensors import name_of
from opspec.variants.values import VALUES
from opspec.verdict import Stop, Verdict

# The plainest first, since the first witness is the one that is shown.
IN_TURN = tuple(dict.fromkeys(("negative", "tiny", "wide", "nan", "inf", "special", "ties", *VALUES)))
AMPLE, LARGE = 32, 2**16  # elements: enough to hold each special value, and too many to try in every variant
OTHER_ATTRS = 4
TAILS = 8
TINY = 2  # among the smaller shapes: those before it have sizes of 1 and 2


class Lead(NamedTuple):
    """Where a witness is looked for."""

    question: AuditCase
    freed: tuple[str, ...] = ()  # the inputs whose `values` are set aside

    @property
    def may_be_vast(self) -> bool:
        """An input's `values` may be there to keep it from setting a vast size. A variant replaces them too."""
        workload = self.question.workload
        counts = (each for each in workload.op.inputs if each.values and each.name in workload.dtypes)
        return bool(
            self.freed or (workload.values and not all(is_inexact(workload.dtypes[each.name]) for each in counts))
        )


class Witness(NamedTuple):
    lead: Lead
    data: Data
    verdict: Verdict


def by_size(question: AuditCase) -> tuple[bool, int]:
    """The smallest first of those that hold enough to show much."""
    ample = question.size >= AMPLE * len(question.workload.op.inputs)
    return not ample, question.size if ample else -question.size


def anchors(questions: Iterable[AuditCase]) -> list[AuditCase]:
    """A small, plain question for each dtype of each suite, for its gradients, and for a few more attrs."""

    def plainest(question: AuditCase) -> tuple[object, ...]:
        workload = question.workload
        return workload.derived_shape, bool(workload.values or workload.layout), by_size(question)

    alike: dict[object, list[AuditCase]] = {}
    for question in questions:
        workload = question.workload
        alike.setdefault((workload.op.key, workload.grad or repr(workload.dtypes)), []).append(question)
    found: list[AuditCase] = []
    others: dict[object, AuditCase] = {}
    for members in alike.values():
        first, *rest = sorted(members, key=plainest)
        found.append(first)
        for question in rest:
            workload = question.workload
            if (
                workload.variant == "base"
                and question.size <= LARGE
                and repr(workload.attrs) != repr(first.workload.attrs)
            ):
                others.setdefault((workload.op.key, repr(workload.attrs)), question)
    return [*found, *list(others.values())[:OTHER_ATTRS]]


def freed(op: Op, names: Collection[str]) -> Op:
    inputs = tuple(replace(each, values=None) if each.name in names else each for each in op.inputs)
    return replace(op, key=f"{op.key} without the values of {names}", inputs=inputs)


def _is_drawn_afresh(given: Input, workload: Workload, data: Data) -> bool:
    """Whether an expression only fills the input, as `torch.rand(M, N)` does, and builds nothing from others."""
    assert given.values
    text, names = given.values.data[0], [each.name for each in workload.op.inputs]
    t = data.reference.values[given.name]
    declared = workload.shapes[given.name], workload.dtypes[given.name]
    if not isinstance(t, Tensor) or (t.shape, name_of(t.dtype)) != declared:
        return False
    return not is_reference(text, names) and names_in(text).isdisjoint(names)


def _freeable(workload: Workload, data: Data) -> list[tuple[str, ...]]:
    """All at once, and each input alone, since the golden may reject what another then holds."""
    names = tuple(
        each.name
        for each in workload.op.inputs
        if each.values and each.vary and (each.values.form != "python" or _is_drawn_afresh(each, workload, data))
    )
    return [names] * (len(names) > 1) + [(name,) for name in names]


def _holding(question: AuditCase, values: str | None, names: tuple[str, ...] = ()) -> Iterator[Lead]:
    """The workload that the spec would have with this variant, if it applies."""
    workload = question.workload
    variant = Variant("grad" if workload.grad else None, values)
    frame = Frame(question.spec, Typing("", workload.dtype, workload.dtypes), "cpu")
    if applicability.fits_dtypes(variant, frame):
        key = f"{workload.key.rpartition('/')[0]}/{variant.label}"
        op = freed(workload.op, names) if names else workload.op
        workload = workload._replace(op=op, key=key, variant=variant.label, values=values, layout=None)
        yield Lead(question.at(workload), names)


def _manageable(question: AuditCase, device: str) -> list[AuditCase]:
    """Itself, or else a fair and a very small likeness of it."""
    if question.size <= LARGE:
        return [question]
    spec = replace(question.spec, skip=())
    smaller = [question._replace(group=group) for group in smaller_shapes.smaller(spec, question.group, device)]
    fitting = [each for each in smaller if each.size <= LARGE]
    return [*fitting[-1:], *fitting[:-1][TINY : TINY + 1]] or smaller[:1] or [question]


def _tails(paper: KernelSuite, samples: Sequence[AuditCase]) -> Iterator[AuditCase]:
    """The smallest few that `tail` would add to each suite, in one of its dtypes."""
    for spec in paper.suites:
        for dtype in [each.workload.dtype for each in samples if each.spec is spec][:1]:
            selection = Selection(dtypes=(dtype,), variants=("tail",), tags=paper.selection.tags)
            tailed = replace(paper, suites=(replace(spec, variants=("tail",)),), selection=selection)
            yield from (each._replace(spec=spec) for each in sorted(tailed.questions(), key=by_size)[:TAILS])


def _breed(workload: Workload) -> object:
    """Other values show much the same in every float dtype, so the widest of those is enough."""
    return (
        workload.op.key,
        repr(workload.attrs),
        tuple(is_inexact(dtype) or dtype for dtype in workload.dtypes.values()),
    )


def _narrowness(dtype: str) -> tuple[int, bool]:
    return -ITEMSIZE[dtype], dtype != "bfloat16"  # which has the range of float32


def leads(paper: KernelSuite, samples: Sequence[tuple[AuditCase, Data]]) -> Iterator[Lead]:
    """The spec's own shapes, dtypes and attrs: without its `values`, in each variant of values, and off by one."""
    small = [
        (each, _freeable(question.workload, data))
        for question, data in samples
        for each in _manageable(question, paper.device)
    ]
    for question, choices in small:
        for names in ((), *choices):
            yield from _holding(question, None, names)
    breeds: dict[object, tuple[AuditCase, list[tuple[str, ...]]]] = {}
    for question, choices in sorted(small, key=lambda each: _narrowness(each[0].workload.dtype)):
        if not question.workload.grad:
            breeds.setdefault(_breed(question.workload), (question, choices))
    for values, (question, choices) in product(IN_TURN, breeds.values()):
        # No variant reaches an input that an expression fills.
        computed = {each.name for each in question.workload.op.inputs if each.values and each.values.form == "python"}
        for names in ((), *filter(computed.intersection, choices)):
            yield from _holding(question, values, names)
    for question in _tails(paper, [question for question, _ in samples]):
        yield from map(Lead, _manageable(question, paper.device))


def find(marker: MutantRunner, mutants: Iterable[Mutant], places: Iterable[Lead]) -> dict[Mutant, Witness]:
    left, found = list(mutants), {}
    for lead in places if left else ():
        auto = Rules.of(lead.question).auto()
        with suppress(Stop) if lead.may_be_vast else in_domain():
            for data in marker.data_sets(lead.question):
                for mutant in tuple(left):
                    rules = auto if KINDS[mutant.kind].arguable else auto.unchecked()
                    if verdict := marker.failure(lead.question, data, rules, mutant):
                        found[mutant] = Witness(lead, data, verdict)
                        left.remove(mutant)
                if not left:
                    return found
    return found
