"""The contract between the pool, which keeps workers alive, and a job, which runs a group of cases inside one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from opspec.plan.case import CaseGroup
from opspec.verdict import Verdict

# What a worker is doing. If it dies or hangs in `kernel` the case fails; in another phase it is an error of that kind.
Phase = Literal["input", "golden", "load", "kernel"]


class RunError(Exception):
    """No case can run: the device, the cluster or the installation is at fault."""


@dataclass(frozen=True)
class Settings:
    """What holds for a whole run."""

    device: str | None = None  # None: the accelerator, if there is one. A job always sees a name
    seed: int = 0
    timeout: float | None = None  # replaces the spec's
    thorough: bool = False  # run the state checks on every variant, as `--case` does
    job: str = "opspec.execute.case:run_group"  # "module:function", a Job; imported in workers only
    options: Mapping[str, Any] = field(default_factory=dict)  # for that job
    deep: bool = False  # `--deep`: run the checks that are too dear for every run


class WorkerContext(Protocol):
    """What a worker offers the job that it runs."""

    def enter(self, phase: Phase) -> None:
        """Publish the phase of the case whose verdict is due next, and restart its clock. Costs under 1 us."""

    def run_in_fresh_process(self, group: CaseGroup, settings: Settings) -> Verdict:
        """The verdict on a group of one case, from a fresh worker. This worker's clock stops meanwhile."""

    def begin_state_checks(self) -> None:
        """The kernel is called on the group's neighbours next.

        A crash or hang from here on is a fault of the neighbours' own cases, so this case is rerun without them.
        """

    def end_state_checks(self) -> None:
        """A crash or hang is this case's fault again."""

    def retire(self) -> None:
        """Replace this worker once the next verdict is delivered, because its state can no longer be trusted."""


# Yields one verdict for each of the group's cases, in order.
Job = Callable[[CaseGroup, Settings, WorkerContext], Iterator[Verdict]]
