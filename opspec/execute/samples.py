"""A workload's samples, each with its oracle."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from opspec import devices
from opspec.dtypes import is_inexact
from opspec.execute.errors import verdict_from_exception
from opspec.execute.invocation import UPSTREAM, WEIGHT, Invocation, Loaded, default_form, load, result_names, scope_at
from opspec.expr.runtime import torch_dtype
from opspec.inputs.generate import Edit, make_inputs, make_upstream, seed_of
from opspec.inputs.sample_specs import SampleSpec
from opspec.inputs.value_styles import ORDINARY, WIDE
from opspec.job import WorkerContext
from opspec.oom import may_lack_memory
from opspec.oracle.op_traits import FanIn, fan_in, rounding_operations
from opspec.oracle.oracle import Oracle
from opspec.oracle.reference import Golden, Outputs, Reference, run_golden
from opspec.plan.case import Workload
from opspec.tensors import CPU, Values, at_precision, inexact, is_staged, leaves, mapped
from opspec.verdict import Stop, skip

T = TypeVar("T")
JUDGED_ON_HOST = 2**17  # elements
INFLATED = 5  # the size that a probe gives an axis of fewer than two elements


class Sample(NamedTuple):
    sample_spec: SampleSpec
    values: Values  # laid out as the kernel gets them
    oracle: Oracle
    device: torch.device  # where the outputs are judged


_traits: dict[tuple[str, ...], Any] = {}


def _remembered(key: tuple[str, ...], find: Callable[[], T]) -> T:
    if key not in _traits:
        if len(_traits) > 4096:
            _traits.clear()
        _traits[key] = find()
    found: T = _traits[key]
    return found


class Samples:
    """Makes each sample when it is first asked for, and keeps it for the workload's other kernels."""

    def __init__(
        self, workload: Workload, seed: int, device: torch.device, ctx: WorkerContext, edit: Edit | None = None
    ) -> None:
        self.workload, self.seed, self.ctx, self.edit = workload, seed, ctx, edit
        self.device = devices.for_golden(device)
        # Workers take turns on a device, so each wait for it is dear. Small results are judged on the host.
        small = sum(map(math.prod, workload.shapes.values())) <= JUDGED_ON_HOST
        self.on_host = self.device == CPU
        self.judged_on = CPU if small else self.device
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

    def forget(self) -> None:
        """Oracles refer back to this object, so without this their tensors would wait for the garbage collector."""
        self._made.clear()

    def _make(self, sample_spec: SampleSpec) -> Sample:
        workload, op = self.workload, self.workload.op
        self.ctx.enter("input")
        try:
            values = make_inputs(workload, sample_spec, self.seed, self.device, self.edit)
        except (Exception, Stop) as error:
            raise self._rejected(error, "input", "the inputs cannot be made", workload.derived_shape) from None
        if op.golden is None or op.raises:
            nothing = Reference(lambda values, precision: {}, self._near(values), {}, promote=False)
            return Sample(sample_spec, values, Oracle(nothing, {}, frozenset, lambda reference: {}), self.judged_on)
        if self._golden is None:
            self.ctx.enter("load")
            try:
                self._golden = load(op.key, None, op.golden, self.device)
            except Exception as error:
                raise verdict_from_exception(error, "golden", "the golden cannot be loaded") from None
        self.ctx.enter("golden")
        try:
            values = self._completed(workload, sample_spec, values)
            reference = self._reference(self._near(values))
        except (Exception, Stop) as error:
            raise self._rejected(
                error, "golden", "the golden failed", workload.derived_shape or bool(workload.values)
            ) from None
        dtypes = {name: self._dtype(name, reference) for name in reference.expected}
        for name in workload.shapes.keys() & dtypes.keys() & set(self.names) if workload.derived_shape else ():
            if name in values and reference.expected[name].shape != workload.shapes[name]:
                raise skip(f"the result does not fit in {name} at the shapes that `{workload.variant}` made")
        oracle = Oracle(reference, dtypes, partial(self._rounding, reference.giant), self._fan_in)
        return Sample(sample_spec, values, oracle, self.judged_on)

    def _rejected(self, error: BaseException, kind: str, what: str, derived_shape: bool) -> Stop:
        stopped = verdict_from_exception(error, kind, what)
        if derived_shape and stopped.verdict.kind == kind and not devices.is_broken(self.device):
            why = stopped.verdict.message.partition("\n")[0].removeprefix(f"{what}: ")
            return skip(f"{'the golden' if kind == 'golden' else 'the spec'} rejects what this variant made: {why}")
        return stopped

    def _near(self, values: Values) -> Values:
        return values if self.on_host else _moved(values, self.judged_on)

    def _completed(self, workload: Workload, sample_spec: SampleSpec, values: dict[str, Any]) -> dict[str, Any]:
        """With a module's weights, and the upstream gradients."""
        assert self._golden is not None
        if hasattr(self._golden.kernel, "weights"):
            torch.manual_seed(seed_of(workload.key, self.seed))
            call = self._invocation(workload, dict(values), None).call({}, self.device)
            values |= {WEIGHT + key: t for key, t in self._golden.kernel.weights(call).items()}
        if workload.grad:
            for name, t in run_golden(self.golden(workload), self._near(values), None).items():
                if inexact(t.dtype):
                    values[UPSTREAM + name] = make_upstream(
                        t, sample_spec, seed_of(workload.key, self.seed, sample_spec.number, name)
                    )
        return values

    def _reference(self, values: Values) -> Reference:
        golden, promote = self.golden(self.workload), self.workload.op.promote
        try:
            native = run_golden(golden, values, None)
        except RuntimeError as error:
            if may_lack_memory(error):
                raise
            # torch lacks many ops in narrow dtypes, and mixes few dtypes; float64 can still answer.
            told = any(name in self.workload.dtypes and name not in values for name in self.names or ["out"])
            if not (promote and is_inexact(self.workload.dtype) and (told or "not implemented for" in str(error))):
                raise
            native = None
        return Reference(golden, values, native, promote)

    def _dtype(self, name: str, reference: Reference) -> torch.dtype:
        given = name.removesuffix(".grad")
        if given in self.workload.dtypes:
            return torch_dtype(self.workload.dtypes[given])
        dtype = (reference.native or reference.expected)[name].dtype
        return dtype if reference.native or not inexact(dtype) else torch_dtype(self.workload.dtype)

    def _invocation(self, workload: Workload, values: Values, precision: torch.dtype | None) -> Invocation:
        assert self._golden is not None
        device = CPU if self._golden.host else self.device

        def allocate(name: str) -> Tensor:
            shape, dtype = default_form(workload, name, values)
            dtype = at_precision(dtype, precision) if precision and inexact(dtype) else dtype
            return torch.zeros(shape, dtype=dtype, device=device)

        given = values if self.on_host else _moved(values, device)
        return Invocation(self._golden, workload, given, scope_at(workload, device, precision), self.names, allocate)

    def golden(self, workload: Workload) -> Golden:
        def run(values: Values, precision: torch.dtype | None) -> Outputs:
            invocation = self._invocation(workload, values, precision)
            host = invocation.loaded.host
            returned = invocation.bind({}, CPU if host else self.device)()
            outputs = invocation.with_gradients(invocation.outputs(returned, golden=True))
            return {name: materialized(t, self.judged_on) for name, t in outputs.items()}

        return run

    def _probe(self, workload: Workload, sample_spec: SampleSpec) -> Values:
        return self._near(self._completed(workload, sample_spec, make_inputs(workload, sample_spec, 0, self.device)))

    def _plain_workload(self) -> Workload:
        """With ordinary float32 values, and a key that all workloads of these shapes and attrs share."""

        def full(dtype: str) -> str:
            return dtype if not is_inexact(dtype) else "complex64" if dtype.startswith("complex") else "float32"

        workload = self.workload
        dtypes = {name: full(dtype) for name, dtype in workload.dtypes.items()}
        key = repr((workload.op.name, dtypes, workload.shapes, workload.symbols, workload.attrs, workload.grad))
        return workload._replace(
            key=key, dtype=full(workload.dtype), dtypes=dtypes, values=None, layout=None, variant="base"
        )

    def _fan_in(self, reference: Reference) -> dict[str, FanIn]:
        workload = self._plain_workload()

        def find() -> dict[str, FanIn]:
            try:
                return fan_in(reference, self._probe(workload, SampleSpec(0)))
            except (Exception, Stop) as error:
                if may_lack_memory(error) and not reference.giant:
                    raise
            return fan_in(reference, {})  # outside the handler, whose error would cast doubt on the golden's next

        # Where indices or masks steer the sums, or the golden's precision limits the probe, the data counts.
        if not reference.precision or any(not inexact(t.dtype) for _, t in leaves(reference.values)):
            return find()
        return _remembered(("fan-in", workload.op.key, workload.key), find)

    def _rounding(self, giant: bool) -> frozenset[Any]:
        workload = self._plain_workload()
        key = "giant rounding" if giant else "rounding", workload.op.key, workload.key
        return _remembered(
            key, lambda: rounding_operations(self._probes(_inflated(workload)), workload.op.promote, giant)
        )

    def _probes(self, workload: Workload) -> Iterator[tuple[Golden, Callable[[], Values]]]:
        for number, style in enumerate((ORDINARY, WIDE)):
            yield self.golden(workload), partial(self._probe, workload, SampleSpec(number, style))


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
    """A result as the judge needs it: on its device, with no autograd and no lazy conjugate."""
    if t.requires_grad or t.is_conj() or t.is_neg() or t.layout != torch.strided:
        t = t.detach().to_dense().resolve_conj().resolve_neg()
    return t if t.device == device else t.to(device)
