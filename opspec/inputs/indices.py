"""Lengths, offsets, indices and block tables. They are made on the host, as int64."""

from __future__ import annotations

import math
from itertools import accumulate

import torch
from torch import Generator, Tensor

from opspec.inputs.value_styles import Skew
from opspec.spec.structures import BlockTable, Dims, Evaluate, Indices, Lengths, lengths_of, size_of

PADDED = 0.25  # the share of indices that are padding


def make_lengths(structure: Lengths, evaluate: Evaluate) -> Tensor:
    lengths = lengths_of(structure.lengths, evaluate)
    offsets = list(accumulate(lengths, initial=0))
    held = {"lengths": list(lengths), "offsets": offsets, "ends": offsets[1:]}[structure.form]
    return torch.tensor(held, dtype=torch.int64)


def _shuffled(t: Tensor, generator: Generator) -> Tensor:
    return t.gather(-1, torch.rand(t.shape, generator=generator).argsort(stable=True))


def _rows_of_indices(below: int, shape: Dims, distinct: bool, skew: Skew | None, generator: Generator) -> Tensor:
    rows, width = shape
    if skew in ("ascending", "descending"):
        ordered = torch.arange(rows * width).view(shape) % below
        return ordered if skew == "ascending" else below - 1 - ordered
    spare = below - width * distinct + distinct  # the choices for each index, once the others have room
    if skew in ("lowest", "highest"):
        drawn = torch.full(shape, 0 if skew == "lowest" else spare - 1)
    else:
        drawn = torch.randint(spare, shape, generator=generator)
    # A row that never falls rises at every step once its places are added, and this takes no list of all indices.
    return _shuffled(drawn.sort().values + torch.arange(width), generator) if distinct else drawn


def make_indices(
    structure: Indices, evaluate: Evaluate, shape: Dims, ascending: bool, skew: Skew | None, generator: Generator
) -> Tensor:
    if not (count := math.prod(shape)):
        return torch.empty(shape, dtype=torch.int64)
    below, width = size_of(structure.below, evaluate), math.prod(shape[-1:]) if structure.distinct == "row" else count
    indices = _rows_of_indices(below, (count // width, width), bool(structure.distinct), skew, generator).view(shape)
    if structure.pad is not None and skew in (None, "padding"):
        order = torch.randperm(count, generator=generator).view(shape)
        padded = count if skew else min(math.ceil(count * PADDED), count - 1)
        indices = indices.masked_fill(order < padded, below)  # which sorts last
    indices = indices.sort().values if ascending else indices
    return indices if structure.pad is None else indices.masked_fill(indices == below, structure.pad)


def make_table(
    structure: BlockTable, evaluate: Evaluate, width: int, pool: int | None, skew: Skew | None, generator: Generator
) -> Tensor:
    """`pool` is the number of pages that its caches have."""
    counts, page_size = structure.pages(evaluate), size_of(structure.page_size, evaluate)
    needed = sum(counts)
    pool = needed if pool is None else pool
    if skew in ("ascending", "descending"):
        pages = torch.arange(pool) if skew == "ascending" else torch.arange(pool).flip(0)
    else:
        ends = torch.arange(pool).flip(0) if skew == "highest" else torch.arange(pool)
        drawn = needed if skew in ("lowest", "highest") else pool
        pages = torch.cat([_shuffled(ends[:drawn], generator), ends[drawn:]])
    unused = int(pages[needed]) if pool > needed else 0
    table = torch.full((len(counts), width), unused if structure.pad is None else structure.pad)
    table[torch.arange(width) < torch.tensor(counts, dtype=torch.int64)[:, None]] = pages[:needed]
    if structure.shared and skew not in ("ascending", "descending") and counts:
        # A page that is partly filled is still being written, so only full ones are shared.
        full = [length // page_size for length in lengths_of(structure.lengths, evaluate)]
        longest, *others = sorted(range(len(full)), key=lambda row: -full[row])
        for row in others[:: 1 if skew == "lowest" else 2]:
            common = full[row] if skew == "lowest" else (full[row] + 1) // 2
            table[row, :common] = table[longest, :common]
    return table


def unused_slots(structure: BlockTable, evaluate: Evaluate, table: Tensor, pool: int) -> Tensor:
    """A mask, by page and slot, of what no sequence uses."""
    lengths = torch.tensor(lengths_of(structure.lengths, evaluate), dtype=torch.int64)
    page_size = size_of(structure.page_size, evaluate)
    used = (lengths[:, None] - torch.arange(table.size(1)) * page_size).clamp(0, page_size)
    filled = torch.zeros(pool, dtype=torch.int64).scatter_reduce_(0, table[used > 0], used[used > 0], "amax")
    return torch.arange(page_size) >= filled[:, None]
