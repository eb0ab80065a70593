import triton
import triton.language as tl

LOG2_E = tl.constexpr(1.4426950408889634)


@triton.jit(do_not_specialize=["L", "S"])
def flash_attention(
    query_ptr,
    key_ptr,
    value_ptr,
    out_ptr,
    lse_ptr,
    L,
    S,
    D: tl.constexpr,
    is_causal: tl.constexpr,
    BLOCK: tl.constexpr,
    PRESCALE: tl.constexpr,
):
    head = tl.program_id(1)
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    features = tl.arange(0, D)[None, :]
    row_offsets = (head * L + rows[:, None]) * D + features
    query = tl.load(query_ptr + row_offsets, mask=rows[:, None] < L, other=0.0)
    # Scores are in base 2, because exp2 is the instruction that a GPU has.
    scale = LOG2_E / D**0.5
    if PRESCALE:  # saves a multiplication for each score, and rounds the query once more
        query = (query.to(tl.float32) * scale).to(query.dtype)

    peak = tl.full((BLOCK,), float("-inf"), tl.float32)
    weight = tl.zeros((BLOCK,), tl.float32)
    total = tl.zeros((BLOCK, D), tl.float32)
    end = S
    if is_causal:
        end = tl.minimum(S, (tl.program_id(0) + 1) * BLOCK)
    for start in range(0, end, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        column_offsets = (head * S + columns[:, None]) * D + features
        key = tl.load(key_ptr + column_offsets, mask=columns[:, None] < S, other=0.0)
        value = tl.load(value_ptr + column_offsets, mask=columns[:, None] < S, other=0.0)
        scores = tl.dot(query, tl.trans(key))
        if not PRESCALE:
            scores *= scale
        visible = columns[None, :] < S
        if is_causal:
            visible = visible & (columns[None, :] <= rows[:, None])
        scores = tl.where(visible, scores, float("-inf"))
        # Every row sees key 0, so the peak is finite from the first block on.
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        shrink = tl.exp2(peak - new_peak)
        probabilities = tl.exp2(scores - new_peak[:, None])
        weight = weight * shrink + tl.sum(probabilities, 1)
        total = tl.dot(probabilities.to(value.dtype), value, total * shrink[:, None])
        peak = new_peak
    tl.store(out_ptr + row_offsets, total / weight[:, None], mask=rows[:, None] < L)
    tl.store(lse_ptr + head * L + rows, (peak + tl.log2(weight)) / LOG2_E, mask=rows < L)
