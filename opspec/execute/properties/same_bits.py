"""The results of one call, and how their bits differ from those of another."""

from __future__ import annotations

import torch
from torch import Tensor

from opspec.compare.defined import zeroed
from opspec.compare.outputs import Counts
from opspec.execute.case_run import CaseRun
from opspec.execute.samples import Sample
from opspec.oracle.reference import Outputs
from opspec.plan.case import Workload
from opspec.tensors import bits, computable, parts
from opspec.verdict import Stop


def results(run: CaseRun, workload: Workload, sample: Sample, when: str) -> Outputs:
    """Judged as always, and without what the spec ignores or leaves undefined.

    Every call starts from the same seed. `when` tells this call from the case's own, should its result be wrong.
    """
    ignored = {output.name for output in workload.op.outputs if output.check == ()}
    guarded = run.new_call(workload)
    try:
        torch.manual_seed(run.settings.seed)
        guarded.run(sample, Counts())
        return {name: t.clone() for name, t in zeroed(guarded.actual, sample.defined).items() if name not in ignored}
    except Stop as stopped:
        if stopped.verdict.status != "fail":
            raise
        raise Stop(stopped.verdict._replace(message=f"{when}: {stopped.verdict.message}")) from None
    finally:
        guarded.release()


def difference(name: str, first: Tensor, second: Tensor) -> str | None:
    """None if they have the same bits. One NaN is as good as another."""
    if first.shape != second.shape:
        return f"{name} has the shape {list(first.shape)}, and then {list(second.shape)}"
    second = second.to(first.device)
    a, b = computable(parts(first)), computable(parts(second))
    differs = (bits(first) != bits(second)) & ((a == a) | (b == b))
    if not differs.any():
        return None
    at = tuple(differs.nonzero()[0].tolist())
    place = f"{name}[{', '.join(map(str, at[: first.ndim]))}]" if first.ndim else name
    count = f"{int(differs.sum())} of {differs.numel()} values differ"
    return f"{count}; {place} is {a[at].item()!r}, and then {b[at].item()!r}"
