import torch
import triton
import triton.language as tl


@triton.jit
def _rows(x, weight, out, row_stride, n, eps, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    inside = columns < n
    values = tl.load(x + row * row_stride + columns, inside, other=0.0).to(tl.float32)
    gain = tl.load(weight + columns, inside, other=0.0).to(tl.float32)
    scale = 1 / tl.sqrt(tl.sum(values * values) / n + eps)
    tl.store(out + row * n + columns, values * scale * gain, inside)


def _launch(x, weight, eps, row_stride):
    out = torch.empty(x.shape, dtype=x.dtype, device=x.device)
    m, n = x.shape
    if x.numel():
        _rows[(m,)](x, weight.contiguous(), out, row_stride, n, eps, triton.next_power_of_2(n))
    return out


def ok_triton_rows(x, weight, eps):
    x = x if x.stride(1) == 1 else x.contiguous()
    return _launch(x, weight, eps, x.stride(0))


def ok_rounds_before_gain(x, weight, eps):
    """As Llama does: the normalised value goes back to the input's dtype before the weight."""
    wide = x.float()
    return weight * (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + eps)).to(x.dtype)


def ok_warp_lanes(x, weight, eps):
    """32 lanes each sum a stripe, then the lanes are added."""
    wide = x.float()
    lanes = wide.new_zeros(len(x), 32)
    for start in range(0, x.size(1), 32):
        part = wide[:, start : start + 32]
        lanes[:, : part.size(1)] += part * part
    return (wide / torch.sqrt(lanes.sum(-1, keepdim=True) / x.size(1) + eps) * weight.float()).to(x.dtype)


def bug_triton_row_stride(x, weight, eps):
    """Takes a unit column stride for proof that the rows are dense."""
    x = x if x.stride(1) == 1 else x.contiguous()
    return _launch(x, weight, eps, x.size(1))


def bug_fixed_eps(x, weight, eps):
    """Uses 1e-5, whatever it is given."""
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-5) * weight.float()).to(x.dtype)


def bug_narrow_sum(x, weight, eps):
    """Keeps the sum of squares in the input's dtype, where float16 overflows."""
    total = x.float().square().sum(-1, keepdim=True).to(x.dtype)
    return (x.float() * torch.rsqrt(total.float() / x.size(1) + eps) * weight.float()).to(x.dtype)
