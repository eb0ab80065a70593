"""Cases in which nothing failed, and yet a pass would claim more than was tested."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from opspec.compare.defined import fitted
from opspec.compare.outputs import Counts
from opspec.containers import differ, leaves
from opspec.execute.case_run import CaseRun
from opspec.execute.loading import load_golden, load_kernel
from opspec.execute.samples import Sample
from opspec.inputs.generate import make_inputs
from opspec.inputs.sample_specs import FIRST, is_large
from opspec.plan.case import Workload
from opspec.tensors import CPU, computable
from opspec.variants.properties import property_of
from opspec.verdict import Stop, Verdict, skip

ENOUGH = 16  # input elements; fewer may all lie outside an op's domain by chance


def skip_if_vacuous(run: CaseRun) -> None:
    assert run.first
    if reason := _why_vacuous(run.workload, run.first, run.counts, run.settings.seed):
        raise Stop(Verdict("skip", message=reason, unjudged=run.counts.unjudged))
    if _is_its_own_golden(run):
        raise skip("the kernel is its own golden: its memory and state were checked, but its values were not judged")


def _is_its_own_golden(run: CaseRun) -> bool:
    """The same function, called in the same way and at the same precision, with nothing else to hold it to."""
    op, form = run.workload.op, run.kernel_spec.form
    if op.promote or not op.golden or op.raises or run.case.config or property_of(run.workload.variant):
        return False
    if (form.args, form.options) != (op.golden.args, op.golden.options) or any(each.check for each in op.outputs):
        return False
    kernel, golden = load_kernel(op, run.case.kernel, run.device), load_golden(op, run.samples.device)
    return bool(kernel.callables) and kernel.callables == golden.callables


def _why_vacuous(workload: Workload, sample: Sample, counts: Counts, seed: int) -> str | None:
    expected = sample.oracle.reference.expected
    if defined := fitted(sample.defined, expected):
        expected = {name: computable(t)[defined[name]] if name in defined else t for name, t in expected.items()}
        results = [t for name, t in expected.items() if not name.endswith(".grad")]
        if workload.grad and counts.unjudged and not any(t.numel() for t in results):
            return "no element of a result is defined, so every gradient is zero"
    # With no golden, nothing says that an empty result is right, and any check holds of it.
    if not counts.judged and (counts.unjudged or not expected):
        return "no element could be judged"
    for name, resolution in counts.resolutions.items():
        if resolution == math.inf:
            return f"an all-zero {name} would pass too, though the golden's is not zero"
    if workload.grad and not workload.op.raises and not any(name.endswith(".grad") for name in expected):
        return "there is no gradient to compare: that needs a golden with a floating output"
    if workload.values or workload.layout:
        if (
            sample.sample_spec.number == FIRST.number
            and not workload.derived_shape
            and not _reaches(workload, sample, seed)
        ):
            return (
                "the variant does not reach the kernel: computed inputs are used as they are, and it changes no other"
            )
    elif not workload.derived_shape and expected and all(map(_only_nan, expected.values())):
        inputs = [t for _, t in leaves(sample.values) if t.layout == torch.strided]
        if sum(map(math.prod, workload.shapes.values())) >= ENOUGH and not any((t != t).any() for t in inputs):
            return "the golden gives nothing but NaN: give the inputs a `domain`"
    return None


def _only_nan(t: Tensor) -> bool:
    return bool(t.is_floating_point() and t.numel() and math.isnan(t[(0,) * t.ndim]) and (t != t).all())


def _reaches(workload: Workload, sample: Sample, seed: int) -> bool:
    if is_large(workload) or not any(spec.values and spec.values.form == "python" for spec in workload.op.inputs):
        return True
    plain = make_inputs(workload._replace(layout=None, values=None), FIRST, seed, CPU)
    return any(differ(plain[name], sample.values[name]) for name in workload.op.passed)
