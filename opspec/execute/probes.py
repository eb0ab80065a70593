"""The ordinary data on which an oracle tries a workload's golden."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from typing import Any

from opspec.containers import Values
from opspec.dtypes import is_inexact
from opspec.execute.golden import SpecGolden
from opspec.inputs.generate import make_inputs
from opspec.inputs.sample_specs import FIRST, SampleSpec
from opspec.inputs.value_styles import ORDINARY, WIDE
from opspec.oracle.op_traits import Probe, Probes
from opspec.plan.case import Workload

INFLATED = 5  # the size that a probe gives an axis of fewer than two elements


def probes_of(golden: SpecGolden, workload: Workload) -> Probes:
    maker = _Maker(golden, workload)
    return Probes(maker.ordinary, maker.varied, maker.traits, workload.op.promote)


@lru_cache(4096)
def _traits(op_key: str, workload_key: str) -> dict[object, Any]:
    return {}


class _Maker:
    def __init__(self, golden: SpecGolden, workload: Workload) -> None:
        self.golden, self.workload = golden, workload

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

    def _values(self, workload: Workload, sample_spec: SampleSpec) -> Values:
        placement = self.golden.placement
        values = make_inputs(workload, sample_spec, 0, placement.inputs)
        return placement.near(self.golden.completed(workload, sample_spec, values))

    def ordinary(self) -> Values:
        return self._values(self._plain, FIRST)

    def varied(self) -> Iterator[Probe]:
        workload = _inflated(self._plain)
        for number, style in enumerate((ORDINARY, WIDE)):
            yield self.golden.on(workload), partial(self._values, workload, SampleSpec(number, style))

    def traits(self) -> dict[object, Any]:
        return _traits(self.workload.op.key, self._plain.key)


def _inflated(workload: Workload) -> Workload:
    """A softmax over one element is exact by luck, which says nothing of the op."""
    shapes = dict(workload.shapes)
    for spec in workload.op.inputs:
        sizes = shapes[spec.name] or (() if spec.shape is not None else (1,))
        fixed = [isinstance(size, int) for size in spec.shape] if spec.shape else []
        fixed = fixed if len(fixed) == len(sizes) else [False] * len(sizes)
        shapes[spec.name] = tuple(n if n > 1 or kept else INFLATED for n, kept in zip(sizes, fixed, strict=True))
    return workload._replace(shapes=shapes)
