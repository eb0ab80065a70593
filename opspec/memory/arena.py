"""The buffers of one kernel call."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from opspec.containers import Values, by_storage, input_of, leaves, mapped
from opspec.memory.poison import Role, holds
from opspec.memory.redzones import Buffer, StrayAccess, new_buffer
from opspec.tensors import bits, extent, fill_view, span
from opspec.verdict import Stop, stop


@dataclass(slots=True)
class _Placed:
    name: str
    original: Tensor
    view: Tensor  # ours; the kernel gets an alias, whose shape it could change
    given: Tensor
    writable: bool
    layout: tuple[object, ...]

    def is_moved(self) -> bool:
        return _layout(self.given) != self.layout or self.given.data_ptr() != self.view.data_ptr()


@dataclass(slots=True)
class _Shared:
    """Inputs that are views of one storage stay so."""

    buffer: Buffer
    members: list[_Placed]
    snapshot: Any = None

    def load(self) -> None:
        for member in self.members:
            fill_view(member.view, member.original)
        self.snapshot = self.buffer.snapshot()

    def places(self, member: _Placed) -> range:
        """The elements of the buffer that it spans."""
        start = int(member.view.storage_offset() - self.buffer.body.storage_offset())
        return range(start, start + extent(member.view.shape, member.view.stride()))


class Arena:
    is_sparse = False  # whether it holds tensors whose strides span far more memory than they use
    adopts = True  # whether it also takes the tensors that the kernel allocates

    def __init__(self, device: torch.device, make_buffer: Callable[..., Buffer] = new_buffer) -> None:
        self.device, self._make_buffer = device, make_buffer
        self._inputs: list[_Shared] = []
        self._members: dict[str, _Placed] = {}  # of all those, by name
        self._outputs: list[tuple[str, Buffer]] = []

    def place(self, values: Values, writable: Collection[str]) -> dict[str, Any]:
        """Guarded copies of these values, with the same strides and offsets."""
        copies: dict[int, Tensor] = {}
        for group in by_storage(values):
            first = group[0][1]
            dtype, start = first.dtype, int(first.storage_offset())
            dense = len(group) == 1 and not start and first.is_contiguous()
            count = first.numel() if dense else span(t for _, t in group)
            around = Role.AROUND_INPUT
            buffer = self._make_buffer(count, dtype, self.device, around, None if dense else around, start)
            shared = _Shared(buffer, [])
            for name, t in group:
                shape, strides, body = t.shape, t.stride(), buffer.body
                view = body.as_strided(shape, strides, body.storage_offset() + t.storage_offset())
                given = copies.setdefault(id(t), view.detach())
                self._members[name] = _Placed(name, t, view, given, input_of(name) in writable, (shape, strides, dtype))
                shared.members.append(self._members[name])
            shared.load()
            self._inputs.append(shared)
        placed: dict[str, Any] = mapped(lambda t: copies[id(t)] if id(t) in copies else t.to(self.device), values)
        return placed

    def refill(self, values: Values) -> dict[str, Any] | None:
        """New values in the buffers that hold the old ones; None if they are laid out differently."""
        fresh, copies = dict(leaves(values)), {}
        if fresh.keys() != self._members.keys():
            return None
        for name, t in fresh.items():
            if _layout(t) != self._members[name].layout:
                return None
        for name, t in fresh.items():
            member = self._members[name]
            member.original = t
            # What the last call did to the tensor itself, as `t_()` or `backward()` does, is no part of the new input.
            if member.is_moved() or member.given.grad is not None:
                member.given = member.view.detach()
            copies[id(t)] = member.given
        for shared in self._inputs:
            shared.load()
        placed: dict[str, Any] = mapped(lambda t: copies[id(t)], values)
        return placed

    def blank(
        self, name: str, shape: tuple[int, ...], dtype: torch.dtype, strides: tuple[int, ...] | None = None
    ) -> Tensor:
        """A guarded tensor full of poison, for the kernel to fill."""
        count = torch.Size(shape).numel() if strides is None else extent(shape, strides)
        buffer = self._make_buffer(count, dtype, self.device, Role.AROUND_OUTPUT, Role.BLANK)
        self._outputs.append((name, buffer))
        # Detached, since autograd restricts what may be done to a view.
        return (buffer.body.view(shape) if strides is None else buffer.body.as_strided(shape, strides)).detach()

    def abandon(self, count: int) -> None:
        """Stop watching the last `count` blank tensors."""
        del self._outputs[-count:]

    def aliases_input(self, t: Tensor) -> bool:
        start = t.data_ptr()
        bodies = (shared.buffer.body for shared in self._inputs)
        return any(0 <= start - body.data_ptr() < body.nbytes for body in bodies)

    def inspect(self) -> None:
        """Raise the first thing that the call should not have done to memory."""
        flags: list[Any] = [buffer.is_touched(None) for _, buffer in self._outputs]
        flags += [shared.buffer.is_touched(shared.snapshot) for shared in self._inputs]
        if flags and type(flags[0]) is not bool:
            flags = torch.stack(flags).tolist()  # one wait for all
        touched = iter(flags)
        for name, buffer in self._outputs:
            if next(touched) and (access := buffer.stray_access()):
                raise _outside(name, range(buffer.body.numel()), access)
        for shared in self._inputs:
            if next(touched):
                _explain(shared)
            for member in shared.members:
                if not member.writable and member.is_moved():
                    _explain_move(member)

    def release(self) -> None:
        for shared in self._inputs:
            shared.buffer.release()
        for _, buffer in self._outputs:
            buffer.release()


def _layout(t: Tensor) -> tuple[object, ...]:
    return t.shape, t.stride(), t.dtype


def _outside(name: str, places: range, access: StrayAccess) -> Stop:
    """`places` are the elements of the buffer that the named tensor spans."""
    element, count = access.element - places.start, len(places)
    side = "before the start" if element < 0 else "past the end"
    verb, kind = ("wrote", "overrun") if access.wrote else ("read", "overread")
    message = f"the kernel {verb} {side} of {name}: element {element}, where it has {count}"
    return stop(kind, message, f"{verb} {side}")


def _explain(shared: _Shared) -> None:
    """Something in or around these inputs changed, or a fence was touched. Raise, unless that was allowed."""
    spans = [(member.name, shared.places(member)) for member in shared.members]
    first, last = min(spans, key=lambda each: each[1].start), max(spans, key=lambda each: each[1].stop)
    if access := shared.buffer.stray_access():
        raise _outside(*(first if access.element < 0 else last), access)
    written = [(member, member.view.clone()) for member in shared.members if member.writable]
    _fill((member, member.original) for member, _ in written)
    try:
        if shared.buffer.matches(shared.snapshot):
            return
        for member in shared.members:
            changed = bits(member.view) != bits(member.original.to(member.view.device))
            if changed.any():
                place = ", ".join(map(str, changed.nonzero()[0].tolist()[: member.view.ndim]))
                advice = "" if ":" in member.name else "; if it may, give that input `scratch: true`"
                count = f"{int(changed.sum())} of {changed.numel()} values, first at [{place}]"
                what = member.name.replace(":", " of ")
                raise stop("mutated", f"the kernel changed its input {what} ({count}){advice}", what)
        front = ~holds(shared.buffer.body[: first[1].start], Role.AROUND_INPUT)  # what a storage offset leaves
        if front.any():
            raise _outside(*first, StrayAccess(int(front.nonzero()[-1]), wrote=True))
        message = f"the kernel wrote between the elements of {shared.members[0].name}, which is not dense"
        raise stop("overrun", message, "wrote in gaps", "wrote_in_gaps")
    finally:
        _fill(written)


def _explain_move(member: _Placed) -> None:
    """Other memory with the same values is no change: cuDNN moves a module's weights into one buffer."""
    if _layout(member.given) != member.layout:
        raise stop("mutated", f"the kernel changed the shape or strides of its input {member.name}")
    if not torch.equal(bits(member.given.to(member.view.device)), bits(member.view)):
        raise stop("mutated", f"the kernel replaced the data of its input {member.name}")


def _fill(contents: Iterable[tuple[_Placed, Tensor]]) -> None:
    for member, source in contents:
        fill_view(member.view.data, source)
