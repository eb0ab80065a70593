"""`--sanitize`: a few cases of each kernel are called again under compute-sanitizer, whose findings become verdicts."""

from __future__ import annotations

import math
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from opspec.job import RunError
from opspec.plan import matrix
from opspec.plan.case import CaseGroup
from opspec.session.sanitizer_log import MARKER, Finding, Log
from opspec.session.session import Session
from opspec.spec.spec import Spec
from opspec.spec.variants import Variant, named
from opspec.variants.layouts import FAR
from opspec.verdict import Result
from opspec.workers.forkserver import ForkServer
from opspec.workers.handle import TICK
from opspec.workers.pool import Pool
from opspec.workers.resources import cores

PROGRAM, JOB = "compute-sanitizer", "opspec.execute.sanitized:call_group"
TOOLS = {
    # The padding keeps a stray access out of the next allocation. A faulty kernel is ended, and the context lives on.
    "memcheck": ("--padding", "4096", "--destroy-on-device-error", "kernel"),
    "racecheck": (),
}
OPTIONS = (
    *("--target-processes", "all", "--report-api-errors", "no", "--show-backtrace", "no", "--print-limit", "0"),
    *("--kernel-name-exclude", "regex=^_ZN2at"),  # torch's own kernels, which are not under test
)
ENVIRONMENT = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}  # or all tensors would lie within a few large allocations
LARGE = 2**18  # input elements; racecheck slows a kernel a hundredfold
SLOWDOWN = 5  # of the time limit


class _Outcome(NamedTuple):
    """Of one case under one tool."""

    findings: list[Finding]
    unchecked: str  # why the call was not watched to its end; empty if it was


def sanitized(
    session: Session, specs: Sequence[Spec], stream: Iterable[Result], warn: Callable[[str], object]
) -> Iterator[Result]:
    """The same results. The chosen ones come last, and each says what the sanitizer made of it."""
    chosen: list[Result] = []
    yield from _choosing(stream, chosen, every=bool(session.selection.ids))
    obstacle = _obstacle(session)
    if not chosen and not obstacle:
        obstacle = "no case that it takes was judged"
    if obstacle:
        warn(f"--sanitize checked nothing: {obstacle}")
        yield from (result._replace(notes=(*result.notes, f"not sanitized: {obstacle}")) for result in chosen)
        return
    outcomes = _outcomes(session, specs, [result.id for result in chosen])
    if all(outcome.unchecked and not outcome.findings for each in outcomes.values() for outcome in each.values()):
        warn(f"--sanitize checked nothing: {outcomes[chosen[0].id]['memcheck'].unchecked}")
    yield from (_amended(result, outcomes[result.id]) for result in chosen)


