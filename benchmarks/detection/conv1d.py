import torch
import torch.nn.functional as F


def _columns(padded, weight):
    return torch.einsum("bclt,kct->bkl", padded.unfold(2, 5, 1), weight.float())


def _taps(x, weight):
    padded = F.pad(x.float(), (2, 2))
    return [weight[:, :, tap].float() @ padded[:, :, tap : tap + x.size(2)] for tap in range(5)]


def ok_im2col(x, weight):
    return _columns(F.pad(x.float(), (2, 2)), weight).to(x.dtype)


def ok_one_product_a_tap(x, weight):
    return sum(_taps(x, weight)).to(x.dtype)


def ok_channels_in_turn(x, weight):
    """A direct convolution: one running float32 sum over the channels."""
    windows = F.pad(x.float(), (2, 2)).unfold(2, 5, 1)
    terms = (windows[:, None] * weight.float()[None, :, :, None]).sum(-1)
    return sum(terms.unbind(2)).to(x.dtype)


def bug_halo_masked_by_product(x, weight):
    """Loads the halo from wrapped indices and multiplies it by 0, so an inf at one end spoils the other."""
    places = torch.arange(-2, x.size(2) + 2, device=x.device)
    inside = (places >= 0) & (places < x.size(2))
    return _columns(x.float()[:, :, places % x.size(2)] * inside, weight).to(x.dtype)


def bug_accumulates_in_output(x, weight):
    """Adds each channel straight into the output, rounding to its dtype every time."""
    windows = F.pad(x.float(), (2, 2)).unfold(2, 5, 1)
    terms = (windows[:, None] * weight.float()[None, :, :, None]).sum(-1)
    return sum(terms.to(x.dtype).unbind(2))


def bug_tf32_operands(x, weight):
    """Feeds float32 to tensor cores, which keep 10 bits of each operand, and does not say so."""
    x32, weight32 = ((t.float().contiguous().view(torch.int32) & -8192).view(torch.float32) for t in (x, weight))
    return _columns(F.pad(x32, (2, 2)), weight32).to(x.dtype)
