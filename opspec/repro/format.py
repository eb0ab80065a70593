"""An example's inputs as short text, for the report."""

from typing import Any

import torch
from torch import Tensor

from opspec.containers import leaves
from opspec.tensors import bits, computable, rounded

FEW, MANY = 16, 64  # a tensor of up to FEW elements is always listed in full, and one of over MANY never
MAX_ODD = 4  # a tensor with at most this many odd values is shown as "all 0, but 1 at [5]"


def _number(value: Any, dtype: torch.dtype) -> str:
    """The fewest digits that round to exactly this value in `dtype`."""
    if isinstance(value, complex):
        return str(complex(*(float(_number(part, dtype.to_real())) for part in (value.real, value.imag)))).strip("()")
    if not isinstance(value, float):
        return str(value)
    if dtype.itemsize == 1:  # so few digits would tell float8 values apart that 448 would show as 450
        dtype = torch.float32
    guesses = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    near = next((x for x in guesses if rounded(torch.tensor(x, dtype=torch.float64), dtype).item() == value), value)
    return repr(near).removesuffix(".0")


def _nested(items: Any, dtype: torch.dtype) -> str:
    return f"[{', '.join(_nested(x, dtype) for x in items)}]" if isinstance(items, list) else _number(items, dtype)


def _tensor(t: Tensor) -> str:
    values = computable(t.detach().to_dense().cpu())
    if t.numel() <= FEW:
        return _nested(values.tolist(), t.dtype)
    flat = values.flatten()
    words = bits(flat.contiguous()).view(len(flat), -1)
    usual = words.mode(0).values
    odd = (words != usual).any(1)
    if int(odd.sum()) > MAX_ODD:
        start = f"{_nested(flat[:FEW].tolist(), t.dtype)[:-1]}, ...], {t.numel():,} values"
        return _nested(values.tolist(), t.dtype) if t.numel() <= MANY else start
    places = odd.view(t.shape).nonzero().tolist()
    but = ", ".join(f"{_number(values[tuple(place)].item(), t.dtype)} at {place}" for place in places)
    return f"all {_number(flat[~odd][0].item(), t.dtype)}" + (f", but {but}" if but else "")


def format_value(value: Any) -> str:
    if not isinstance(value, Tensor):
        items = value if isinstance(value, list | tuple) else (t for _, t in leaves(value))
        return f"[{', '.join(map(format_value, items))}]" if any(leaves(value)) else repr(value)[:200]
    if value.layout != torch.strided or (value.is_contiguous() and not value.storage_offset()):
        return _tensor(value)
    offset = f", storage offset {value.storage_offset()}" if value.storage_offset() else ""
    return f"{_tensor(value)} (strides {list(value.stride())}{offset})"
