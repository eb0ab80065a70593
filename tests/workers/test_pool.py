"""The pool's side of its agreement with a job, seen through jobs that report where and when they ran."""

import dataclasses
import os
from collections import Counter, defaultdict
from contextlib import closing
from itertools import combinations

import pytest

from opspec.job import Settings
from opspec.plan.matrix import groups
from opspec.plan.selection import Selection
from opspec.spec.load import load
from opspec.workers.outcomes import Recorder
from opspec.workers.pool import Pool

JOBS = """
    import dataclasses, os, time
    from opspec.verdict import Verdict

    def where(group, settings, ctx):
        for case in group.cases:
            start = time.monotonic()
            time.sleep(settings.options.get("sleep", 0))
            yield Verdict("pass", extra={"pid": os.getpid(), "start": start, "end": time.monotonic()})

    def fails(group, settings, ctx):
        for case in group.cases:
            yield Verdict("fail", "mismatch", "x" * 200_000) if case.kernel == "a" else Verdict("pass")

    def raises(group, settings, ctx):
        for case in group.cases:
            ctx.enter("kernel")
            if case.kernel == "a":
                raise RuntimeError("opspec's own bug")
            yield Verdict("pass")

    def silent(group, settings, ctx):
        yield from ()

    def retires(group, settings, ctx):
        for verdict in where(group, settings, ctx):
            ctx.retire()
            yield verdict

    def crashes(group, settings, ctx):
        ctx.enter("kernel")
        yield os.abort()

    def hangs(group, settings, ctx):
        ctx.enter("kernel")
        yield time.sleep(600)

    def asks(group, settings, ctx):
        for case in group.cases:
            ctx.enter("kernel")
            other = dataclasses.replace(settings, job=settings.options["inner"])
            inner = ctx.run_in_fresh_process(group._replace(cases=(case,)), other)
            yield Verdict("pass", extra={"pid": os.getpid(), "inner": inner})
"""


@pytest.fixture(scope="module")
def pool(shared_project):
    shared_project.write("pool_jobs.py", JOBS)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(shared_project.path)
        with closing(Pool(Settings(device="cpu", job="pool_jobs:where"), jobs=2)) as pool:
            yield pool


@pytest.fixture
def run(pool, project):
    def run(job, sizes=(1, 2, 3), kernels="{a: -x, b: -x}", limits=(), timeout=None, **options):
        shapes = [[size] for size in sizes]
        path = project.write("a.yaml", f"op: a\ngolden: -x\nkernels: {kernels}\nshapes: {shapes}\nvariants: []")
        settings = dataclasses.replace(pool.settings, job=f"pool_jobs:{job}", options=options, timeout=timeout)
        planned = list(groups(load([path]), Selection(), "cpu"))
        results = list(pool.run(planned, Recorder(**dict(limits)), settings))
        assert sorted(result.id for result in results) == sorted(case.id for group in planned for case in group.cases)
        return results

    project.write("k.py", "def f(x, out): ...")
    return run


def test_many_cases_use_both_workers_which_stay(run):
    first, second = ({result.extra["pid"] for result in run("where", range(1, 3000))} for _ in range(2))
    assert first == second
    assert len(first) == 2
    assert os.getpid() not in first


def test_one_group_is_shared_out(run):
    assert len({result.extra["pid"] for result in run("where", [1])}) == 2


def test_an_exception_in_the_job_is_an_error_for_its_case(run):
    results = run("raises")
    assert {(result.kernel, result.status) for result in results} == {("a", "error"), ("b", "pass")}
    assert all("opspec's own bug" in result.message for result in results if result.kernel == "a")


@pytest.mark.parametrize("job", ["silent", "no_such_job"])
def test_no_verdict_is_no_pass(run, job):
    assert {result.status for result in run(job)} == {"error"}


def test_a_worker_that_cannot_read_its_batch_is_not_replaced_for_ever(run):
    class Unreadable:
        def __reduce__(self):
            return int, ("not a number",)

    results = run("where", [1], poison=Unreadable())
    assert {(result.status, result.kind) for result in results} == {("error", "load")}
    assert "not a number" in results[0].printed


def test_a_retired_worker_runs_nothing_more(run):
    assert len({result.extra["pid"] for result in run("retires")}) == 6


def test_a_fresh_process_is_a_new_worker(run):
    results = run("asks", inner="pool_jobs:where")
    fresh = {result.extra["inner"].extra["pid"] for result in results}
    assert len(fresh) == 6
    assert not fresh & {result.extra["pid"] for result in results}


@pytest.mark.parametrize(("job", "kind"), [("crashes", "crash"), ("hangs", "timeout")])
def test_a_death_in_a_fresh_process_comes_back_as_its_verdict(run, job, kind):
    results = run("asks", [1], timeout=0.5, inner=f"pool_jobs:{job}")
    assert [(result.status, result.extra["inner"].kind) for result in results] == [("pass", kind)] * 2


def test_verdicts_larger_than_the_pipe(run):
    assert {len(result.message) for result in run("fails") if result.kernel == "a"} == {200_000}


def test_max_failures_stops_only_that_kernel(run):
    counts = Counter(
        (result.kernel, result.status) for result in run("fails", range(1, 101), limits={"max_failures": 4})
    )
    assert counts["b", "pass"] == 100
    assert counts["a", "fail"] in (4, 5)  # the other worker may have had one in flight
    assert counts["a", "skip"] == 100 - counts["a", "fail"]


def test_exit_first_stops_all(run):
    results = run("fails", range(1, 101), limits={"exit_first": True})
    assert Counter((result.status, result.code) for result in results) == {("fail", None): 1, ("skip", "not_run"): 199}


def test_each_compilation_keeps_to_its_own_worker(run):
    kernel = '{k: {triton: "k.py:f", grid: 1, args: "x, out", config: {BLOCK: [1, 2]}}}'
    workers = defaultdict(list)
    for result in sorted(run("where", range(1, 9), kernel, sleep=0.1), key=lambda result: result.shapes["x"]):
        workers[result.config["BLOCK"]].append(result.extra["pid"])
    # Only a worker that has run out of its own helps another.
    assert len(set(workers[1][:3])) == len(set(workers[2][:3])) == 1
    assert workers[1][0] != workers[2][0]


def overlap(results):
    spans = [result.extra for result in results]
    return any(a["start"] < b["end"] and b["start"] < a["end"] for a, b in combinations(spans, 2))


def test_large_groups_take_turns(run, pool):
    large = pool.environment["memory"] // 50 * 3 // 4
    assert not overlap(run("where", [large, large + 1, large + 2], "{a: -x}", sleep=0.2))
    assert overlap(run("where", [1, 2, 3, 4], "{a: -x}", sleep=0.3))
