"""Wrong kernels that misread an input's structure: its sequences, pages, indices, packing or list."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import torch
from torch import Tensor

from opspec.audit.operators import Mutant, Mutants, MutationInput, misreading
from opspec.oracle.reference import Outputs
from opspec.spec.structures import FORMATS, BlockTable, Codes, Indices, Lengths, Scales, Structure, TensorList

S = TypeVar("S", bound=Structure)


def _inputs(data: MutationInput, kind: type[S]) -> Iterator[tuple[str, S]]:
    return ((name, each) for name, each in data.structures.items() if isinstance(each, kind) and name in data.inputs)


def _first(t: Tensor) -> Tensor:
    return t.flatten()[:1].expand(t.numel()).view(t.shape)


def _in_order(t: Tensor) -> Tensor:
    """Each element's own place, within the range that it has held."""
    return torch.arange(t.numel(), device=t.device).view(t.shape) % max(int(t.max()) + 1, 1) if t.numel() else t


def _moved_ends(data: MutationInput, words: str, move: Callable[[Tensor], Tensor]) -> Mutants:
    """All offsets move together, as those of queries and of keys must."""
    starts = {name: int(each.form == "offsets") for name, each in _inputs(data, Lengths) if each.form != "lengths"}

    def change(data: MutationInput) -> Outputs:
        given = {name: (data.inputs[name].flatten(), start) for name, start in starts.items() if name in data.inputs}
        moved = {name: torch.cat([t[:start], move(t[start:]).to(t.dtype)]) for name, (t, start) in given.items()}
        return data.given({name: t.view(data.inputs[name].shape) for name, t in moved.items()})

    if starts:
        yield Mutant(words.format(" and ".join(starts)), change, " ".join(starts))


def sequences_joined(data: MutationInput) -> Mutants:
    words = "runs on from one sequence of {} into the next, with what it has seen"
    return _moved_ends(data, words, lambda ends: ends[-1:].expand_as(ends))


def sequences_equal(data: MutationInput) -> Mutants:
    def evenly(ends: Tensor) -> Tensor:
        return torch.arange(1, len(ends) + 1, device=ends.device) * ends[-1:] // len(ends)

    yield from _moved_ends(data, "takes the sequences of {} to be equally long", evenly)
    for name, lengths in _inputs(data, Lengths):
        if lengths.form == "lengths":
            yield Mutant(f"takes the first of {name} for every sequence", misreading(name, _first), name)


def whole_pages(data: MutationInput) -> Mutants:
    def change(name: str, cache: str, axis: int, data: MutationInput) -> Outputs:
        if not data.inputs.keys() >= {name, cache}:
            return {}
        return misreading(name, lambda t: t + -t % data.inputs[cache].size(axis))(data)

    caches = {each.paged: each for each in data.workload.op.inputs if each.paged}
    for table_name, table in _inputs(data, BlockTable):
        for name, lengths in _inputs(data, Lengths) if (cache := caches.get(table_name)) else ():
            if cache and lengths.form == "lengths" and lengths.lengths.source == table.lengths.source:
                words = f"reads the last page to its end, past {name}"
                yield Mutant(words, partial(change, name, cache.name, cache.page_axes[1]), name)


def table_ignored(data: MutationInput) -> Mutants:
    for name, _ in _inputs(data, BlockTable):
        yield Mutant(f"ignores {name}, and takes the pages in order", misreading(name, _in_order), name)


def indices_ignored(data: MutationInput) -> Mutants:
    for name, indices in _inputs(data, Indices):
        words = f"takes each place in {name} for the index that is there"
        yield Mutant(words, misreading(name, partial(_in_order_but, indices.pad)), name)


def _in_order_but(pad: int | None, t: Tensor) -> Tensor:
    return _in_order(t) if pad is None else _in_order(t.masked_fill(t == pad, 0)).where(t != pad, t)


def padding_read(data: MutationInput) -> Mutants:
    for name, indices in _inputs(data, Indices):
        if indices.pad is not None:
            words = f"takes the padding {indices.pad} in {name} for the index 0"
            yield Mutant(words, misreading(name, partial(lambda pad, t: t.masked_fill(t == pad, 0), indices.pad)), name)


def nibbles_swapped(data: MutationInput) -> Mutants:
    def swap(t: Tensor) -> Tensor:
        pairs = t.flatten().contiguous().view(torch.uint8)
        return (pairs << 4 | pairs >> 4).view(t.dtype).view(t.shape)

    for name, codes in _inputs(data, Codes):
        if FORMATS[codes.format].bits == 4 and codes.per_word(data.workload.dtypes[name]) > 1:
            yield Mutant(f"swaps the two codes in each byte of {name}", misreading(name, swap), name)


def first_scale(data: MutationInput) -> Mutants:
    for name, _ in _inputs(data, Scales):
        yield Mutant(f"uses the first of {name} for every block", misreading(name, _first), name)


def last_tensor_skipped(data: MutationInput) -> Mutants:
    def change(name: str, data: MutationInput) -> Outputs:
        tensors = data.reference.values.get(name, ())
        last = f"{name}[{len(tensors) - 1}]"
        return {last: tensors[-1]} if last in data.right else {}

    for name, structure in data.structures.items():
        if isinstance(structure, TensorList) and f"{name}[0]" in data.right:
            yield Mutant(f"leaves the last tensor of {name} as it was", partial(change, name), name)
