"""Promises beyond right values. Each is checked in cases of its own, once their values have passed."""

from __future__ import annotations

from opspec.execute.case_run import CaseRun
from opspec.execute.properties import batch_invariant, capturable, deterministic, opcheck
from opspec.variants.properties import property_of
from opspec.verdict import Stop, skip

_CHECKS = {
    "deterministic": deterministic.check,
    "batch_invariant": batch_invariant.check,
    "capturable": capturable.check,
    "opcheck": opcheck.check,
}


def is_promised(run: CaseRun) -> bool:
    return property_of(run.workload.variant) is not None


def check(run: CaseRun) -> None:
    name = property_of(run.workload.variant) or ""
    run.release()
    try:
        if run.workload.op.raises:
            raise skip("the kernel is to reject its inputs")
        _CHECKS[name](run)
    except Stop as stopped:
        verdict = stopped.verdict
        if verdict.status != "skip":
            raise
        message = f"the values are right, but `{name}` was not checked: {verdict.message}"
        raise Stop(verdict._replace(message=message, judged=run.counts.judged, unjudged=run.counts.unjudged)) from None
