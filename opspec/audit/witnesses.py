"""Inputs that the spec's domain allows, and on which a mutant is wrong under `auto`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from torch import Tensor

from opspec.audit.cases import AuditCase, AuditedKernel
from opspec.audit.evaluate import MutantRunner, Rules, in_domain
from opspec.audit.mutants import KINDS
from opspec.audit.operators import Mutant, MutationInput
from opspec.dtypes import ITEMSIZE, is_inexact
from opspec.expr.names import names_in
from opspec.expr.references import is_reference
from opspec.plan import applicability, smaller_shapes
from opspec.plan.case import Workload
from opspec.plan.selection import Selection
from opspec.plan.sizes import Frame, Typing
from opspec.spec.op import Input, Op
from opspec.spec.variants import GROUPS, Variant
from opspec.tensors import name_of
from opspec.verdict import Stop, Verdict

# The simplest first, since the first witness is the one that is shown.
VALUES_IN_ORDER = tuple(dict.fromkeys(("negative", "tiny", "wide", "nan", "inf", "special", "ties", *GROUPS["values"])))
AMPLE, LARGE = 32, 2**16  # elements: enough to hold each special value, and too many to try in every variant
OTHER_ATTRS = 4
RESIZED = 8
TINY = 2  # among the smaller shapes: those before it have sizes of 1 and 2


class Candidate(NamedTuple):
    """A case in which a witness is looked for."""

    case: AuditCase
    freed: tuple[str, ...] = ()  # the inputs whose `values` are set aside

    @property
    def may_be_huge(self) -> bool:
        """An input's `values` may be there to keep it from setting a huge size. A variant replaces them too."""
        workload = self.case.workload
        counts = (each for each in workload.op.inputs if each.values and each.name in workload.dtypes)
        replaces_a_count = workload.values and not all(is_inexact(workload.dtypes[each.name]) for each in counts)
        return bool(self.freed or replaces_a_count)


class Witness(NamedTuple):
    candidate: Candidate
    data: MutationInput
    verdict: Verdict


def by_size(case: AuditCase) -> tuple[bool, int]:
    """A sort key: the cases with ample elements, smallest first; then the others, largest first."""
    ample = case.size >= AMPLE * len(case.workload.op.inputs)
    return not ample, case.size if ample else -case.size


def _complexity(case: AuditCase) -> tuple[object, ...]:
    return case.workload.derived_shape, bool(case.workload.values or case.workload.layout), by_size(case)


def representatives(cases: Iterable[AuditCase]) -> list[AuditCase]:
    """A small, simple case for each dtype of each suite, for its gradients, and for a few more attrs."""
    alike: dict[object, list[AuditCase]] = {}
    for case in cases:
        alike.setdefault((case.workload.op.key, case.workload.grad or repr(case.workload.dtypes)), []).append(case)
    found: list[AuditCase] = []
    others: dict[object, AuditCase] = {}
    for members in alike.values():
        first, *rest = sorted(members, key=_complexity)
        found.append(first)
        for case in rest:
            workload, attrs = case.workload, repr(case.workload.attrs)
            if workload.variant == "base" and case.size <= LARGE and attrs != repr(first.workload.attrs):
                others.setdefault((workload.op.key, attrs), case)
    return [*found, *list(others.values())[:OTHER_ATTRS]]


def freed(op: Op, names: Collection[str]) -> Op:
    inputs = tuple(replace(each, values=None) if each.name in names else each for each in op.inputs)
    return replace(op, key=f"{op.key} without the values of {names}", inputs=inputs)


def _is_drawn_afresh(given: Input, workload: Workload, data: MutationInput) -> bool:
    """Whether an expression only fills the input, as `torch.rand(M, N)` does, and builds nothing from others."""
    assert given.values
    text, names = given.values.data[0], [each.name for each in workload.op.inputs]
    t = data.reference.values[given.name]
    declared = workload.shapes[given.name], workload.dtypes[given.name]
    if not isinstance(t, Tensor) or (t.shape, name_of(t.dtype)) != declared:
        return False
    return not is_reference(text, names) and names_in(text).isdisjoint(names)


def _freeable(workload: Workload, data: MutationInput) -> list[tuple[str, ...]]:
    """All at once, and each input alone, since the golden may reject what another then holds."""
    names = tuple(
        each.name
        for each in workload.op.inputs
        if each.values and each.vary and (each.values.form != "python" or _is_drawn_afresh(each, workload, data))
    )
    return [names] * (len(names) > 1) + [(name,) for name in names]


