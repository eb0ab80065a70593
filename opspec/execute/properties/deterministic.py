"""`deterministic`: the same inputs give the same bits again."""

from __future__ import annotations

from random import Random

from opspec.backends.triton.schedule import Schedule, following
from opspec.execute.case_run import CaseRun
from opspec.execute.properties.same_bits import difference, results
from opspec.verdict import skip, stop

REPEATS = 7


def check(run: CaseRun) -> None:
    assert run.first
    when = "with the same inputs"
    if not (first := results(run, run.workload, run.first, when)):
        raise skip("the spec ignores every output")
    when += " and its programs in another order" if run.launched and run.device.type == "cpu" else ""
    for repeat in range(REPEATS):
        with following(Schedule(shuffle=Random(repeat))):  # or Triton's interpreter would hide what atomics do
            again = results(run, run.workload, run.first, when)
        for name, t in first.items():
            if found := difference(name, t, again[name]):
                raise stop("property", f"not deterministic: {when}, {found}", f"{name} is not deterministic")
