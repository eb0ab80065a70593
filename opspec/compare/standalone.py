"""The `close` of a spec's `check`. A dump copies it, with all that it calls, so those may need nothing but torch."""

from typing import Any

import torch
from torch import Tensor

from opspec.tensors import computable, inexact, same, widened

# The defaults of torch.testing.assert_close: rtol, atol. Other dtypes must be equal.
TORCH_DEFAULTS = {
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
    torch.float32: (1.3e-6, 1e-5),
    torch.float64: (1e-7, 1e-7),
}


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
