"""Notes each memory access of a launch, and finds the conflicts between its programs afterwards.

The work for one access is kept small, and nothing here grows with a tensor's storage, which may be sparse.
"""

from __future__ import annotations

import enum
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from opspec.backends.triton.interpreter.bounds_check import NOT_THE_USERS, Origin
from opspec.backends.triton.interpreter.floats import Array
from opspec.backends.triton.schedule import Conflict, Touch

MAX_LANES = 2**23  # that are kept, at 9 bytes each and a store's values
_LANES_PER_ACCESS = 64  # what an entry itself takes


class Kind(enum.IntEnum):
    LOAD, STORE, ATOMIC = range(3)


_VERBS = ("reads", "writes", "atomically updates")


class Access(NamedTuple):
    kind: Kind
    origin: Origin | None
    addresses: Array
    mask: Array  # of the same shape
    itemsize: int
    integers: bool
    values: Array | None  # of a store


class _Entry(NamedTuple):
    access: Access
    program: int  # counted in the order in which they ran
    file: str
    line: int


def _storage(access: Access) -> int | None:
    return access.origin and access.origin.start


class AccessLog:
    def __init__(self, kernel: object) -> None:
        self.kernel = kernel
        self.programs: list[tuple[int, ...]] = []
        self.entries: list[_Entry] = []
        self.written: set[int | None] = set()
        self.room, self.keeps_all_loads, self.loads_integers = MAX_LANES, True, False

    def begin(self, program: tuple[int, ...]) -> None:
        self.programs.append(program)

    def note(self, access: Access) -> None:
        if access.kind:
            self.written.add(_storage(access))
        else:
            self.loads_integers |= access.integers
        if self.room < 0 or not (self.keeps_all_loads or _storage(access) in self.written):
            return
        frame = sys._getframe(3)
        while frame.f_back and frame.f_globals.get("__name__", "").startswith(NOT_THE_USERS):
            frame = frame.f_back
        self.entries.append(_Entry(access, len(self.programs) - 1, frame.f_code.co_filename, frame.f_lineno))
        self.room -= access.addresses.size + _LANES_PER_ACCESS
        if self.room < 0 and self.keeps_all_loads:
            self.keeps_all_loads = False
            self.entries = [entry for entry in self.entries if _storage(entry.access) in self.written]
            self.room = MAX_LANES - sum(entry.access.addresses.size + _LANES_PER_ACCESS for entry in self.entries)

    def conflicts(self) -> dict[object, Conflict]:
        groups: defaultdict[int | None, list[int]] = defaultdict(list)
        atomics: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # by program: (entry, an address)
        # A pointer that was loaded from memory, or chosen among tensors, may lead anywhere.
        anywhere = any(entry.access.origin is None for entry in self.entries)
        for number, (access, program, _, _) in enumerate(self.entries):
            if anywhere or _storage(access) in self.written:
                groups[None if anywhere else _storage(access)].append(number)
            if access.kind is Kind.ATOMIC and access.mask.any():
                atomics[program].append((number, int(access.addresses[access.mask][0])))
        found: dict[object, Conflict] = {}
        for numbers in groups.values():
            for a, b, address in _conflicting([self.entries[number] for number in numbers]):
                first, second = self.entries[numbers[a]], self.entries[numbers[b]]
                released = {at for number, at in atomics[first.program] if number >= numbers[a]}
                synchronised = any(number < numbers[b] and at in released for number, at in atomics[second.program])
                places = frozenset((each.file, each.line, each.access.kind) for each in (first, second))
                if (key := (self.kernel, places, synchronised)) not in found:
                    touches = self._touch(first), self._touch(second)
                    scatter = len(places) == 1 and self.loads_integers
                    found[key] = Conflict(self.kernel, _element(first.access, address), *touches, synchronised, scatter)
        return found

    def _touch(self, entry: _Entry) -> Touch:
        return Touch(f"{Path(entry.file).name}:{entry.line}", _VERBS[entry.access.kind], self.programs[entry.program])


def _element(access: Access, address: int) -> str:
    origin = access.origin
    return f"{origin.name}[{(address - origin.pointer) // access.itemsize}]" if origin else "one address"


def _conflicting(entries: list[_Entry]) -> Iterator[tuple[int, int, int]]:
    """Pairs of entries, each with an address at which they conflict."""
    accesses = [entry.access for entry in entries]
    if entries[0].program == entries[-1].program or all(access.kind is Kind.ATOMIC for access in accesses):
        return
    live = np.concatenate([access.mask for access in accesses], axis=None)
    addresses = np.concatenate([access.addresses for access in accesses], axis=None)[live]
    if (addresses[1:] > addresses[:-1]).all():
        return
    # From here on, lanes are sorted by address, and those of one address by time.
    order = addresses.argsort(kind="stable")
    addresses = addresses[order]
    if not (repeated := addresses[1:] == addresses[:-1]).any():
        return
    entry = np.repeat(np.arange(len(entries)), [access.addresses.size for access in accesses])[live][order]
    program = np.array([each.program for each in entries])[entry]
    if not (repeated & (program[1:] != program[:-1])).any():
        return
    kind = np.array([access.kind for access in accesses])[entry]
    stored = np.concatenate([_stored_bits(access) for access in accesses], axis=None)[live][order]
    lanes = np.arange(len(addresses))
    starts = np.maximum.accumulate(np.where(np.r_[True, ~repeated | (program[1:] != program[:-1])], lanes, 0))
    for earlier_kind in Kind:
        # For each lane, the last one of this kind before its own program first touched the address.
        earlier = np.r_[-1, np.maximum.accumulate(np.where(kind == earlier_kind, lanes, -1))][starts]
        differs = (kind != earlier_kind) | (stored != stored[earlier])
        later = np.flatnonzero((earlier >= 0) & (addresses[earlier] == addresses) & differs)
        later = later[np.unique(entry[earlier[later]] * len(entries) + entry[later], return_index=True)[1]]
        yield from zip(entry[earlier[later]].tolist(), entry[later].tolist(), addresses[later].tolist(), strict=True)


def _stored_bits(access: Access) -> Array:
    """Zeros for loads and atomics, since two of either kind never conflict."""
    if access.values is None:
        return np.zeros(access.addresses.shape, np.uint64)
    return np.broadcast_to(access.values.view(f"u{access.values.itemsize}"), access.addresses.shape).astype(np.uint64)
