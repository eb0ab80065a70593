"""An output's `check`: expressions that stand in for the comparison where several answers are right."""

from __future__ import annotations

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from opspec.compare.tolerances import TORCH_DEFAULTS
from opspec.expr.runtime import evaluate
from opspec.oom import may_be_oom
from opspec.tensors import computable, inexact, same, widened
from opspec.verdict import stop


def close(a: Any, b: Any, rtol: float | None = None, atol: float | None = None) -> Tensor:
    """Elementwise, with NaN equal to NaN. By default as torch's assert_close, but atol shrinks with small data."""
    a = torch.as_tensor(a)
    b = torch.as_tensor(b, device=a.device)
    defaults = [TORCH_DEFAULTS.get(t.dtype.to_real(), (0.0, 0.0)) for t in (a, b) if inexact(t.dtype)]
    if not defaults and rtol is None and atol is None:
        return computable(a) == computable(b)
    a, b = widened(a), widened(b)
    usual_rtol, usual_atol = max(defaults, default=(0.0, 0.0))
    if atol is None:
        atol = usual_atol * min(1.0, float(b.abs().nan_to_num(0, 0).max()) if b.numel() else 1.0)
    error = (a - b).abs()
    near = torch.le(error, atol + (usual_rtol if rtol is None else rtol) * b.abs())
    return same(a, b).logical_or(near & error.isfinite())


def _complaint(check: str, scope: dict[str, Any]) -> str | None:
    try:
        held = torch.as_tensor(evaluate(check, scope)).bool()
        if held.all():
            return None
    except Exception as error:
        if may_be_oom(error):
            raise
        return f"raised {type(error).__name__}: {error}"
    if not held.ndim:
        return "is false"
    first = ", ".join(map(str, (~held).nonzero()[0].tolist()))
    return f"is false at {int((~held).sum())} of {held.numel()} places, first at [{first}]"


def run_checks(
    name: str,
    checks: tuple[str, ...],
    scope: Mapping[str, Any],
    actual: Mapping[str, Tensor],
    golden: Mapping[str, Tensor],
) -> None:
    known = {"close": close, "golden": SimpleNamespace(**golden), **scope}
    for check in checks:
        if (complaint := _complaint(check, {**known, **actual})) is None:
            continue
        if golden and (own := _complaint(check, {**known, **golden})):
            raise stop("golden", f"the check `{check}` rejects the golden's own {name}: it {own}", check)
        # With no golden to try it on, a check that raises may itself be at fault.
        if complaint.startswith(
            ("raised NameError", "raised AttributeError", "raised TypeError") if golden else "raised"
        ):
            raise stop("golden", f"the check `{check}` {complaint}", check)
        raise stop("mismatch", f"{name} fails its check: `{check}` {complaint}", check)
