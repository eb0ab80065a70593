import torch


def golden(a, b, scale_a, scale_b):
    return (a.float() * scale_a.repeat_interleave(128, 1)) @ (b.float() * scale_b.repeat_interleave(128)).T


def _blocks(a, b, scale_a, scale_b, partial=torch.float32):
    total = scale_a.new_zeros(len(a), len(b))
    for group in range(len(scale_b)):
        columns = slice(128 * group, 128 * group + 128)
        product = (a[:, columns] @ b[:, columns].T).to(partial).float()
        total = total + product * (scale_a[:, group, None] * scale_b[group])
    return total


def ok_scales_each_block(a, b, scale_a, scale_b):
    return _blocks(a.float(), b.float(), scale_a, scale_b)


def ok_rescales_accumulator(a, b, scale_a, scale_b):
    """One accumulator, kept in units of the current block's scale by the ratio of one scale to the next."""
    a, b = a.float(), b.float()
    total, unit = scale_a.new_zeros(len(a), len(b)), 1.0
    for group in range(len(scale_b)):
        scale = scale_a[:, group, None] * scale_b[group]
        total, unit = total * (unit / scale), scale
        for start in range(128 * group, 128 * group + 128, 32):
            total = total + a[:, start : start + 32] @ b[:, start : start + 32].T
    return total * unit


def bug_block_sums_in_float16(a, b, scale_a, scale_b):
    """Each block's sum passes through float16 on its way to the float32 result."""
    return _blocks(a.float(), b.float(), scale_a, scale_b, torch.float16)


def bug_flushes_subnormals(a, b, scale_a, scale_b):
    """Decodes the float8 values of `b` with a zero exponent as zero."""
    return _blocks(a.float(), torch.where(b.float().abs() < 2**-6, 0.0, b.float()), scale_a, scale_b)