def _with_values(case: AuditCase, values: str | None, names: tuple[str, ...] = ()) -> Iterator[Candidate]:
    """The case as the spec would have it with this variant of values, if that applies."""
    workload = case.workload
    variant = Variant("grad" if workload.grad else None, values)
    frame = Frame(case.spec, Typing("", workload.dtype, workload.dtypes), "cpu")
    if applicability.fits_dtypes(variant, frame):
        key = f"{workload.key.rpartition('/')[0]}/{variant.label}"
        op = freed(workload.op, names) if names else workload.op
        workload = workload._replace(op=op, key=key, variant=variant.label, values=values, layout=None)
        yield Candidate(case.at(workload), names)


def _manageable(case: AuditCase, device: str) -> list[AuditCase]:
    """The case itself or, if it is too large, the same case at a medium and at a very small shape."""
    if case.size <= LARGE:
        return [case]
    spec = replace(case.spec, skip=())
    smaller = [case._replace(group=group) for group in smaller_shapes.smaller(spec, case.group, device)]
    fitting = [each for each in smaller if each.size <= LARGE]
    return [*fitting[-1:], *fitting[:-1][TINY : TINY + 1]] or smaller[:1] or [case]


def _resized(audited: AuditedKernel, samples: Sequence[AuditCase]) -> Iterator[AuditCase]:
    """The smallest few that `ragged` and `tail` would each add to each suite, in one of its dtypes."""
    for variant, spec in product(("ragged", "tail"), audited.suites):
        for dtype in [each.workload.dtype for each in samples if each.spec is spec][:1]:
            selection = Selection(dtypes=(dtype,), variants=(variant,), tags=audited.selection.tags)
            resized = replace(audited, suites=(replace(spec, variants=(variant,)),), selection=selection)
            yield from (each._replace(spec=spec) for each in sorted(resized.cases(), key=by_size)[:RESIZED])


def _family(workload: Workload) -> object:
    """Equal for workloads that differ only in float dtypes. Variants of values are tried in the widest alone."""
    dtypes = tuple(is_inexact(dtype) or dtype for dtype in workload.dtypes.values())
    return workload.op.key, repr(workload.attrs), dtypes


def _narrowness(dtype: str) -> tuple[int, bool]:
    return -ITEMSIZE[dtype], dtype != "bfloat16"  # which has the range of float32


def candidates(audited: AuditedKernel, samples: Sequence[tuple[AuditCase, MutationInput]]) -> Iterator[Candidate]:
    """The spec's own shapes, dtypes and attrs: without its `values`, in each variant of values, and resized."""
    device = audited.device
    small = [(each, _freeable(case.workload, data)) for case, data in samples for each in _manageable(case, device)]
    for case, choices in small:
        for names in ((), *choices):
            yield from _with_values(case, None, names)
    families: dict[object, tuple[AuditCase, list[tuple[str, ...]]]] = {}
    for case, choices in sorted(small, key=lambda each: _narrowness(each[0].workload.dtype)):
        if not case.workload.grad:
            families.setdefault(_family(case.workload), (case, choices))
    for values, (case, choices) in product(VALUES_IN_ORDER, families.values()):
        # No variant reaches an input that an expression fills.
        computed = {each.name for each in case.workload.op.inputs if each.values and each.values.form == "python"}
        for names in ((), *filter(computed.intersection, choices)):
            yield from _with_values(case, values, names)
    for case in _resized(audited, [case for case, _ in samples]):
        yield from map(Candidate, _manageable(case, device))


def find(runner: MutantRunner, mutants: Iterable[Mutant], tried: Iterable[Candidate]) -> dict[Mutant, Witness]:
    left, found = list(mutants), {}
    for candidate in tried if left else ():
        auto = Rules.of(candidate.case).auto()
        with suppress(Stop) if candidate.may_be_huge else in_domain():
            for data in runner.mutation_inputs(candidate.case):
                for mutant in tuple(left):
                    rules = auto if KINDS[mutant.kind].arguable else auto.unchecked()
                    if verdict := runner.failure(candidate.case, data, rules, mutant):
                        found[mutant] = Witness(candidate, data, verdict)
                        left.remove(mutant)
                if not left:
                    return found
    return found
