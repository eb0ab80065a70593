"""A spec after loading: inherited, checked, and with every spelling made canonical. Most expressions are text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from opspec.backends.protocol import Form
from opspec.spec.errors import Place
from opspec.spec.structures import Structure


def is_passed(name: str) -> bool:
    """An input whose name starts with `_` only serves to make others."""
    return not name.startswith("_")


@dataclass(frozen=True)
class Tolerance:
    form: Literal["auto", "exact", "close", "ulp", "torch", "torch_error", "rms", "cosine", "ascend"] = "auto"
    rtol: float = 0.0  # close
    atol: float = 0.0  # close
    limit: float = 0.0  # ulp, torch_error, rms and cosine
    may_miss: float = 0.0  # a share of the elements
    compute: str | None = None  # a dtype's name, or "tfloat32"
    subnormals: Literal["flush", "exact"] | None = None
    signed_zero: bool = False


Tolerances = Mapping[str, Tolerance]  # by the output's dtype; "default" is always there


@dataclass(frozen=True)
class ValueSource:
    """What an input holds in the `base` case. A number in `data` may be an expression."""

    form: Literal["normal", "uniform", "repeat", "file", "python"]
    data: tuple[Any, ...]  # (mean, std), (low, high), the items (a constant is one), (absolute path,) or (source,)
    folder: Path  # of the file that said it


@dataclass(frozen=True)
class Input:
    name: str
    shape: tuple[int | str, ...] | None = None
    dtype: str | None = None
    values: ValueSource | None = None
    domain: tuple[float | str, float | str] | None = None  # numbers or expressions
    nonzero: bool = False
    vary: bool | Literal["row"] = True
    scratch: bool = False
    grad: bool = True
    strides: str | None = None  # gives them, or None for a dense tensor
    structure: Structure | None = None
    finite: bool = False
    normalize: Literal["sum", "l2"] | None = None
    sorted: bool = False
    garbage: str | None = None  # gives a mask
    paged: str | None = None  # the input that is its block table
    page_axes: tuple[int, int] = (0, 1)  # of pages, and of slots
    place: Place | None = None  # of an input that is `special`

    @property
    def special(self) -> bool:
        """Whether it has a structure, or a contract that binds its elements together."""
        return bool(self.structure or self.normalize or self.sorted or self.garbage or self.paged)

    @property
    def varies(self) -> bool:
        """Whether the value variants, and `--shrink`, may set its elements one by one."""
        return bool(self.vary) and (self.structure is None or self.structure.drawn)


@dataclass(frozen=True)
class Output:
    name: str  # an input's name marks an in-place op; "w.grad" only carries settings for that gradient
    shape: tuple[int | str, ...] | None = None  # needed only where no golden gives it
    dtype: str | None = None
    tolerance: Tolerances | None = None
    check: tuple[str, ...] | None = None  # () ignores the output
    compare: bool | None = None  # by default, unless a `check` or a `stands_for` judges it
    defined: str | None = None  # gives a mask of the elements that the kernel owes
    stands_for: str | None = None  # gives the values of a quantised output, from it and its scales
    random: bool = False  # another way to write the spec's own `random`


@dataclass(frozen=True)
class KernelSpec:
    """A kernel under test."""

    name: str
    form: Form
    tolerance: Tolerances  # its own, or else the spec's
    requires: tuple[str, ...]  # the spec's, its own, and what its form and the golden's need


@dataclass(frozen=True)
class Op:
    """All that a worker needs of a spec (or one of its suites), and none of its axes."""

    key: str  # unique in a run, so that workers can cache by it
    name: str
    suite: str | None
    source: tuple[str, ...]  # see Result.source
    golden: Form | None
    promote: bool  # whether the golden may be run in float64
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]  # if these name no result (none, or gradients only): as many as the golden returns
    kernels: Mapping[str, KernelSpec] = field(default_factory=dict)
    raises: str | None = None  # an exception's class name
    timeout: float = 120.0
    random: bool = False  # kernel and golden are compared as distributions
    calls: int | None = None  # of a random kernel for one sample, if the spec says
    training: bool = False  # the mode of modules
    shared_code: str = ""  # ops with the same text here name the same kernels and golden, which are then loaded once

    @cached_property
    def special_inputs(self) -> list[Input]:
        return [each for each in self.inputs if each.special]

    @cached_property
    def passed(self) -> list[str]:
        """The inputs that a kernel is called with."""
        return [each.name for each in self.inputs if is_passed(each.name)]
