"""A workload's samples, each with its oracle."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch

from opspec import devices
from opspec.compare.defined import NO_MASKS, Masks, masks_of, zeroed
from opspec.containers import Values, differ
from opspec.execute.errors import summary_of, verdict_from_exception
from opspec.execute.golden import SpecGolden, seeded
from opspec.execute.invocation import UPSTREAM, result_names, scope_at
from opspec.execute.loading import load_golden
from opspec.execute.placement import placement_of
from opspec.execute.probes import probes_of
from opspec.execute.random_golden import generator_states, refuse_if_random
from opspec.expr.runtime import torch_dtype
from opspec.inputs.generate import Edit, make_inputs, with_garbage
from opspec.inputs.sample_specs import AGAIN, ALL_BITS, FIRST, SampleSpec
from opspec.job import WorkerContext
from opspec.oracle.build import build_oracle
from opspec.oracle.op_traits import operations_of
from opspec.oracle.oracle import Oracle
from opspec.oracle.reference import Outputs
from opspec.plan.case import Workload
from opspec.verdict import Stop, Verdict, skip

UNPACKING = {"bitwise_right_shift", "__rshift__", "bitwise_and"}


class Sample(NamedTuple):
    sample_spec: SampleSpec
    values: Values  # laid out as the kernel gets them
    oracle: Oracle
    device: torch.device  # where the outputs are judged
    defined: Masks = NO_MASKS  # the golden gives zeros outside these
    paths: tuple[str, ...] = ()  # of the golden's results, within what it returns


class Samples:
    """Makes each sample when it is first asked for, and keeps it for the workload's other kernels."""

    def __init__(
        self, workload: Workload, seed: int, device: torch.device, ctx: WorkerContext, edit: Edit | None = None
    ) -> None:
        self.workload, self.seed, self.ctx, self.edit = workload, seed, ctx, edit
        self._placement = placement_of(workload, device)
        self.device = self._placement.golden
        self._made: dict[int, Sample | Stop] = {}
        self._golden: SpecGolden | None = None

    def get(self, sample_spec: SampleSpec) -> Sample:
        if sample_spec.number not in self._made:
            try:
                self._made[sample_spec.number] = self._make(sample_spec)
            except Stop as stopped:
                self._made[sample_spec.number] = stopped
        made = self._made[sample_spec.number]
        if isinstance(made, Stop):
            raise Stop(made.verdict)
        return made

    def changed(self, sample_spec: SampleSpec, change: Callable[[Values], dict[str, Any]]) -> Sample:
        """A sample in which `change` has replaced the values, weights and upstream gradients. It is not kept."""
        return self._make(sample_spec, change)

    def forget(self) -> None:
        """A kept failure refers back to this object, so its tensors would wait for the garbage collector."""
        self._made.clear()

    def _make(self, sample_spec: SampleSpec, change: Callable[[Values], dict[str, Any]] = dict) -> Sample:
        workload, op, placement = self.workload, self.workload.op, self._placement
        if sample_spec is ALL_BITS and not operations_of(self.get(FIRST).oracle.reference) & UNPACKING:
            raise Stop(Verdict("skip", message="the golden unpacks no integer", code="no_case"))
        self.ctx.enter("input")
        try:
            values = make_inputs(workload, sample_spec, self.seed, placement.inputs, self.edit)
        except (Exception, Stop) as error:
            raise self._rejected(error, "input", "the inputs cannot be made", workload.derived_shape) from None
        first = self._made.get(FIRST.number) if self.edit and sample_spec is AGAIN else None
        if isinstance(first, Sample) and first.values.keys() == values.keys() and not differ(first.values, values):
            return first._replace(sample_spec=sample_spec)  # the edit gave the same values, so the oracle holds
        if op.golden is None or op.raises:
            values = seeded(workload, sample_spec, self.seed, values)
            nothing = build_oracle(lambda values, precision: {}, placement.near(values), promote=False)
            defined = self._masks(values, dict)
            return Sample(sample_spec, self._for_kernel(sample_spec, values), nothing, placement.outputs, defined)
        golden = self._golden or self._load_golden()
        self.ctx.enter("golden")
        try:
            values = change(golden.completed(workload, sample_spec, values))
            defined = self._masks(values, lambda: self._oracle(golden, values, {}).reference.expected)
            values = _without_undefined_upstream(values, defined) if defined else values
            generators = generator_states(self.device)
            oracle = self._oracle(golden, values, defined)
        except (Exception, Stop) as error:
            derived = workload.derived_shape or bool(workload.values) or sample_spec is ALL_BITS
            raise self._rejected(error, "golden", "the golden failed", derived) from None
        if not op.random:
            refuse_if_random(workload, golden.loaded, oracle.reference, generators, self.device)
        for name in result_names(workload) if workload.derived_shape else ():
            expected = oracle.reference.expected.get(name)
            if name in values and expected is not None and expected.shape != workload.shapes[name]:
                raise skip(f"the result does not fit in {name} at the shapes that `{workload.variant}` made")
        oracle.reference.notes += golden.notes
        given = self._for_kernel(sample_spec, values)
        return Sample(sample_spec, given, oracle, placement.outputs, defined, golden.paths)

    def _load_golden(self) -> SpecGolden:
        self.ctx.enter("load")
        try:
            loaded = load_golden(self.workload.op, self.device)
        except Exception as error:
            raise verdict_from_exception(error, "golden", "the golden cannot be loaded") from None
        workload, self._golden = self.workload, SpecGolden(loaded, self._placement, self.seed, self.ctx)
        dtypes = {name: torch_dtype(dtype) for name, dtype in workload.dtypes.items()}
        dtype, probes = torch_dtype(workload.dtype), probes_of(self._golden, workload)
        self._build = partial(build_oracle, promote=workload.op.promote, dtypes=dtypes, dtype=dtype, probes=probes)
        return self._golden

    def _masks(self, values: Values, golden: Callable[[], Outputs]) -> Masks:
        op = self.workload.op
        if not (op.outputs and any(output.defined for output in op.outputs)):
            return {}
        device = self._placement.outputs
        return masks_of(op, {**scope_at(self.workload, device), **self._placement.near(values)}, golden, device)

    def _for_kernel(self, sample_spec: SampleSpec, values: Values) -> Values:
        try:
            return with_garbage(self.workload, sample_spec, self.seed, values)
        except (Exception, Stop) as error:
            raise self._rejected(error, "input", "the garbage cannot be placed", self.workload.derived_shape) from None

    def _rejected(self, error: BaseException, kind: str, what: str, derived: bool) -> Stop:
        """Data that a variant has `derived` may lie outside the op's domain, so an error on it is a skip."""
        stopped = verdict_from_exception(error, kind, what)
        if derived and stopped.verdict.kind == kind and not devices.is_broken(self.device):
            who = "the golden" if kind == "golden" else "the spec"
            return skip(f"{who} rejects what this variant made: {summary_of(error)}")
        return stopped

    def _oracle(self, golden: SpecGolden, values: Values, defined: Masks) -> Oracle:
        return self._build(golden.on(self.workload, defined), self._placement.near(values))


def _without_undefined_upstream(values: dict[str, Any], defined: Masks) -> dict[str, Any]:
    """What is undefined must not reach a gradient."""
    upstream = {key.removeprefix(UPSTREAM): t for key, t in values.items() if key.startswith(UPSTREAM)}
    for name, t in zeroed(upstream, defined).items():
        if not torch.equal(t, given := upstream[name]):
            values[UPSTREAM + name] = t if 0 in given.stride() else given.copy_(t)  # its layout is kept if it can be
    return values
