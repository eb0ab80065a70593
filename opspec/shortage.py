"""Whether an exception means that memory ran out."""

from __future__ import annotations

import re

import torch

# Only torch's device allocator has a class for it. Its host allocator, drivers and libraries such as cuBLAS have words.
_NO_MEMORY = re.compile(
    r"(out.of|can't allocate|cannot allocate|not enough|case does not fit in).memory(?! in static TLS)"
    r"|_alloc(ation)?_failed|bad_alloc|size calculation overflowed",
    re.I,
)
# The group takes an "if" that is no advice with the rest of its line, or each later "if" would scan that line again.
_ADVICE = re.compile(r"\bif\b.*memory|(\bif\b.*)", re.I)


def _chain(error: BaseException, handled: bool) -> list[BaseException]:
    """The error and its causes; with `handled`, also the errors that it merely followed."""
    chain = [error]
    for link in chain:
        # torch.compile says `from None`, and keeps the cause in an attribute.
        for behind in (link.__cause__, getattr(link, "inner_exception", None), link.__context__ if handled else None):
            if isinstance(behind, BaseException) and behind not in chain:
                chain.append(behind)
    return chain


def _lines(error: BaseException) -> list[str]:
    return str(error).strip().splitlines() or [type(error).__name__]


def _said(error: BaseException) -> str | None:
    first, *rest = _lines(error)
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or _NO_MEMORY.search(first):
        return first
    # TorchScript ends with the exception inside. Other lines may quote any source, or give advice.
    if rest and re.match(r"[\w.]+Error: ", rest[-1]) and _NO_MEMORY.search(rest[-1]):
        return rest[-1]
    return None


def shortage(error: BaseException) -> str | None:
    """The line in which the error, or one of its causes, says that memory ran out."""
    return next(filter(None, map(_said, _chain(error, handled=False))), None)


def lacks_memory(error: BaseException) -> bool:
    """Such an error says nothing of the kernel, the golden or the data, so nothing may take it for an answer."""
    return shortage(error) is not None


def sign_of_shortage(error: BaseException) -> str | None:
    """A line that casts doubt. A wrapper's rewording looks like a fallback's own fault, so this may excuse nothing."""
    for link in _chain(error, handled=True):
        quoted = (line for line in _lines(link) if _NO_MEMORY.search(_ADVICE.sub(r"\1", line)))
        if line := _said(link) or next(quoted, None):
            return line
    return None
