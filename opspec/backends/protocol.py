"""What a kernel form must provide, and what it is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Form:
    """A kernel or golden as the spec wrote it. A bare string is the `python` form."""

    backend: str  # the key that names the form
    target: Any  # the value under that key
    folder: Path  # absolute; that of the spec file that names it
    args: str | None = None  # a Python argument list
    options: Mapping[str, Any] = field(default_factory=dict)  # the form's own keys, such as `grid`


class Call(NamedTuple):
    """One call of a kernel. Tensors are torch's, on `device`."""

    inputs: Mapping[str, Any]  # those that are passed, in order
    outputs: Mapping[str, torch.Tensor]  # allocated by opspec, for the kernel to fill
    attrs: Mapping[str, Any]
    config: Mapping[str, Any]
    scope: dict[str, Any]  # every name that an expression may use, those above included
    device: torch.device
    dtype: str
    weights: Mapping[str, torch.Tensor]  # the golden module's parameters and buffers, by state-dict name
    is_blank: Callable[[torch.Tensor], bool]  # whether nothing has written to a tensor that opspec allocated


class Kernel(Protocol):
    """A loaded kernel or golden."""

    def bind(self, call: Call) -> Callable[[], Any]:
        """Do all that comes before the launch (arguments, compiling), and return the launch.

        An exception here is a `load` error; one from the launch is the kernel's failure. Either may raise
        `opspec.verdict.Stop` to say more. The launch returns torch tensors (one, or a sequence), or None if it only
        fills `call.outputs` or its inputs. It may be run many times, and need not wait for the device.
        """


@dataclass(frozen=True)
class Backend:
    """A kernel form. The module that defines one must not import torch: `opspec list` reads it."""

    name: str
    loader: str  # "module:function", taking (Form, torch.device) and giving a Kernel; imported in workers only
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # its own keys, each with a JSON Schema
    # True: gets bare pointers and fills its outputs. So inputs are dense unless `args` call `.stride()`,
    # there is no backward, and as a golden it is not promoted to float64.
    pointers: bool = False
    compiles: bool = False  # each dtype and config costs a compilation, so its cases are best kept together
    # Its kernels have `precompile(call)`, which fills a cache on disk from host tensors, with no device context.
    precompiles: bool = False
    requires: Callable[[Form], tuple[str, ...]] = lambda form: ()
    problems: Callable[[Form], Mapping[str, str]] = lambda form: {}  # key -> what is wrong there; runs no user code
    host: Callable[[Form], bool] = lambda form: False  # whether it gets CPU tensors, whatever the run's device
    # "module:function" that writes the kernel's call into a dumped script; see `opspec.backends.codegen`.
    repro: str | None = None
