"""What runs cases: a pool of local workers, or a Dask cluster."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from opspec.job import Settings
from opspec.plan.case import CaseGroup
from opspec.verdict import Result
from opspec.workers.outcomes import Recorder


class Executor(Protocol):
    settings: Settings
    jobs: int | None
    preload: tuple[str, ...] = ()  # modules that a fork server imports before it forks workers
    interrupted: bool = False
    in_order: bool = False  # begin groups in the order given, even if that makes several workers compile one kernel

    @property
    def environment(self) -> dict[str, Any]:
        """The device and versions. Waits for a worker to start; raises `RunError`."""

    def run(
        self, groups: Iterable[CaseGroup], recorder: Recorder | None = None, settings: Settings | None = None
    ) -> Iterator[Result]:
        """One result for each case, in the order in which they finish. `settings` cannot change the device."""

    def interrupt(self) -> None:
        """Make `run` stop its workers, and give what is left as skips. Safe in a signal handler or another thread."""
        self.interrupted = True

    def close(self) -> None: ...
