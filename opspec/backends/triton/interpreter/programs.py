"""Runs the programs of a launch, in the schedule that is asked for."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from triton.runtime import interpreter

from opspec.backends.triton import schedule
from opspec.backends.triton.interpreter.access_log import Access, AccessLog, Kind
from opspec.backends.triton.interpreter.bounds_check import user_line
from opspec.backends.triton.interpreter.floats import Array
from opspec.verdict import skip

CUDA_GRID = (2**31 - 1, 65535, 65535)
SPINS = 500  # accesses in a row without a new address, after which a program is taken to wait for another


def check_grid(sizes: tuple[int, ...]) -> None:
    """Raises a RuntimeError, as Triton does on a GPU. Triton never launches an empty grid."""
    for axis, (size, limit) in enumerate(zip(sizes, CUDA_GRID, strict=True)):
        if size > limit and all(sizes):
            grid = tuple(map(int, sizes))
            raise RuntimeError(f"CUDA refuses the grid {grid}: axis {axis} takes at most {limit} programs")


def run(kernel: object, sizes: tuple[int, ...], body: Callable[[], Any]) -> None:
    builder, asked = interpreter.interpreter_builder, schedule.current
    programs: Iterable[tuple[int, ...]] = itertools.product(*map(range, sizes))
    observer: AccessLog | _Rescheduled | None = None
    if asked.reverse or asked.delay or asked.shuffle:
        listed = list(programs)
        if asked.shuffle:
            asked.shuffle.shuffle(listed)
        programs = reversed(listed) if kernel in asked.reverse else listed
        observer = _Rescheduled(delays=kernel in asked.delay)
    elif max(sizes) > 1:
        observer = AccessLog(kernel)
    builder.observe = observer and observer.note
    axes = max((axis for axis, size in enumerate(sizes) if size > 1), default=0) + 1
    try:
        for program in programs:
            builder.set_grid_idx(*program)
            if observer:
                observer.begin(program[:axes])
            body()
    finally:
        builder.observe = None
    if isinstance(observer, AccessLog):
        schedule.conflicts.update(observer.conflicts())
    elif observer:
        observer.finish()


def _read(addresses: Array, like: Array) -> Array:
    values: Array = interpreter._interpreter.load(addresses, np.ones(len(like), bool), like, like.dtype)
    return values


@dataclass
class _Store:
    addresses: Array
    old: Array
    new: Array
    published: bool = False

    def write(self, values: Array) -> None:
        interpreter._interpreter.store(self.addresses, values, np.ones(len(values), bool))


class _Rescheduled:
    """Gives up on a program that waits. If it `delays`, a store shows to other programs as late as a GPU may show it.

    That is when one of them reads an address at which the storing program did an atomic afterwards, or at the end.
    """

    def __init__(self, delays: bool) -> None:
        self.delays = delays
        self.seen: set[int] = set()
        self.spins = 0
        self.own: list[_Store] = []
        self.own_releases: dict[int, int] = {}  # by address: how many of `own` came before the last atomic there
        self.hidden: list[_Store] = []
        self.releases: defaultdict[int, list[list[_Store]]] = defaultdict(list)

    def begin(self, program: tuple[int, ...] = ()) -> None:
        for store in reversed(self.own):
            store.write(store.old)
        for word, count in self.own_releases.items():
            self.releases[word].append(self.own[:count])
        self.hidden += self.own
        self.seen, self.spins, self.own, self.own_releases = set(), 0, [], {}

    def finish(self) -> None:
        self.begin()
        self._publish(self.hidden)

    def note(self, access: Access) -> None:
        addresses = access.addresses[access.mask]
        key = hash(access.addresses.tobytes())
        self.spins = self.spins + 1 if key in self.seen else 0
        self.seen.add(key)
        if self.spins > SPINS:
            raise skip(f"{user_line()} waits for another program, and Triton's interpreter runs one at a time")
        if not self.delays:
            return
        if access.values is not None:
            new = np.broadcast_to(access.values, access.mask.shape)[access.mask]
            self.own.append(_Store(addresses, _read(addresses, new), new))
            return
        words = set((addresses >> np.uint64(3)).tolist()) if self.releases or self.own else set()
        for word in sorted(words & self.releases.keys()):
            for stores in self.releases.pop(word):
                self._publish(stores)
        if access.kind is Kind.ATOMIC and self.own:
            self.own_releases |= dict.fromkeys(words, len(self.own))
            for store in self.own:  # an atomic acts on what its own program has stored, so that cannot stay hidden
                kept = ~np.isin(store.addresses, addresses)
                store.addresses, store.old, store.new = store.addresses[kept], store.old[kept], store.new[kept]

    def _publish(self, stores: list[_Store]) -> None:
        """They go beneath the running program's own stores, which came later."""
        if stores := [store for store in stores if not store.published]:
            for store in reversed(self.own):
                store.write(store.old)
            for store in stores:
                store.write(store.new)
                store.published = True
            for store in self.own:
                store.old = _read(store.addresses, store.new)
                store.write(store.new)
