"""Host memory between inaccessible pages (fences), and a SIGSEGV handler that records the first access to one."""

from __future__ import annotations

import ctypes
import mmap
import signal
import sys
import weakref
from collections import defaultdict, deque

FENCE = 2**18  # bytes on each side; they cost address space only
FENCE_BYTE = 0x7F
KEPT_SIZE = 2**24  # larger slabs go back to the system
_SA_SIGINFO = 4

_libc = ctypes.CDLL(None)
_libc.mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


class Slab:
    """`memory[FENCE : end]` may be used."""

    def __init__(self, size: int) -> None:
        self.size, self.end = size, FENCE + size
        self.memory = mmap.mmap(-1, size + 2 * FENCE, flags=mmap.MAP_PRIVATE)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        self.touched: int | None = None  # the offset of the first access to a fence
        for fence in (0, self.end):
            _libc.mprotect(self.address + fence, FENCE, 0)
        self._idle_references = sys.getrefcount(self.memory)
        _live.add(self)

    def is_idle(self) -> bool:
        """False while a tensor over this memory lives: a kernel may have kept it."""
        return sys.getrefcount(self.memory) == self._idle_references

    def open_fences(self, offset: int) -> None:
        self.touched = offset
        for fence in (0, self.end):
            _libc.mprotect(self.address + fence, FENCE, mmap.PROT_READ | mmap.PROT_WRITE)
            ctypes.memset(self.address + fence, FENCE_BYTE, FENCE)

    def fence_was_written(self) -> bool:
        return self.memory[:FENCE] + self.memory[self.end :] != bytes([FENCE_BYTE]) * (2 * FENCE)


_live: weakref.WeakSet[Slab] = weakref.WeakSet()
_spare: defaultdict[int, deque[Slab]] = defaultdict(deque)


def take(size: int) -> Slab:
    if size > KEPT_SIZE:
        return Slab(size + -size % mmap.PAGESIZE)
    size = max(1 << (size - 1).bit_length(), mmap.PAGESIZE)
    spare = _spare[size]
    while spare:
        if (slab := spare.popleft()).is_idle():
            return slab
    return Slab(size)


def give_back(slab: Slab) -> None:
    if slab.touched is None and slab.size <= KEPT_SIZE:
        _spare[slab.size].append(slab)


class _Action(ctypes.Structure):
    """Linux's struct sigaction."""

    _fields_ = (
        ("handler", ctypes.c_void_p),
        ("mask", ctypes.c_byte * 128),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    )


_earlier = _Action()


def _on_fault(number: int, info: int, context: int) -> None:
    """Make the fence accessible so that the kernel can go on. Any other fault recurs under the earlier handler."""
    address = ctypes.c_size_t.from_address(info + 16).value  # siginfo_t.si_addr
    for slab in list(_live):
        if 0 <= address - slab.address < slab.end + FENCE:
            if slab.touched is None:
                slab.open_fences(address - slab.address)
            return
    _libc.sigaction(number, ctypes.byref(_earlier), None)


_handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(_on_fault)


def set_trap() -> None:
    """Call again after loading code, since frameworks install handlers of their own. Off Linux a touch is a crash."""
    if sys.platform == "linux":
        ours, present = _Action(ctypes.cast(_handler, ctypes.c_void_p), flags=_SA_SIGINFO), _Action()
        _libc.sigaction(signal.SIGSEGV, ctypes.byref(ours), ctypes.byref(present))
        if present.handler != ours.handler:
            ctypes.pointer(_earlier)[0] = present
