import torch
import triton
import triton.language as tl


@triton.jit
def _forward(x_ptr, weight_ptr, out_ptr, scale_ptr, n, eps, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    inside = columns < n
    x = tl.load(x_ptr + row * n + columns, mask=inside, other=0.0).to(tl.float32)
    weight = tl.load(weight_ptr + columns, mask=inside, other=0.0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(x * x, axis=0) / n + eps)
    tl.store(scale_ptr + row, scale)
    tl.store(out_ptr + row * n + columns, x * scale * weight, mask=inside)


@triton.jit
def _backward(x_ptr, weight_ptr, scale_ptr, upstream_ptr, dx_ptr, dweight_ptr, n, BLOCK: tl.constexpr):
    """Leaves each row's share of the weight's gradient, for the caller to add up."""
    row = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    inside = columns < n
    places = row * n + columns
    scale = tl.load(scale_ptr + row)
    normed = tl.load(x_ptr + places, mask=inside, other=0.0).to(tl.float32) * scale
    upstream = tl.load(upstream_ptr + places, mask=inside, other=0.0).to(tl.float32)
    weighted = upstream * tl.load(weight_ptr + columns, mask=inside, other=0.0).to(tl.float32)
    along = tl.sum(weighted * normed, axis=0) / n
    tl.store(dx_ptr + places, (weighted - normed * along) * scale, mask=inside)
    tl.store(dweight_ptr + places, upstream * normed, mask=inside)


class RMSNorm(torch.autograd.Function):
    @staticmethod
    def forward(context, x, weight, eps):
        x, weight = x.contiguous(), weight.contiguous()
        rows, n = x.shape
        out, scale = torch.empty_like(x), x.new_empty(rows, dtype=torch.float32)
        _forward[(rows,)](x, weight, out, scale, n, eps, BLOCK=triton.next_power_of_2(max(n, 1)))
        context.save_for_backward(x, weight, scale)
        return out

    @staticmethod
    def backward(context, upstream):
        x, weight, scale = context.saved_tensors
        rows, n = x.shape
        dx, shares = torch.empty_like(x), torch.empty_like(x, dtype=torch.float32)
        block = triton.next_power_of_2(max(n, 1))
        _backward[(rows,)](x, weight, scale, upstream.contiguous(), dx, shares, n, BLOCK=block)
        return dx, shares.sum(0).to(weight.dtype), None


def rms_norm(x, weight, eps):
    return RMSNorm.apply(x, weight, eps)
