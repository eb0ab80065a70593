def _moments(block):
    mean = block.mean(-1)
    return mean, (block - mean[:, None]).square().sum(-1)


def ok_two_pass(x):
    return (_moments(x.float())[1] * (1 / (x.size(1) - 1))).to(x.dtype)


def _merged(x, size):
    first, *rest = x.float().split(256, -1)
    count, (mean, squares) = first.size(1), _moments(first)
    for block in rest:
        n, (block_mean, block_squares) = size(block), _moments(block)
        delta = block_mean - mean
        mean = mean + delta * (n / (count + n))
        squares = squares + block_squares + delta * delta * (count * n / (count + n))
        count += n
    return (squares / (x.size(1) - 1)).to(x.dtype)


def ok_chan_merge(x):
    """Blocks' means and squared deviations, merged by Chan's formula."""
    return _merged(x, lambda block: block.size(1))


def bug_tail_weighs_a_full_block(x):
    """The merge counts a partial last block as 256 values."""
    return _merged(x, lambda block: 256)


def bug_narrow_mean(x):
    """The first pass stores the mean in the input's dtype."""
    mean = x.float().mean(-1, keepdim=True).to(x.dtype)
    return ((x.float() - mean.float()).square().sum(-1) / (x.size(1) - 1)).to(x.dtype)


def bug_raw_moments(x):
    """One pass over x and x * x, which cancels when the mean is large."""
    wide, n = x.float(), x.size(1)
    return ((wide.square().sum(-1) - wide.sum(-1).square() / n).clamp(min=0) / (n - 1)).to(x.dtype)
