"""Load specs, run them and read results, from Python. Kernels run in workers, as on the command line."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

from opspec.job import RunError as RunError
from opspec.job import Settings
from opspec.plan.selection import Selection
from opspec.report import FORMATS, files
from opspec.report.gate import Gate
from opspec.report.results import Results as Results
from opspec.session.precompile import compiling_ahead
from opspec.session.session import Session
from opspec.spec.errors import SpecError as SpecError
from opspec.spec.load import Spec as Spec
from opspec.spec.load import load
from opspec.spec.load import load_catalog_op as load_catalog_op
from opspec.verdict import Result as Result
from opspec.verdict import Severity
from opspec.workers.outcomes import Recorder

Names = str | Iterable[str]
FilePath = str | PathLike[str]


def _several(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def load_specs(*paths: FilePath, kernel: str | None = None) -> list[Spec]:
    """The specs in these files and folders, one for each suite. Runs none of their code. Raises `SpecError`."""
    return load([Path(path) for path in paths], kernel=kernel)


def run_specs(
    specs: Iterable[Spec],
    *,
    match: Names = (),
    ids: Names = (),
    dtypes: Names = (),
    variants: Names = (),
    tags: Names = (),
    shard: tuple[int, int] | None = None,
    deep: bool = False,
    properties: Names = (),
    device: str | None = None,
    jobs: int | None = None,
    seed: int = 0,
    timeout: float | None = None,
    max_failures: int | None = None,
    scheduler: str | None = None,
    fail_on: Severity | None = None,
    known: FilePath | Iterable[FilePath] = (),
) -> Results:
    """As `opspec run`, without printing. A kernel's fault is a result; `SpecError` and `RunError` mean nothing ran."""
    for name, value in {"jobs": jobs, "timeout": timeout, "max_failures": max_failures}.items():
        if value is not None and not 0 < value < math.inf:
            raise ValueError(f"{name} must be a positive number, not {value}")
    if shard and not 1 <= shard[0] <= shard[1]:
        raise ValueError(f"shard must be (i, n) with i from 1 to n, not {shard}")
    gate = Gate(fail_on, [Path(known)] if isinstance(known, str | PathLike) else [Path(path) for path in known])
    specs = list(specs)
    selection = Selection(
        *(_several(match), _several(ids), _several(dtypes), _several(variants), _several(tags)),
        shard=shard,
        deep=deep,
        properties=_several(properties),
    )
    with closing(Session(Settings(device, seed, timeout), selection, jobs, scheduler)) as session:
        _, groups = session.plan(specs)
        with compiling_ahead(session, specs):
            stream = session.executor.run(groups, Recorder(max_failures, excuses=gate.excuses(seed)))
            results = session.collect(gate.follow(stream, seed))
    results.run |= gate.settings()
    return results


def read_results(*paths: FilePath) -> Results:
    """Read JSON reports, and merge them if there are several. Raises `ValueError` for a file that is none."""
    return files.read([Path(path) for path in paths])


def read_dump(folder: FilePath) -> dict[str, Any]:
    """A dump's manifest, with tensors in the place of their descriptions. Imports torch; unpickles nothing."""
    from opspec.repro.dump.manifest import read

    return read(Path(folder))


def write_report(results: Results, format: str, path: FilePath) -> None:
    """Write a report, whole or not at all. `format` is the name of its option, such as "junit"."""
    if format not in FORMATS:
        raise ValueError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    files.write(results, format, Path(path))
