"""One case's time, as it is stored under `extra.bench` in the JSON report."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from opspec.verdict import Result

KEY = "bench"  # in a case's `extra`, and in the report's `run`
VERSION = 1
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Timing(BaseModel):
    median_seconds: Seconds
    p20_seconds: Seconds
    p80_seconds: Seconds
    samples: int
    clock: Literal["device", "host"]
    bytes: int  # of the inputs and the outputs
    stand_in: str | None = None  # what the time is really that of; it then says nothing of the kernel
    host_bound: bool = False  # the device mostly waited for the launch
    golden_seconds: Seconds | None = None
    best: bool = False  # the fastest of several on the same inputs
    baseline_seconds: Seconds | None = None
    trace: str | None = None

    @property
    def spread(self) -> float:
        return (self.p80_seconds - self.p20_seconds) / self.median_seconds


def timing_of(result: Result) -> Timing | None:
    stored = (result.extra or {}).get(KEY)
    return None if stored is None else Timing.model_validate(stored)
