import torch
import triton
import triton.language as tl


@triton.jit
def _quantize(x, out, n, inverse, zero_point, BLOCK: tl.constexpr, MASK_LOAD: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + places, places < n, other=0.0) if MASK_LOAD else tl.load(x + places)
    scaled = tl.minimum(tl.maximum(values.to(tl.float32) * inverse, -512.0), 512.0)
    whole = (scaled + 12582912.0) - 12582912.0
    tl.store(out + places, tl.minimum(tl.maximum(whole + zero_point, -128.0), 127.0).to(tl.int8), places < n)


def _launch(x, scale, zero_point, mask_load):
    out = torch.empty(x.shape, dtype=torch.int8, device=x.device)
    if n := x.numel():
        _quantize[(triton.cdiv(n, 512),)](x.contiguous(), out, n, 1 / scale, zero_point, 512, mask_load)
    return out


def ok_triton_magic_rounding(x, scale, zero_point):
    return _launch(x, scale, zero_point, mask_load=True)


def ok_clamps_first(x, scale, zero_point):
    inside = x.float().clamp((-128 - zero_point) * scale, (127 - zero_point) * scale)
    return (torch.round(inside * (1 / scale)).int() + zero_point).to(torch.int8)


def bug_triton_unmasked_load(x, scale, zero_point):
    """The results are right, but the last block reads past the input."""
    return _launch(x, scale, zero_point, mask_load=False)


def bug_zero_point_before_rounding(x, scale, zero_point):
    """An odd zero point sends ties the other way."""
    return torch.round(x.float() / scale + zero_point).clamp(-128, 127).to(torch.int8)


def bug_symmetric_limits(x, scale, zero_point):
    """Never gives -128."""
    return (torch.round(x.float() / scale) + zero_point).clamp(-127, 127).to(torch.int8)
