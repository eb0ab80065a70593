"""What planning makes of a spec: workloads and their cases."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from opspec.spec.op import Op


class Workload(NamedTuple):
    """One set of inputs. Kernel and config are no part of it."""

    op: Op
    key: str  # an id less kernel and config; with `--seed`, it decides the data
    dtype: str  # the case's own: what `dtype` means in expressions
    dtypes: Mapping[str, str]  # for every input, and for the outputs that the spec gives one
    shapes: Mapping[str, tuple[int, ...]]  # for every input, and for the outputs that the spec gives one
    symbols: Mapping[str, Any]
    attrs: Mapping[str, Any]
    variant: str  # as in the id: "base", "nan", "offset+channels_last"
    values: str | None = None  # its part from the `values` group
    layout: str | None = None  # its part from the `layouts` group
    grad: bool = False
    derived_shape: bool = False  # a variant changed the shapes

    @property
    def may_be_slow(self) -> bool:
        """Along an axis as long as `many` makes it, correct code on a CPU may well take hours."""
        return "many" in self.variant


class Xfail(NamedTuple):
    """An `xfail` that applies."""

    reason: str
    kind: str | None


class Case(NamedTuple):
    id: str
    kernel: str  # a key of `workload.op.kernels`
    config: Mapping[str, Any]
    skip: str | None = None  # the reason
    xfail: Xfail | None = None
    unasked: bool = False  # only `--deep` added its `far`, or only `all` its `sizes`, so a limit there is no failure


class CaseGroup(NamedTuple):
    """The cases that share a workload, and so one oracle."""

    workload: Workload
    cases: tuple[Case, ...]
    # Base workloads that differ from this one in one axis. Calling them next shows a cache whose key lacks that axis.
    neighbours: tuple[Workload, ...] = ()
    cut_short: bool = False  # it had neighbours, and the call of one ended the worker
    job_input: Any = None  # for a job that needs more than the workload; `Settings.options` are for all groups