def _program() -> str | None:
    return shutil.which(PROGRAM) or shutil.which(Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin", PROGRAM))


def _obstacle(session: Session) -> str:
    if session.executor.interrupted:
        return "the run was interrupted"
    if not session.device.startswith("cuda"):
        return f"{PROGRAM} needs a CUDA device, and this run is on {session.device}"
    return "" if _program() else f"{PROGRAM} is neither on the PATH nor in $CUDA_HOME/bin"


def _choosing(stream: Iterable[Result], chosen: list[Result], every: bool) -> Iterator[Result]:
    """Moves up to six results of each kernel to `chosen`, whatever order they come in, and passes on the rest.

    They are the smallest and the largest among the written shapes, the shapes that variants made, and the gradients.
    """
    held: defaultdict[Hashable, list[Result]] = defaultdict(list)
    for result in stream:
        variant = named(result.variant)[0]
        judged = result.status in ("pass", "fail") and result.kind != "timeout" and result.code != "no_data"
        # Only a check lays the rows of `far` apart, so the sanitizer would not see them so.
        if not judged or variant.layout == FAR or not (every or _is_plain(variant)):
            yield result
            continue
        role = result.id if every else "grad" if variant.grad else bool(variant.shape)
        rivals = held[result.source, result.op, result.kernel, role]
        rivals.append(result)
        if len(rivals) > 2:
            smallest = min(rivals, key=lambda each: (_size(each) <= len(each.shapes), _size(each), each.id))
            others = [each for each in rivals if each is not smallest]
            largest = max(others, key=lambda each: (_size(each) if _size(each) <= LARGE else -_size(each), each.id))
            rivals[:] = smallest, largest
            yield from (each for each in others if each is not largest)
    chosen += sorted((result for rivals in held.values() for result in rivals), key=lambda result: result.id)


def _is_plain(variant: Variant) -> bool:
    return not (variant.values or variant.layout or variant.prop or variant.shape in ("many", "huge"))


def _size(result: Result) -> int:
    return sum(map(math.prod, result.shapes.values()))


def _outcomes(session: Session, specs: Sequence[Spec], ids: list[str]) -> dict[str, dict[str, _Outcome]]:
    """By case and tool. Each sanitizer gets one worker, so that its log is in order."""
    markers = {each: (f"{MARKER}{number}_before", f"{MARKER}{number}_after") for number, each in enumerate(ids)}
    groups = [
        CaseGroup(group.workload, (case._replace(xfail=None),), job_input={case.id: markers[case.id]})
        for group in matrix.groups(specs, replace(session.selection, ids=tuple(ids)), session.device)
        for case in group.cases
    ]
    count = max(1, min((session.executor.jobs or cores()) // (2 * len(TOOLS)), len(groups) // 6))
    slowest = session.settings.timeout or max(group.workload.op.timeout for group in groups)
    settings = replace(session.settings, job=JOB, timeout=SLOWDOWN * slowest)
    outcomes: dict[str, dict[str, _Outcome]] = {each: {} for each in ids}
    pools: list[Pool] = []

    def work(tool: str, share: list[CaseGroup]) -> None:
        with tempfile.TemporaryDirectory(prefix="opspec-") as folder:
            file = Path(folder, "log")
            file.touch()
            launcher = [str(_program()), "--tool", tool, *TOOLS[tool], *OPTIONS, "--log-file", str(file)]
            calls, trouble = {}, f"{tool} reported nothing of a planted fault"
            try:
                with closing(ForkServer(JOB, launcher, ENVIRONMENT)) as server:
                    pools.append(pool := Pool(settings, 1, session.executor.preload, server))
                    with closing(pool):
                        calls = {result.id: result for result in pool.run(share)}
            except (RunError, OSError) as error:
                trouble = " ".join(str(error).split())[:300]
            with file.open(encoding="utf-8", errors="replace") as lines:
                log = Log(lines)
        for each in (group.cases[0].id for group in share):
            before, after = markers[each]
            unchecked = "" if before in log.after and after in log.after else trouble
            if each in calls and calls[each].status != "pass":
                unchecked = calls[each].message.partition("\n")[0]
            findings = [*log.after.get(before, {}).values()]
            outcomes[each][tool] = _Outcome(findings, unchecked and (log.complaint or unchecked))

    with ThreadPoolExecutor(count * len(TOOLS)) as threads:
        size = -(-len(groups) // count)
        shares = [groups[start : start + size] for start in range(0, len(groups), size)]
        futures = [threads.submit(work, tool, share) for tool in TOOLS for share in shares]
        while wait(futures, TICK).not_done:
            for pool in pools if session.executor.interrupted else ():
                pool.interrupt()
    for future in futures:
        future.result()
    return outcomes


def _amended(result: Result, outcomes: dict[str, _Outcome]) -> Result:
    findings = [finding for tool in TOOLS for finding in outcomes[tool].findings]
    if fault := next((finding for finding in findings if finding.kind), None):
        earlier = f"\nWithout the sanitizer: {result.message}" if result.status == "fail" else ""
        message = f"{PROGRAM} found {fault.summary}\n{fault.report}{earlier}"
        return result._replace(status="fail", kind=fault.kind, message=message, cause=fault.summary, code="sanitizer")
    notes = [f"{PROGRAM} warns of {finding.summary}" for finding in findings[:1]]
    if clean := [tool for tool in TOOLS if not (outcomes[tool].unchecked or outcomes[tool].findings)]:
        notes.append(f"sanitized: {' and '.join(clean)} found nothing (torch's own kernels are left out)")
    notes += (f"not sanitized by {tool}: {outcomes[tool].unchecked}" for tool in TOOLS if outcomes[tool].unchecked)
    return result._replace(notes=(*result.notes, *notes))
