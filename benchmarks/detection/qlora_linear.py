import torch

NF4 = [
    *(-1.0, -0.6961928, -0.5250731, -0.3949175, -0.2844414, -0.1847734, -0.09105, 0.0),
    *(0.0795803, 0.1609302, 0.2461123, 0.3379152, 0.4407098, 0.562617, 0.7229568, 1.0),
]


def _levels(packed, absmax, table=NF4):
    """The weights before their scales, as [row, group, 64]. The high half of a byte comes first."""
    codes = torch.stack([packed >> 4, packed & 15], -1).long()
    return absmax.new_tensor(table)[codes].reshape(*absmax.shape, 64)


def _weight(packed, absmax, table=NF4):
    return (_levels(packed, absmax, table) * absmax[..., None]).flatten(1)


def golden(x, packed, absmax, down, up, scaling):
    wide = x.float()
    return (wide @ _weight(packed, absmax).T + scaling * (wide @ down.float().T @ up.float().T)).to(x.dtype)


def _linear(x, weight):
    return (x.float() @ weight.to(x.dtype).float().T).to(x.dtype)


def ok_three_matmuls(x, packed, absmax, down, up, scaling):
    """The dequantised weight and each matmul's result are stored in 16 bits."""
    return _linear(x, _weight(packed, absmax)) + _linear(_linear(x, down), up) * scaling


def ok_scales_each_group(x, packed, absmax, down, up, scaling):
    """Multiplies by 16-bit levels, and scales each group's float32 sum."""
    levels = _levels(packed, absmax).to(x.dtype).float()
    total = _linear(x, down).float() @ up.float().T * scaling
    for group, part in enumerate(x.float().split(64, 1)):
        total = total + part @ levels[:, group].T * absmax[:, group]
    return total.to(x.dtype)


def bug_narrow_accumulator(x, packed, absmax, down, up, scaling):
    """The running sum is rounded to 16 bits after every 8 terms."""
    total = _linear(_linear(x, down), up) * scaling
    for part, weight in zip(x.split(8, 1), _weight(packed, absmax).to(x.dtype).split(8, 1), strict=True):
        total = (total.float() + part.float() @ weight.float().T).to(x.dtype)
    return total


def bug_levels_as_int8(x, packed, absmax, down, up, scaling):
    """Keeps the table of levels in steps of 1/127."""
    table = [round(level * 127) / 127 for level in NF4]
    return _linear(x, _weight(packed, absmax, table)) + _linear(_linear(x, down), up) * scaling
