"""Whether an exception means that memory ran out."""

from __future__ import annotations

import re

import torch

# Only torch's device allocator has a class for it. Its host allocator, drivers and libraries such as cuBLAS have words.
_NO_MEMORY = re.compile(
    r"((?<![a-z])out.of|can't allocate|cannot allocate|not enough|case does not fit in).memory(?! in static TLS)"
    r"|_alloc(ation)?_failed|bad_alloc|size calculation overflowed|(\b|Array|OutOf)MemoryError(:|\(|$)",
    re.I,
)
# Advice, and comments in quoted source. Advice is kept to one clause, so that an "if" elsewhere hides nothing.
_ASIDE = re.compile(r"\b(if|when|would|may)( [\w']+){0,5} (out.of|not enough).memory|(^|\s)# .*", re.I)


def _tells(line: str) -> bool:
    return bool(_NO_MEMORY.search(_ASIDE.sub("", line)))


def _chain(error: BaseException, handled: bool) -> list[BaseException]:
    """The error and its causes; with `handled`, also the errors that it merely followed or collected."""
    chain = [error]
    for link in chain:
        # When its backend fails, torch.compile says `from None`, and keeps the cause in an attribute.
        behind = [link.__cause__, vars(link).get("inner_exception")]
        if handled:
            behind += [link.__context__, *(held for arg in link.args if isinstance(arg, list | tuple) for held in arg)]
        for other in behind:
            if isinstance(other, BaseException) and all(other is not seen for seen in chain):
                chain.append(other)
    return chain


def _said(error: BaseException) -> str | None:
    first, *rest = str(error).strip().splitlines() or [type(error).__name__]
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or _tells(first):
        return first
    # TorchScript ends with the exception inside. Other lines may quote any source.
    if rest and re.match(r"[\w.]+Error: ", rest[-1]) and _tells(rest[-1]):
        return rest[-1]
    return None


def shortage(error: BaseException) -> str | None:
    """The line in which the error, or one of its causes, says that memory ran out. Only this excuses a kernel."""
    return next(filter(None, map(_said, _chain(error, handled=False))), None)


def sign_of_shortage(error: BaseException) -> str | None:
    """A line that casts doubt. A wrapper's rewording looks like a fallback's own fault, so this excuses no kernel."""
    for link in _chain(error, handled=True):
        lines = [*str(link).splitlines(), *vars(link).get("__notes__", ())]
        if line := _said(link) or next(filter(_tells, lines), None):
            return line
    return None


def may_lack_memory(error: BaseException) -> bool:
    """Such an error may say nothing of the golden or the data, so nothing may take it for an answer."""
    return sign_of_shortage(error) is not None
