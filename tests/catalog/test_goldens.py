"""The goldens that torch lacks, each against another way to the same result."""

import math
from itertools import pairwise

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from opspec.catalog import attention, experts, goldens, recurrences


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def randn(*shape):
    return torch.randn(shape, dtype=torch.float64)


def offsets(lengths):
    return torch.tensor([0, *np.cumsum(lengths)], dtype=torch.int32)


def torch_attention(q, k, v, scale, mask=None):
    q, k, v = (t.transpose(0, 1)[None] for t in (q, k, v))
    return F.scaled_dot_product_attention(q, k, v, mask, scale=scale, enable_gqa=True)[0].transpose(0, 1)


def paged(tokens, page):
    """A cache that holds these sequences on shuffled pages and NaN elsewhere, its block table, and the lengths."""
    width = math.ceil(max(map(len, tokens)) / page)
    table = torch.randperm(len(tokens) * width).view(-1, width).int()
    cache = torch.full((table.numel(), page, *tokens[0].shape[1:]), math.nan, dtype=torch.float64)
    for pages, sequence in zip(table, tokens, strict=True):
        for place, token in enumerate(sequence):
            cache[pages[place // page], place % page] = token
    return cache, table, torch.tensor([len(each) for each in tokens], dtype=torch.int32)


@pytest.mark.parametrize("softcap", [0.0, 1.5])
@pytest.mark.parametrize(
    ("causal", "window"), [(False, (-1, -1)), (True, (-1, -1)), (True, (2, -1)), (False, (1, 2)), (False, (-1, 0))]
)
def test_varlen_attention_against_sums_of_single_scores(causal, window, softcap):
    cu_q, cu_k = offsets([3, 0, 5, 1, 2]), offsets([6, 2, 2, 1, 0])
    q, k, v = randn(11, 4, 3), randn(11, 2, 3), randn(11, 2, 3)
    out, lse = torch.zeros_like(q), torch.full((4, 11), -math.inf, dtype=torch.float64)
    for (q_start, q_end), (k_start, k_end) in zip(pairwise(cu_q.tolist()), pairwise(cu_k.tolist()), strict=True):
        for i in range(q_start, q_end):
            own = k_end - (q_end - i)
            first = k_start if window[0] < 0 else max(k_start, own - window[0])
            last = own if causal else k_end - 1 if window[1] < 0 else min(k_end - 1, own + window[1])
            for head in range(4) if first <= last else ():
                scores = {j: 0.7 * float(q[i, head] @ k[j, head // 2]) for j in range(first, last + 1)}
                terms = {j: math.exp(softcap * math.tanh(s / softcap) if softcap else s) for j, s in scores.items()}
                out[i, head] = sum(term * v[j, head // 2] for j, term in terms.items()) / sum(terms.values())
                lse[head, i] = math.log(sum(terms.values()))
    attrs = {"softmax_scale": 0.7, "causal": causal, "window_size": window, "softcap": softcap}
    assert_close(attention.varlen_attention(q, k, v, cu_q, cu_k, 5, 6, **attrs), {"out": out, "lse": lse})


@pytest.mark.parametrize(("window", "seen"), [((-1, -1), 99), ((4, 0), 5)])
def test_paged_attention_against_torch_on_the_tokens(window, seen):
    tokens, query = [randn(length, 2, 16) for length in (9, 1, 4)], randn(3, 6, 8)
    cache, table, lengths = paged(tokens, 4)
    expected = [torch_attention(q[None], *kv[-seen:].chunk(2, -1), 0.3) for q, kv in zip(query, tokens, strict=True)]
    actual = attention.paged_attention(query, *cache.chunk(2, -1), table, lengths, scale=0.3, window_size=window)
    assert_close(actual, torch.cat(expected))


def test_paged_varlen_attention_against_the_last_rows_of_a_whole_prefill():
    tokens, counts = [randn(length, 2, 16) for length in (9, 1, 4)], [3, 1, 4]
    queries = [randn(len(kv), 6, 8) for kv in tokens]
    cache, table, lengths = paged(tokens, 4)
    expected = [
        torch_attention(q, *kv.chunk(2, -1), 0.3, torch.ones(len(q), len(q)).tril().bool())[-count:]
        for q, kv, count in zip(queries, tokens, counts, strict=True)
    ]
    query = torch.cat([q[-count:] for q, count in zip(queries, counts, strict=True)])
    caches = cache.chunk(2, -1)
    actual = attention.paged_varlen_attention(query, *caches, table, lengths, offsets(counts), 0.3, causal=True)
    assert_close(actual, torch.cat(expected))


def test_mla_decode_against_attention_over_decompressed_heads():
    latents = [randn(length, 1, 6 + 2) for length in (9, 2)]
    to_key, to_value, q_nope, q_rope = randn(3, 5, 6), randn(3, 4, 6), randn(2, 1, 3, 5), randn(2, 1, 3, 2)
    q = torch.cat([torch.einsum("bshd,hdc->bshc", q_nope, to_key), q_rope], -1)
    out, lse = attention.mla_decode(q, *paged(latents, 4), 6, softmax_scale=0.3, causal=True).values()
    for b, latent in enumerate(latents):
        k, v = (torch.einsum("tc,hdc->thd", latent[:, 0, :6], up) for up in (to_key, to_value))
        k, query = torch.cat([k, latent[..., 6:].expand(-1, 3, -1)], -1), torch.cat([q_nope[b], q_rope[b]], -1)
        assert_close(torch.einsum("shc,hdc->shd", out[b], to_value), torch_attention(query, k, v, 0.3))
        assert_close(lse[b], (torch.einsum("shd,thd->hst", query, k) * 0.3).exp().sum(-1).log())


@pytest.mark.parametrize("split", [0, 3])
def test_merged_states_are_attention_over_all_the_keys(split):
    q, k, v = randn(5, 2, 4), randn(7, 2, 4), randn(7, 2, 4)

    def over(keys):
        return torch_attention(q, k[keys], v[keys], 1.0), torch.einsum("shd,thd->hst", q, k[keys]).exp().sum(-1).log()

    merged = attention.merge_attention_states(*over(slice(split)), *over(slice(split, 7)))
    assert_close(tuple(merged.values()), over(slice(7)))


def test_reshape_and_cache_against_a_copy_of_each_token():
    tokens, caches, slots = randn(2, 4, 2, 3), randn(2, 3, 4, 2, 3), [7, -1, 0, 10]
    expected = caches.clone()
    for token, slot in enumerate(slots):
        if slot >= 0:
            expected.view(2, 12, 2, 3)[:, slot] = tokens[:, token]
    attention.reshape_and_cache(*tokens, *caches, torch.tensor(slots))
    assert torch.equal(caches, expected)


@pytest.mark.parametrize("renormalize", [False, True])
def test_moe_topk_softmax_against_a_softmax_of_the_chosen(renormalize):
    logits = randn(5, 9)
    weights, ids = experts.moe_topk_softmax(logits, 3, renormalize)
    assert ids.tolist() == np.argsort(-logits.numpy())[:, :3].tolist()
    terms = logits.gather(1, ids.long()).exp()
    assert_close(weights, terms / (terms if renormalize else logits.exp()).sum(1, keepdim=True))


def test_fused_moe_against_one_token_at_a_time():
    x, w1, w2, weights = randn(3, 5), randn(4, 12, 5), randn(4, 5, 6), randn(3, 2)
    ids = torch.tensor([[3, 0], [0, 1], [1, 3]], dtype=torch.int32)
    expected = torch.zeros_like(x)
    for (token, place), expert in np.ndenumerate(ids.numpy()):
        gate, up = w1[expert, :6] @ x[token], w1[expert, 6:] @ x[token]
        expected[token] += weights[token, place] * w2[expert] @ (gate / (1 + (-gate).exp()) * up)
    assert_close(experts.fused_moe(x, w1, w2, weights, ids), expected)


def test_grouped_mm_against_a_matrix_for_each_row():
    a, b = randn(6, 3), randn(4, 3, 5)
    expected = torch.einsum("tk,tkn->tn", a, b[[0, 0, 2, 3, 3, 3]])
    assert_close(experts.grouped_mm(a, b, torch.tensor([2, 2, 3, 6], dtype=torch.int32)), expected)


LENGTHS = [5, 0, 1, 3]


def by_sequence_and_head(*tensors):
    """The place of each [token, ...] matrix in the output and in the states, and the matrices."""
    for n, (start, end) in enumerate(pairwise(offsets(LENGTHS).tolist())):
        for head in range(2):
            yield (0, slice(start, end), head), (n, head), [t[0, start:end, head] for t in tensors]


def test_gated_linear_attention_against_its_parallel_form():
    q, k, v, g = randn(1, 9, 2, 3), randn(1, 9, 2, 3), randn(1, 9, 2, 4), -randn(1, 9, 2, 3).abs()
    initial = randn(4, 2, 3, 4)
    out, final = recurrences.gated_linear_attention(q, k, v, g, initial, offsets(LENGTHS), 0.5).values()
    for rows, state, (Q, K, V, G) in by_sequence_and_head(q, k, v, g):
        Q, K = 0.5 * Q * G.cumsum(0).exp(), K / G.cumsum(0).exp()
        assert_close(out[rows], (Q @ K.T).tril() @ V + Q @ initial[state])
        assert_close(final[state], G.sum(0).exp()[:, None] * (initial[state] + K.T @ V))


def test_gated_delta_rule_against_a_triangular_solve():
    q, k, v = randn(1, 9, 2, 3), randn(1, 9, 2, 3), randn(1, 9, 2, 4)
    g, beta, initial = -randn(1, 9, 2).abs(), randn(1, 9, 2).sigmoid(), randn(4, 2, 3, 4)
    out, final = recurrences.gated_delta_rule(q, k, v, g, beta, initial, offsets(LENGTHS), 0.5).values()
    for rows, state, (Q, K, V, G, rate) in by_sequence_and_head(q, k, v, g, beta):
        decay, rate = G.cumsum(0).exp()[:, None], rate[:, None]
        system = torch.eye(len(K)) + (rate * K @ K.T).tril(-1)
        written = torch.linalg.solve(system, rate * (V / decay - K @ initial[state]))
        assert_close(out[rows], 0.5 * decay * ((Q @ K.T).tril() @ written + Q @ initial[state]))
        assert_close(final[state], G.sum().exp() * (initial[state] + K.T @ written))


@pytest.mark.parametrize("softplus", [False, True])
def test_selective_scan_against_its_closed_form(softplus):
    (u, delta, z), (B, C), (D, bias), A = randn(3, 2, 3, 6), randn(2, 2, 4, 6), randn(2, 3), -randn(3, 4).abs()
    step = (delta + bias[:, None]).exp().log1p() if softplus else delta + bias[:, None]
    decay = torch.einsum("bdt,dn->bdnt", step.cumsum(-1), A).exp()
    states = decay * (torch.einsum("bdt,bnt->bdnt", step * u, B) / decay).cumsum(-1)
    out = (torch.einsum("bdnt,bnt->bdt", states, C) + D[:, None] * u) * z * z.sigmoid()
    actual = recurrences.selective_scan(u, delta, A, B, C, D, z, bias, softplus)
    assert_close(actual, {"out": out, "last_state": states[..., -1]})


@pytest.mark.parametrize("activation", [None, "silu"])
def test_causal_conv1d_against_a_shift_register(activation):
    x, weight, bias, initial = randn(1, 9, 5), randn(5, 4), randn(5), randn(4, 5, 3)
    out, final = recurrences.causal_conv1d(x, weight, bias, initial, offsets(LENGTHS), activation).values()
    for n, (start, end) in enumerate(pairwise(offsets(LENGTHS).tolist())):
        state = initial[n]
        for token in range(start, end):
            window = torch.cat([state, x[0, token, :, None]], 1)
            y, state = F.conv1d(window, weight[:, None], bias, groups=5)[:, 0], window[:, 1:]
            assert_close(out[0, token], y * y.sigmoid() if activation else y)
        assert torch.equal(final[n], state)


def test_block_scaled_mm_against_a_product_for_each_block():
    a, b = (torch.randint(-8, 9, shape).to(torch.float8_e4m3fn) for shape in ((3, 10), (5, 10)))
    a_scale, b_scale = (torch.randint(1, 9, shape).float() for shape in ((3, 3), (3, 3)))
    expected = torch.zeros(3, 5)
    for n, k in np.ndindex(3, 3):
        rows, depth = slice(2 * n, 2 * n + 2), slice(4 * k, 4 * k + 4)
        expected[:, rows] += a[:, depth].float() @ b[rows, depth].float().T * a_scale[:, k, None] * b_scale[n, k]
    assert torch.equal(goldens.block_scaled_mm(a, b, a_scale, b_scale, [2, 4]), expected.bfloat16())


def test_w4a16_mm_against_weights_packed_as_hexadecimal_digits():
    x, codes, scales = randn(3, 32), torch.randint(16, (32, 5)), randn(2, 5)
    digits = [["".join(f"{code:x}" for code in reversed(word.tolist())) for word in rows.T] for rows in codes.split(8)]
    qweight = torch.tensor([[int(word, 16) for word in row] for row in digits]).to(torch.int32)
    expected = torch.einsum("mgk,gkn,gn->mn", x.view(3, 2, 16), codes.view(2, 16, 5).double() - 8, scales)
    assert_close(goldens.w4a16_mm(x, qweight, scales, 16), expected)


def test_quantize_mxfp4_against_ml_dtypes():
    ml_dtypes = pytest.importorskip("ml_dtypes")
    ties = torch.arange(-32, 32).view(1, 64) / 4.0
    x = torch.cat([torch.randn(40, 64) * torch.logspace(-36, 37, 40)[:, None], ties.clamp(min=-7.75), ties * 2**-130])
    q, scale = goldens.quantize_mxfp4(x)
    blocks = x.double().view(-1, 2, 32).numpy()
    powers = 2 ** np.maximum(np.floor(np.log2(np.abs(blocks).max(-1))) - 2, -127)
    codes = (blocks / powers[..., None]).clip(-6, 6).astype(ml_dtypes.float4_e2m1fn).view(np.uint8).reshape(-1, 64)
    assert np.array_equal(scale.numpy().view(ml_dtypes.float8_e8m0fnu).astype(np.float64), powers)
    assert np.array_equal(q.numpy(), codes[:, ::2] | codes[:, 1::2] << 4)


def test_fused_linear_cross_entropy_against_the_formula():
    x, weight, bias, target = randn(4, 3), randn(7, 3), randn(7), torch.tensor([2, -100, 6, 0])
    logits = (x @ weight.T + bias)[[0, 2, 3]]
    losses = logits.exp().sum(1).log() - 0.9 * logits[range(3), [2, 6, 0]] - 0.1 * logits.mean(1)
    assert_close(goldens.fused_linear_cross_entropy(x, weight, target, bias, label_smoothing=0.1), losses.mean())


def test_adamw_step_against_torchs_optimiser():
    attrs = {"lr": 0.1, "betas": (0.8, 0.95), "eps": 0.01, "weight_decay": 0.2}
    params = [randn(3, 2), randn(5)]
    theirs = [param.clone() for param in params]
    optimiser = torch.optim.AdamW(theirs, **attrs)
    means, squares = ([torch.zeros_like(param) for param in params] for _ in range(2))
    for step in (1, 2, 3):
        for param in theirs:
            param.grad = torch.randn_like(param)
        optimiser.step()
        goldens.adamw_step(params, [param.grad for param in theirs], means, squares, step, **attrs)
    state = [[optimiser.state[param][name] for param in theirs] for name in ("exp_avg", "exp_avg_sq")]
    assert_close([params, means, squares], [theirs, *state])


@pytest.mark.parametrize(("top_p", "shares"), [(0.7, [0, 5 / 8, 0, 3 / 8]), (0.1, [0, 1, 0, 0]), (1.0, None)])
def test_top_p_sampling_against_shares_worked_out_from_the_definition(top_p, shares):
    probs = torch.tensor([0.15, 0.5, 0.05, 0.3])
    expected = probs if shares is None else torch.tensor(shares).float()
    drawn = goldens.top_p_sampling(probs.expand(40_000, 4), top_p).bincount(minlength=4) / 40_000
    assert_close(drawn, expected, rtol=0.08, atol=0)
