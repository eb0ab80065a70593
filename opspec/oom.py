"""Whether an exception means that memory ran out."""

from __future__ import annotations

import re

import torch

from opspec.verdict import Stop

# Only torch's device allocator has a class for it. Its host allocator, drivers, cuBLAS and XLA have these words.
_WORDS = re.compile(
    r"DefaultCPUAllocator: (can't allocate|not enough) memory|Storage size calculation overflowed|std::bad_alloc"
    r"|(^|: |(CUDA|HIP|NPU|XPU|backend) )[Oo]ut of memory($|[.,(]| \(| while| when| allocating| at )"
    r"|_OUT_OF_MEMORY|_ALLOC(ATION)?_FAILED"
    r"|\[Errno 12\]|MemoryError(:|\(|$)"
)


def oom_message(error: BaseException | None, handled: bool = False) -> str | None:
    """The line in which the error, or one that it was raised from, says so. TorchScript puts it last.

    With `handled`, an error that was being handled when this one was raised counts too.
    """
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        lines = str(error).strip().splitlines() or [type(error).__name__]
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or _WORDS.search(lines[0]):
            return lines[0]
        if "TorchScript" in lines[0] and _WORDS.search(lines[-1]):
            return lines[-1]
        # torch.compile raises `from None`, and keeps its backend's error in an attribute.
        error = vars(error).get("inner_exception") or (error.__context__ if handled else None) or error.__cause__
    return None


def may_be_oom(error: BaseException) -> bool:
    """Such an error may say nothing about the golden or the data, so it must not be taken for a rejection."""
    return error.verdict.kind == "memory" if isinstance(error, Stop) else oom_message(error, handled=True) is not None
