"""The call under test, for the spec that names it.

A job keeps what it has loaded, and runs a golden with the functions that it first saw. Through these names it keeps
none of the caller's objects alive, and undoes none of the caller's mocks.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor

from opspec.matching.call import Call

tensors: dict[str, Tensor] = {}
_calls: list[Call] = []
_lock = threading.RLock()


@contextmanager
def holding(call: Call) -> Iterator[None]:
    with _lock:
        if _calls:
            raise RuntimeError("assert_matches was called from a kernel or a golden that it is testing")
        tensors.update({name: t.detach().resolve_conj().resolve_neg() for name, t in call.arguments.tensors.items()})
        _calls.append(call)
        try:
            yield
        finally:
            _calls.clear()
            tensors.clear()


def kept(name: str, drawn: Tensor | None) -> Tensor:
    """The caller's tensor; in the layout of the drawn one, if a variant gave that any."""
    if drawn is None or (drawn.is_contiguous() and not drawn.storage_offset()):
        return tensors[name]
    return drawn.copy_(tensors[name])


def kernel(*inputs: Tensor, **numbers: float) -> Any:
    return _calls[0].kernel(inputs)


def golden(*inputs: Tensor, **numbers: float) -> Any:
    return _calls[0].golden(inputs)
