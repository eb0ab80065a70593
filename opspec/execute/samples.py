"""A workload's samples, each with its oracle."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from opspec import devices
from opspec.compare.defined import NO_MASKS, Masks, masks_of, zeroed
from opspec.dtypes import is_inexact
from opspec.execute.errors import summary_of, verdict_from_exception
from opspec.execute.host_golden import HostGolden
from opspec.execute.invocation import (
    BUFFER,
    UPSTREAM,
    WEIGHT,
    Invocation,
    Loaded,
    default_form,
    load_golden,
    originals_of,
    result_names,
    scope_at,
)
from opspec.execute.random_golden import generator_states, refuse_if_random
from opspec.execute.seeds import SEED, next_seeds, with_seed
from opspec.expr.runtime import torch_dtype
from opspec.inputs.generate import Edit, make_inputs, make_upstream, seed_of, with_garbage
from opspec.inputs.sample_specs import AGAIN, ALL_BITS, FIRST, SampleSpec
from opspec.inputs.value_styles import ORDINARY, WIDE
from opspec.job import WorkerContext
from opspec.oracle.build import build_oracle
from opspec.oracle.op_traits import Probe, Probes, operations_of
from opspec.oracle.oracle import Oracle
from opspec.oracle.reference import Golden, Outputs, run_golden
from opspec.plan.case import Workload
from opspec.tensors import CPU, Values, at_precision, differ, inexact, is_staged, mapped
from opspec.verdict import Stop, Verdict, skip

UNPACKING = {"bitwise_right_shift", "__rshift__", "bitwise_and"}
JUDGED_ON_HOST = 2**17  # elements
INFLATED = 5  # the size that a probe gives an axis of fewer than two elements


class Sample(NamedTuple):
    sample_spec: SampleSpec
    values: Values  # laid out as the kernel gets them
    oracle: Oracle
    device: torch.device  # where the outputs are judged
    defined: Masks = NO_MASKS  # the golden gives zeros outside these


@lru_cache(4096)
def _traits(op_key: str, workload_key: str) -> dict[object, Any]:
    return {}


class Samples:
    """Makes each sample when it is first asked for, and keeps it for the workload's other kernels."""

    def __init__(
        self, workload: Workload, seed: int, device: torch.device, ctx: WorkerContext, edit: Edit | None = None
    ) -> None:
        self.workload, self.seed, self.ctx, self.edit = workload, seed, ctx, edit
        self.input_device = devices.for_golden(device)  # inputs are drawn, and outputs judged, with float64
        self.device = devices.golden_device(device, workload.op.promote)
        self._left = None if self.device == device else device  # the device that the golden has to stay off
        # Workers take turns on a device, so each wait for it is dear. Small results are judged on the host.
        small = sum(map(math.prod, workload.shapes.values())) <= JUDGED_ON_HOST
        self.on_host = device == CPU
        self.judged_on = CPU if small else self.input_device
        self.names = result_names(workload)
        self._made: dict[int, Sample | Stop] = {}
        self._golden: Loaded | None = None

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
        """Oracles refer back to this object, so without this their tensors would wait for the garbage collector."""
        self._made.clear()

    def _make(self, sample_spec: SampleSpec, change: Callable[[Values], dict[str, Any]] = dict) -> Sample:
        workload, op = self.workload, self.workload.op
        if sample_spec is ALL_BITS and not operations_of(self.get(FIRST).oracle.reference) & UNPACKING:
            raise Stop(Verdict("skip", message="the golden unpacks no integer", code="no_case"))
        self.ctx.enter("input")
        try:
            values = make_inputs(workload, sample_spec, self.seed, self.input_device, self.edit)
        except (Exception, Stop) as error:
            raise self._rejected(error, "input", "the inputs cannot be made", workload.derived_shape) from None
        first = self._made.get(FIRST.number) if self.edit and sample_spec is AGAIN else None
        if isinstance(first, Sample) and first.values.keys() == values.keys() and not differ(first.values, values):
            return first._replace(sample_spec=sample_spec)  # the edit gave the same values, so the oracle holds
        if op.golden is None or op.raises:
            values = self._seeded(sample_spec, values)
            nothing = build_oracle(lambda values, precision: {}, self._near(values), promote=False)
            defined = self._masks(values, dict)
            return Sample(sample_spec, self._for_kernel(sample_spec, values), nothing, self.judged_on, defined)
        if self._golden is None:
            self.ctx.enter("load")
            try:
                self._golden = load_golden(op, self.device)
            except Exception as error:
                raise verdict_from_exception(error, "golden", "the golden cannot be loaded") from None
        self.ctx.enter("golden")
        try:
            values = change(self._completed(workload, sample_spec, values))
            defined = self._masks(values, lambda: self._oracle(self._near(values), {}).reference.expected)
            values = _without_undefined_upstream(values, defined) if defined else values
            generators = generator_states(self.device)
            oracle = self._oracle(self._near(values), defined)
        except (Exception, Stop) as error:
            derived = workload.derived_shape or bool(workload.values) or sample_spec is ALL_BITS
            raise self._rejected(error, "golden", "the golden failed", derived) from None
        if not op.random:
            refuse_if_random(workload, self._golden, oracle.reference, generators, self.device)
        for name in workload.shapes.keys() & oracle.dtypes.keys() & set(self.names) if workload.derived_shape else ():
            if name in values and oracle.reference.expected[name].shape != workload.shapes[name]:
                raise skip(f"the result does not fit in {name} at the shapes that `{workload.variant}` made")
        return Sample(sample_spec, self._for_kernel(sample_spec, values), oracle, self.judged_on, defined)

    def _seeded(self, sample_spec: SampleSpec, values: dict[str, Any]) -> dict[str, Any]:
        if not self.workload.op.random:
            return values
        (seed,) = next_seeds(seed_of(self.workload.key, self.seed, sample_spec.number, SEED), 1)
        return with_seed({**values, SEED: seed}, seed)

    def _masks(self, values: Values, golden: Callable[[], Outputs]) -> Masks:
        op = self.workload.op
        if not (op.outputs and any(output.defined for output in op.outputs)):
            return {}
        return masks_of(op, {**scope_at(self.workload, self.judged_on), **self._near(values)}, golden, self.judged_on)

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

    def _near(self, values: Values) -> Values:
        return values if self.on_host else _moved(values, self.judged_on)

    def _completed(self, workload: Workload, sample_spec: SampleSpec, values: dict[str, Any]) -> dict[str, Any]:
        """With a seed, a module's weights, and the upstream gradients."""
        assert self._golden is not None
        values = self._seeded(sample_spec, values)
        if hasattr(self._golden.kernel, "weights"):
            torch.manual_seed(seed_of(workload.key, self.seed))
            call = self._invocation(workload, dict(values), None).call({}, self.device)
            values |= {WEIGHT + key: t for key, t in self._golden.kernel.weights(call).items()}
        if workload.grad:
            for name, t in run_golden(self.golden(workload), self._near(values), None).items():
                if inexact(t.dtype) and not name.startswith(BUFFER):
                    values[UPSTREAM + name] = make_upstream(
                        t, sample_spec, seed_of(workload.key, self.seed, sample_spec.number, name)
                    )
        return values

    def _oracle(self, values: Values, defined: Masks) -> Oracle:
        workload, promote = self.workload, self.workload.op.promote
        dtypes = {name: torch_dtype(dtype) for name, dtype in workload.dtypes.items()}
        probes = Probes(self._ordinary, self._varied, lambda: _traits(workload.op.key, self._plain.key), promote)
        dtype = torch_dtype(workload.dtype)
        golden = self.golden(workload, defined)
        return build_oracle(golden, values, promote=promote, dtypes=dtypes, dtype=dtype, probes=probes)

    def _invocation(self, workload: Workload, values: Values, precision: torch.dtype | None) -> Invocation:
        assert self._golden is not None
        device = CPU if self._golden.host else self.device

        def allocate(name: str) -> Tensor:
            shape, dtype = default_form(workload, name, values)
            dtype = at_precision(dtype, precision) if precision and inexact(dtype) else dtype
            return torch.zeros(shape, dtype=dtype, device=device)

        given = values if self.on_host else _moved(values, device)
        return Invocation(self._golden, workload, given, scope_at(workload, device, precision), self.names, allocate)

    def golden(self, workload: Workload, defined: Masks = NO_MASKS) -> Golden:
        def run(values: Values, precision: torch.dtype | None) -> Outputs:
            if workload.op.random:  # the time limit is for one of its many calls
                self.ctx.enter("golden")
            invocation = self._invocation(workload, values, precision)
            host = invocation.loaded.host
            with HostGolden(self._left) if self._left and not host else nullcontext():
                returned = invocation.bind({}, CPU if host else self.device)()
                outputs = invocation.with_gradients(invocation.outputs(returned, golden=True))
            outputs = {name: materialized(t, self.judged_on) for name, t in outputs.items()}
            return zeroed(outputs, defined) if defined else outputs

        assert self._golden is not None
        return partial(originals_of(self._golden).run, run)

    def _probe(self, workload: Workload, sample_spec: SampleSpec) -> Values:
        values = make_inputs(workload, sample_spec, 0, self.input_device)
        return self._near(self._completed(workload, sample_spec, values))

    @cached_property
    def _plain(self) -> Workload:
        """With ordinary float32 values, and a key that all workloads of these shapes and attrs share."""

        def full(dtype: str) -> str:
            return dtype if not is_inexact(dtype) else "complex64" if dtype.startswith("complex") else "float32"

        workload = self.workload
        dtypes = {name: full(dtype) for name, dtype in workload.dtypes.items()}
        key = repr((workload.op.name, dtypes, workload.shapes, workload.symbols, workload.attrs, workload.grad))
        return workload._replace(
            key=key, dtype=full(workload.dtype), dtypes=dtypes, values=None, layout=None, variant="base"
        )

    def _ordinary(self) -> Values:
        return self._probe(self._plain, SampleSpec(0))

    def _varied(self) -> Iterator[Probe]:
        workload = _inflated(self._plain)
        for number, style in enumerate((ORDINARY, WIDE)):
            yield self.golden(workload), partial(self._probe, workload, SampleSpec(number, style))


