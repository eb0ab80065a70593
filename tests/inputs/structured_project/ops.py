"""Goldens, and kernels that are right unless `fault` names a mistake."""

import torch
import torch.nn.functional as F


def paged_attention(q, k_cache, v_cache, table, lens):
    out = []
    for query, pages, length in zip(q, table.long(), lens.tolist(), strict=True):
        k, v = (cache[pages].flatten(0, 1)[:length] for cache in (k_cache, v_cache))
        out.append((k @ query).softmax(0) @ v)
    return torch.stack(out)


def batched_attention(q, k_cache, v_cache, table, lens, fault):
    pages = table.long()
    if fault == "consecutive_pages":
        pages = (pages[:, :1] + torch.arange(pages.size(1))) % len(k_cache)
    if fault == "first_row_of_table":
        pages = pages[:1].expand_as(pages)
    k, v = (cache[pages].flatten(1, 2) for cache in (k_cache, v_cache))
    used = torch.arange(k.size(1)) < lens[:, None]
    if fault == "one_owner":  # it finds a page's sequence from the page
        full = torch.arange(pages.size(1)) < lens[:, None] // k_cache.size(1)
        rows = torch.arange(len(q))[:, None].expand_as(pages)
        owner = torch.zeros(len(k_cache), dtype=torch.long).scatter_reduce(0, pages[full], rows[full], "amax")
        used &= ((owner[pages] == rows) | ~full).repeat_interleave(k_cache.size(1), 1)
    weights = (k @ q[..., None])[..., 0].masked_fill(~used, -torch.inf).softmax(-1)
    if fault != "zero_weight":
        v = v.where(used[..., None], 0)
    return (weights[:, None] @ v)[:, 0]


def by_sequence(q, k_cache, v_cache, table, lens, fault):
    out = paged_attention(q, k_cache, v_cache, table, lens)
    return out.nextafter(2 * out) if fault == "last_bit_depends_on_batch" and len(q) == 1 else out


def segment_sums(x, offsets):
    return torch.stack([part.sum() for part in x.split(offsets.diff().tolist())])


def chunked_sums(x, offsets, fault):
    out = x.new_zeros(len(offsets) - 1)
    for i, (start, end) in enumerate(zip(offsets.tolist(), offsets[1:].tolist(), strict=False)):
        if fault == "reads_before_testing":
            end = max(end, start + 1)
        if fault == "last_chunk_by_remainder" and end > start and (end - start) % 8 == 0:
            end -= 8
        out[i] = x[start:end].sum()
    return out


def scatter(cache, x, slots, fault=None):
    kept = slots >= 0 if fault != "writes_padding" else slots == slots
    return cache.index_put((slots[kept].long(),), x[kept])


def expert_loads(experts, E, fault=None):
    loads = F.one_hot(experts.long(), E).sum((0, 1))
    return loads.clamp(max=len(experts) * 3 // 4) if fault == "capacity" else loads


def gather(x, order, fault):
    low, high = int(order.min()), int(order.max())
    if fault == "slices_a_range" and len(order.unique()) == len(order) == high - low + 1:
        return x[low : high + 1].clone()
    return x.index_select(0, order)


def runs(ids, fault):
    """Counts equal neighbours, which is right only for sorted ids."""
    values, counts = ids.unique_consecutive(return_counts=True)
    if fault == "forgets_last":
        values, counts = values[:-1], counts[:-1]
    return torch.zeros(5, dtype=torch.long).scatter_(0, values.long(), counts)


def nibbles(words, high_first=False):
    shifts = torch.arange(0, 8 * words.element_size(), 4)
    return (words.long()[..., None] >> (shifts.flip(0) if high_first else shifts) & 15).flatten(-2)


def w4a16(x, w, scales, zeros, fault):
    scales = scales[:, :1].expand_as(scales) if fault == "first_scale" else scales
    zeros = torch.full_like(zeros, 8) if fault == "zero_is_8" else zeros
    codes = nibbles(w, fault == "high_first").unflatten(1, (scales.size(1), -1))
    return x @ ((codes - zeros[..., None]) * scales[..., None]).flatten(1).T


def symmetric_int4(_w):
    """As tests usually quantise, so that -8 never occurs."""
    codes = (7 * _w / _w.abs().amax(-1, keepdim=True)).round().long() & 15
    return (codes[:, ::2] + 16 * codes[:, 1::2]).to(torch.uint8)


def int4(w, scale, fault):
    codes = nibbles(w)
    return (codes - 16 * (codes > (8 if fault == "minus_8" else 7))) * scale


def mxfp4(w, scales, fault):
    sizes = torch.tensor([0, 0.25 if fault == "no_subnormal" else 0.5, 1, 1.5, 2, 3, 4, 6])
    values = torch.cat([sizes, -sizes])[nibbles(w)]
    return values * (scales.float() - (128 if fault == "bias" else 127)).exp2().repeat_interleave(32, 1)


def block_fp8(w, scales, fault):
    scales = scales.T if fault == "transposed_scales" else scales
    if fault == "top_exponent_is_nan":  # as in float16, though it holds 256 to 448
        w = w.float().where(w.float().abs() < 256, torch.nan)
    return w.float() * scales.repeat_interleave(8, 0).repeat_interleave(8, 1)[: w.size(0), : w.size(1)]


def row_max(x, fault):
    """It passes over a NaN, and starts from the least finite number."""
    least = 0 if fault == "starts_at_zero" else torch.finfo(x.dtype).min
    return x.nan_to_num(least).amax(-1).clamp(min=least)


def last_share(p, fault):
    return 1 - p[..., : -2 if fault == "drops_a_term" else -1].double().sum(-1)


def cosine(a, b, fault):
    return 1 - (a - b).square().sum(-1) / (1 if fault == "not_halved" else 2)


def masked_sum(x, lens, fault):
    used = torch.arange(x.size(1)) < lens[:, None]
    return (x * used if fault == "multiplies" else x.where(used, 0)).sum(1)


def softmax(x, fault):
    exp = (x - (x.max() if fault == "one_maximum" else x.amax(-1, keepdim=True))).exp()
    return exp / exp.sum(-1, keepdim=True)


def scaled(x, alpha, fault):
    assert type(alpha) is float
    return x * (abs(alpha) if fault == "drops_sign" else alpha)


def norms(xs, fault):
    assert type(xs) is list
    return torch.stack([x.flatten()[: xs[0].numel() if fault == "first_size" else None].square().sum() for x in xs])
