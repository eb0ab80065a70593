import torch


def ok_atomics_in_reverse(x, index, source):
    """Atomics land in any order."""
    out = x.clone(memory_format=torch.contiguous_format)
    for k in reversed(range(len(index))):
        out[index[k]] += source[k]
    return out


def ok_sorted_segments(x, index, source):
    """Sorts by row, sums each run, and adds it once."""
    out = x.clone(memory_format=torch.contiguous_format)
    ordered, order = index.sort()
    rows, counts = ordered.unique_consecutive(return_counts=True)
    for row, run in zip(rows, source[order].split(counts.tolist()), strict=True):
        out[row] += run.sum(0, dtype=x.dtype)
    return out


def bug_difference_of_prefix_sums(x, index, source):
    """Takes each run's sum from one global prefix sum, so one row's inf or large value spoils later rows."""
    ordered, order = index.sort()
    prefix = torch.cat([source.new_zeros(1, x.size(1)), source[order].cumsum(0, dtype=x.dtype)])
    edges = torch.searchsorted(ordered, torch.arange(len(x) + 1, device=x.device))
    return x + (prefix[edges[1:]] - prefix[edges[:-1]])


def bug_float_atomics_for_integers(x, index, source):
    """Integers past 2^24 lose their low bits."""
    return torch.index_add(x.float(), 0, index, source.float()).to(x.dtype)


_workspace = {}


def bug_returns_its_workspace(x, index, source):
    """Keeps one output buffer for each shape, so the next call overwrites the result of this one."""
    out = _workspace.setdefault((x.shape, x.dtype), torch.zeros(x.shape, dtype=x.dtype, device=x.device))
    return out.copy_(x).index_add_(0, index, source)