def _without_undefined_upstream(values: dict[str, Any], defined: Masks) -> dict[str, Any]:
    """What is undefined must not reach a gradient."""
    upstream = {key.removeprefix(UPSTREAM): t for key, t in values.items() if key.startswith(UPSTREAM)}
    for name, t in zeroed(upstream, defined).items():
        if not torch.equal(t, given := upstream[name]):
            values[UPSTREAM + name] = t if 0 in given.stride() else given.copy_(t)  # its layout is kept if it can be
    return values


def _moved(values: Values, device: torch.device) -> Values:
    moved: Values = mapped(lambda t: t.to(device, non_blocking=is_staged(t, device)), values)
    return moved


def _inflated(workload: Workload) -> Workload:
    """A softmax over one element is exact by luck, which says nothing of the op."""
    shapes = dict(workload.shapes)
    for spec in workload.op.inputs:
        sizes = shapes[spec.name] or (() if spec.shape is not None else (1,))
        fixed = [isinstance(size, int) for size in spec.shape] if spec.shape else []
        fixed = fixed if len(fixed) == len(sizes) else [False] * len(sizes)
        shapes[spec.name] = tuple(n if n > 1 or kept else INFLATED for n, kept in zip(sizes, fixed, strict=True))
    return workload._replace(shapes=shapes)


def materialized(t: Tensor, device: torch.device) -> Tensor:
    """A result as the comparison needs it: on its device, with no autograd and no lazy conjugate."""
    if t.requires_grad or t.is_conj() or t.is_neg() or t.layout != torch.strided:
        t = t.detach().to_dense().resolve_conj().resolve_neg()
    return t if t.device == device else t.to(device)
