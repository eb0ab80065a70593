"""Each error that the imitation makes is there for a kind of correct kernel, and no larger than that needs."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from opspec.oracle.precision import repeats

generator = torch.Generator().manual_seed(0)
X, Y, Z = (torch.randn(16, 512, generator=generator) for _ in range(3))
PLACES = torch.tensor([7, 7, 7, 1, 2, 3, 4, 5])
LONG = torch.randn(4, 8192, generator=generator)


def in_order(x):
    return torch.from_numpy(np.add.accumulate(x.numpy(), -1)[..., -1].copy())


def rounded(t):
    return t.bfloat16().float()


def through_numpy(x):
    return torch.from_numpy(np.tanh(x.numpy()).sum(-1))


def attention(q, k, v, held=lambda t: t):
    return held((q.float() @ k.float().T / 23).softmax(-1)) @ v.float()


def truncating_product(x, y):
    total = x.new_zeros(len(x), len(y))
    for left, right in zip(x.split(16, 1), y.split(16, 1), strict=True):
        total = ((total + left @ right.T).view(torch.int64) & -(2**29)).view(torch.float64)
    return total.float()


def scores(q, k):
    return (q.float() / 3) @ k.float().T


def variance(x, held=lambda t: t):
    return (x.float() - held(x.float().mean(-1, True))).square().mean(-1).to(x.dtype)


def average(m, g, beta=0.999):
    return beta * m + (1 - beta) * g


# what a correct kernel may do -> golden, that kernel, a faulty one, inputs
EXAMPLES = {
    "be exact for inputs that are a little off": (
        lambda x, y, z: (x - y) * z,
        lambda x, y, z: x * z - y * z,
        lambda x, y, z: (rounded(x) - y) * z,
        [X, X + Y / 1000, Z],
    ),
    "cancel where the golden's fused op does": (
        F.gelu,
        lambda x: x * (1 - torch.erfc(x * 0.5**0.5) / 2),
        lambda x: F.gelu(x, approximate="tanh"),
        [X * 2],
    ),
    "add one term at a time": (lambda x: x.sum(-1), in_order, lambda x: x[:, 1:].sum(-1), [LONG]),
    "drift on equal terms": (lambda x: x.sum(-1), in_order, lambda x: x.sum(-1) * 1.01, [LONG[:, :1].expand(4, 8192)]),
    "lose small terms beside large ones": (
        lambda x: x.square().sum(-1),
        lambda x: in_order(x.square()),
        lambda x: x.square().sum(-1) * 1.01,
        [(LONG * 2).exp()],
    ),
    "take 1 - beta in float32": (
        average,
        lambda m, g: average(m, g, torch.tensor(0.999)),
        lambda m, g: average(m, g, torch.tensor(0.999).half().float()),
        [X * 0, Y],
    ),
    "round the products of 16-bit inputs": (
        lambda x, y, z: (x.float() * y - z).to(x.dtype),
        lambda x, y, z: x * y - z,
        lambda x, y, z: x * y - z * 1.03,
        [t.bfloat16() for t in (X, Y, Z)],
    ),
    "give computed operands to tensor cores": (
        attention,
        lambda q, k, v: attention(q, k, v, rounded),
        lambda q, k, v: attention(q, k, v, lambda t: t.to(torch.float8_e5m2).float()),
        [t.bfloat16() for t in (X, Y, Z)],
    ),
    "even for a product of one term": (
        scores,
        lambda q, k: rounded(q.float() / 3) @ k.float().T,
        lambda q, k: scores(q, k) * 1.03,
        [t[:, :1].bfloat16() for t in (X, Y)],
    ),
    "truncate as tensor cores do": (
        lambda x, y: x.float() @ y.float().T,
        lambda x, y: truncating_product(x.double(), y.double()),
        lambda x, y: x.float() @ y.float().T * 0.999,
        [LONG.abs().half(), LONG.flip(1).abs().half()],
    ),
    "round a scaled query alike in all its equal values": (
        lambda q, k: attention(q, k, k)[:, :1] * 0 + (q.float() @ k.float().T * 0.09).logsumexp(-1, True),
        lambda q, k: ((q * 0.09).float() @ k.float().T).logsumexp(-1, True),
        lambda q, k: (q.float() @ k.float().T * 0.092).logsumexp(-1, True),
        [(t.sign() * 0.75).bfloat16() for t in (X, LONG.view(64, 512))],
    ),
    "take a short sum as the difference of long ones": (
        lambda q, k: scores(q, k).cumsum(0).to(q.dtype),
        lambda q, k: (scores(q, k).sum(0) - rounded(scores(q, k)).flip(0).cumsum(0).flip(0) + scores(q, k)).to(q.dtype),
        lambda q, k: (scores(q, k).cumsum(0) - scores(q, k)[0]).to(q.dtype),
        [X.view(128, 64).bfloat16(), Y.view(128, 64).bfloat16()],
    ),
    "take x - max in 16 bits": (
        lambda x: x.softmax(-1),
        lambda x: (x - x.amax(-1, True)).float().softmax(-1).to(x.dtype),
        lambda x: (x.float().softmax(-1) * 1.01).to(x.dtype),
        [X.bfloat16()],
    ),
    "also where the golden spells it out": (
        lambda x: (x.float() - x.amax(-1, True)).exp().to(x.dtype),
        lambda x: (x - x.amax(-1, True)).exp(),
        lambda x: (x - x.amax(-1, True)).exp() * 1.02,
        [X.bfloat16()],
    ),
    "drift on the equal terms inside a softmax": (
        lambda x: x.softmax(-1),
        lambda x: (x - x.amax()).exp() / in_order((x - x.amax()).exp())[:, None],
        lambda x: x.softmax(-1) * 1.01,
        [LONG * 1e-5],
    ),
    "pick another key where rounding decides between them": (
        lambda q, k, v: (q @ k.T / 8).softmax(-1) @ v,
        lambda q, k, v: (q @ k.T / 8 * (1 + 1.1e-6 * X.view(128, 64).repeat(1, 2))).softmax(-1) @ v,
        lambda q, k, v: (q @ k.T / 8).softmax(-1) @ v + 9,
        [t.view(128, 64) - 30000 for t in (X, Y, Z)],
    ),
    "add a few scattered terms in any order": (
        lambda x, y: x.index_add(0, PLACES, y),
        lambda x, y: x.index_add(0, PLACES.flip(0), y.flip(0)),
        lambda x, y: x.index_add(0, PLACES, y) + 1e-5,
        [torch.ones(8), torch.tensor([-1, 2**-24, 0, 1, 1, 1, 1, 1])],
    ),
    "even terms that cancel": (
        lambda x, y: x.index_add(0, PLACES, y),
        lambda x, y: x.index_add(0, PLACES.flip(0), y.flip(0)),
        lambda x, y: x.index_add(0, PLACES, y) + 1e-5,
        [torch.full((8,), 2.0**-60), torch.tensor([0.75, -0.75, 2**-27, 0, 0, 0, 0, 0])],
    ),
    "but not round a float32 output of 16-bit inputs": (
        lambda x, y: x.float() @ y.float().T,
        lambda x, y: x.float().flip(1) @ y.float().flip(1).T,
        lambda x, y: rounded(x.float() @ y.float().T),
        [X.bfloat16(), Y.bfloat16()],
    ),
    "unless the golden does": (
        lambda x, y: (x * y).float().exp(),
        lambda x, y: (x / y.float().reciprocal()).half().float().exp(),
        lambda x, y: (x * y).float().exp() * 1.01,
        [X.half(), Y.half()],
    ),
    "or names the dtype": (
        lambda x, y: (x * y).to(torch.float16).exp().float() * y,
        lambda x, y: (x.float() * y).exp().half().float() * y,
        lambda x, y: (x * y).float().exp() * y * 1.01,
        [X.half(), Y.half()],
    ),
    "store a sum of inputs before it is summed": (
        lambda x, y: (x.float() + y).square().mean(-1),
        lambda x, y: (x + y).float().square().mean(-1),
        lambda x, y: rounded((x.float() + y).square().mean(-1)),
        [X.bfloat16(), Y.bfloat16()],
    ),
    "but not round a mean before it is taken away": (
        variance,
        lambda x: x.float().var(-1, correction=0).to(x.dtype),
        lambda x: variance(x, rounded),
        [(X + 200.4).bfloat16()],
    ),
    "nor narrow a float32 input that is no factor": (
        lambda x, y: (x * (y - 30).sigmoid()).to(x.dtype),
        lambda x, y: x * (y - 30).sigmoid().to(x.dtype),
        lambda x, y: x * (y.to(x.dtype) - 30).sigmoid(),
        [X.bfloat16(), Y * 8 + 30],
    ),
    "differ from a golden that torch cannot trace": (
        through_numpy,
        lambda x: in_order(x.tanh()),
        lambda x: in_order(x.tanh()) * 1.001,
        [LONG],
    ),
}


@pytest.mark.parametrize("example", EXAMPLES)
def test_a_correct_kernel_may(example, compare, passes):
    golden, correct, faulty, inputs = EXAMPLES[example]
    assert not isinstance(message := compare(golden, correct, inputs), str), message
    assert not passes(golden, faulty, inputs)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_golden_that_is_not_promoted_has_a_bound_too(dtype, passes):
    def kernel(scale):
        return lambda x: (in_order(x.float()) * scale).to(dtype)

    assert passes(lambda x: x.sum(-1), kernel(1), [LONG.to(dtype)], promote=False)
    assert not passes(lambda x: x.sum(-1), kernel(1.05), [LONG.to(dtype)], promote=False)


def test_a_probability_stays_one(passes):
    """On a GPU, an operation that rejects its operand leaves the device unusable."""
    seen = []

    @torch.library.custom_op("opspec_tests::entropy", mutates_args=())
    def entropy(p: torch.Tensor) -> torch.Tensor:
        seen.append(float(p.max()))
        return -(p * p.log()).sum(-1)

    assert not passes(lambda x: entropy(x.sigmoid()), lambda x: x.sum(-1), [(X * 20).bfloat16()])
    assert len(seen) > 4 and max(seen) <= 1


def test_a_backward_may_read_a_result_that_was_stored_in_16_bits(passes):
    def gradient(x, y):
        x = x.detach().requires_grad_()
        return torch.autograd.grad(x.float().tanh().to(x.dtype), x, y)[0]

    def from_result(scale):
        return lambda x, y: (y * (1 - x.tanh().float().square()) * scale).to(x.dtype)

    inputs = [(X * 2).bfloat16(), Y.bfloat16()]
    assert passes(gradient, from_result(1), inputs)
    assert not passes(gradient, from_result(1.02), inputs)


def test_terms_are_not_alike_because_their_squares_overflow():
    assert repeats(X.double() * 1e200, 512, 2**-52) == 0
    assert repeats(torch.full([512], 1e200, dtype=torch.float64), 512, 2**-52) > 0.9
