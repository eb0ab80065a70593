"""Whether an op is elementwise, which `every` needs and no spec says."""

import torch
from torch import Tensor

from opspec.oracle.reference import Reference
from opspec.tensors import computable
from opspec.verdict import skip

_RTOL = 2**-6  # a golden may round the last elements of a tensor otherwise than the rest


def require_elementwise(reference: Reference) -> None:
    """Picks the input's elements anew. An elementwise op then gives the results that it gave for them before."""
    (name, x), *others = reference.values.items()
    expected = reference.expected
    if isinstance(x, Tensor) and not others and all(t.shape == x.shape for t in expected.values()):
        # Finite ones only: one NaN in each row would make all of a softmax NaN, in any order.
        finite = computable(x).flatten().isfinite().nonzero().flatten().cpu()
        picked = finite[torch.randint(len(finite), (x.numel(),), generator=torch.Generator().manual_seed(0))]

        def pick(t: Tensor) -> Tensor:
            return computable(t).flatten()[picked].view(t.shape)

        again = reference.attempt({name: pick(x).to(x.dtype)}, reference.precision)
        if again is not None and all(
            torch.allclose(computable(again[key]), pick(t), rtol=_RTOL, equal_nan=True) for key, t in expected.items()
        ):
            return
    raise skip("`every` is for elementwise ops, and the golden is not one")
