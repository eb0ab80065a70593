"""The agreement between the pool, which keeps workers alive, and a job, which runs a group inside one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from opspec.plan.case import CaseGroup
from opspec.verdict import Verdict

# Who is to blame if the worker dies or hangs: only `kernel` is a failure; the others are errors of that kind.
Phase = Literal["input", "golden", "load", "kernel"]


@dataclass(frozen=True)
class Settings:
    """What holds for a whole run."""

    device: str | None = None  # None: the accelerator, if there is one. A job always sees a name
    seed: int = 0
    timeout: float | None = None  # replaces the spec's
    thorough: bool = False  # probe every variant for dependence on earlier calls, as `--case` does
    job: str = "opspec.execute.case:run_group"  # "module:function", a Job; imported in workers only
    options: Mapping[str, Any] = field(default_factory=dict)  # for that job


class WorkerContext(Protocol):
    """What a worker offers the job that it runs."""

    def enter(self, phase: Phase) -> None:
        """Publish the phase of the case whose verdict is due next, and restart its clock. Costs under 1 us."""

    def alone(self, group: CaseGroup, settings: Settings) -> Verdict:
        """The verdict on a group of one case, from a fresh worker. This worker's clock stops meanwhile."""

    def probe(self) -> None:
        """The case has passed, and its neighbours are called next.

        A crash or hang from here to its verdict belongs to their own cases, so it runs again without them.
        """

    def retire(self) -> None:
        """This process is spoiled: replace it once the next verdict is delivered."""


# Yields one verdict for each of the group's cases, in order.
Job = Callable[[CaseGroup, Settings, WorkerContext], Iterator[Verdict]]
