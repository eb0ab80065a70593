"""Kernels whose programs share addresses. Each is right when its programs run one by one, in order."""

import torch
import triton
import triton.language as tl

BLOCK = tl.constexpr(16)


@triton.jit
def block_sum(x, n, block):
    at = block * BLOCK + tl.arange(0, BLOCK)
    return tl.sum(tl.load(x + at, at < n, 0.0))  # loads a block


@triton.jit
def total(x, out, state, parts, n, HOW: tl.constexpr, LOCKS: tl.constexpr):
    """`out` and `state` start as zeros."""
    pid, last = tl.program_id(0), tl.num_programs(0) - 1
    part = block_sum(x, n, pid)
    if HOW == "atomic":
        tl.atomic_add(out, part, sem="relaxed")
    elif HOW == "first_clears":
        if pid == 0:
            tl.store(out, 0.0)  # clears
        tl.atomic_add(out, part)  # adds
    elif HOW == "load_and_store":
        before = tl.load(out)  # loads the total
        tl.store(out, before + part)  # stores the total
    elif LOCKS:
        lock = state + (2 * pid if HOW == "own_lock" else 0)
        if HOW == "load_before_lock":
            before = tl.load(out)  # loads too early
        while tl.atomic_cas(lock, 0, 1) == 1:
            pass
        if HOW != "load_before_lock":
            before = tl.load(out)  # loads under the lock
        tl.store(out, before + part)  # stores under the lock
        tl.debug_barrier()
        if HOW == "lock_freed_by_a_store":
            tl.store(lock, 0)
        else:
            tl.atomic_xchg(lock, 0)
    elif HOW == "in_turn":
        while tl.load(state, volatile=True) != pid:
            pass
        tl.store(out, tl.load(out, volatile=True) + part)
        tl.debug_barrier()
        tl.atomic_xchg(state, pid + 1)
    elif HOW == "look_back":
        ticket = tl.atomic_add(state, 1)
        running = block_sum(x, n, ticket)
        if ticket > 0:
            while tl.atomic_add(state + 2 * ticket, 0) == 0:
                pass
            running += tl.load(parts + ticket - 1)
        tl.store(parts + ticket, running)
        tl.atomic_xchg(state + 2 * ticket + 2, 1)
        tl.store(out, running, ticket == last)
    else:
        if HOW == "counts_too_early":
            done = tl.atomic_add(state, 1)
        tl.store(parts + pid, part)  # stores a part
        if HOW == "last_done":
            done = tl.atomic_add(state, 1)
        elif HOW == "last_by_id":
            done = pid
        if done == last:
            tl.store(out, block_sum(parts, last + 1, 0))
            tl.store(state, 0)


def summed(x, how):
    out, programs = x.new_zeros(()), triton.cdiv(len(x), 16)
    state = torch.zeros(2 * programs + 2, dtype=torch.int32, device=x.device)
    total[(programs,)](x, out, state, x.new_zeros(programs), len(x), how, "lock" in how)
    return out


@triton.autotune([triton.Config({"STEP": 16}), triton.Config({"STEP": 32})], ["K"], reset_to_zero=["c"])
@triton.jit
def split_k(a, b, c, K, CLEARS: tl.constexpr, STEP: tl.constexpr):
    rows, columns, k = tl.program_id(0) * 16 + tl.arange(0, 16), tl.arange(0, 16), tl.program_id(1) * STEP
    ks, tile = k + tl.arange(0, STEP), c + rows[:, None] * 16 + columns
    left, right = tl.load(a + rows[:, None] * K + ks), tl.load(b + ks[:, None] * 16 + columns)
    product = tl.dot(left, right, input_precision="ieee")
    if CLEARS and k == 0:
        tl.store(tile, product)  # stores a tile
    else:
        tl.atomic_add(tile, product)  # adds a tile


def matmul(a, b, clears):
    c = a.new_zeros(len(a), 16)
    split_k[lambda meta: (len(a) // 16, len(b) // meta["STEP"])](a, b, c, len(b), clears)
    return c


@triton.jit
def add_step(x, step, out, n, BUMPS: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    now = tl.load(step)  # reads the step
    tl.store(out + at, tl.load(x + at, at < n) + now, at < n)
    if BUMPS and tl.program_id(0) == tl.num_programs(0) - 1:
        tl.store(step, now + 1)  # bumps the step


@triton.jit
def double(x, out, scratch, n, HOW: tl.constexpr):
    """Program i owns the ten elements from 10 i on, and its block reaches into those of the next."""
    lane = tl.arange(0, BLOCK)
    at = tl.program_id(0) * 10 + lane
    own = (lane < 10) & (at < n)
    if HOW == "same_values":
        tl.store(out + at, 2 * tl.load(x + at, at < n), at < n)
    elif HOW == "spills":
        tl.store(out + at, 2 * tl.load(x + at, own, 0.0), at < n)  # spills
    elif HOW == "unread_scratch":
        tl.store(tl.where(own, out + at, scratch + lane), 2 * tl.load(x + at, at < n, 0.0))
    elif HOW == "discarded_read":
        tl.store(out + at, 2 * tl.load(out + at, at < n), own)
    elif HOW == "second_launch":
        tl.store(out + n - 1 - at, 2 * tl.load(out + n - 1 - at, own), own)


def doubled(x, how):
    out, grid = x.clone(), (triton.cdiv(len(x), 10),)
    if how == "second_launch":
        double[grid](x / 2, out, out, len(x), "same_values")
    double[grid](x, out, x.new_zeros(16), len(x), how)
    return out


@triton.jit
def scatter(x, index, out, ADDS: tl.constexpr):
    to, value = out + tl.load(index + tl.program_id(0)), tl.load(x + tl.program_id(0))
    tl.store(to, value + tl.load(to) if ADDS else value)  # scatters


def last_wins(x, index):
    out = x.new_zeros(4)
    for value, at in zip(x, index, strict=True):
        out[at] = value
    return out


@triton.jit
def row_sum(x, out, BY_LANE: tl.constexpr):
    row, lane = tl.program_id(0), tl.arange(0, 64)
    values = tl.load(x + row * 64 + lane)
    if BY_LANE:
        tl.atomic_add(out + row + lane * 0, values)
    else:
        tl.store(out + row, tl.sum(values))


def row_sums(x, by_lane=False, more_warps=0):
    out = x.new_zeros(len(x))
    row_sum[(len(x),)](x, out, by_lane, num_warps=2 if len(x) < more_warps else 1)
    return out


@triton.jit
def copy_first(x, out):
    tl.store(out, tl.load(x))


@torch.library.triton_op("races::copy_first", mutates_args=())
def traced_copy(x: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    torch.library.wrap_triton(copy_first)[(1,)](x, out)
    return out


@triton.jit
def tiled(a, b, out, M, STEP: tl.constexpr):
    rows, columns = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None], tl.arange(0, 16)[None, :]
    total = tl.zeros((BLOCK, 16), tl.float32)
    for start in range(0, 64, STEP):
        k = start + tl.arange(0, STEP)
        left, right = tl.load(a + rows * 64 + k[None, :], rows < M, 0.0), tl.load(b + k[:, None] * 16 + columns)
        total += tl.dot(left, right, input_precision="ieee")
    tl.store(out + rows * 16 + columns, total, rows < M)
