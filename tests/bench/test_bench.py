"""What is timed and what is not. No test here depends on how fast anything runs."""

import json
import re
from pathlib import Path

import pytest

KERNELS = """
    import collections, os, torch
    from opspec.backends import timing

    calls = collections.Counter()

    def chunked(x, y, CHUNK):
        assert timing.wanted, "an autotuner would not get its full time"
        with open("pids.txt", "a") as file:
            print(os.getpid(), file=file)
        out = torch.cat([a + b for a, b in zip(x.split(CHUNK), y.split(CHUNK))])
        return out if CHUNK != 3 else out.nan_to_num()

    def tires(x, y):
        calls["tires"] += 1
        return x + y + (calls["tires"] > 6)

    def dies(x, y):
        calls["dies"] += 1
        return os.abort() if calls["dies"] > 6 else x + y

    def grow(x):
        assert x.max() < 2, "it was given its own output"
        return x.add_(10)

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            print("forward", file=open("passes.txt", "a"))
            return x + x

        @staticmethod
        def backward(context, upstream):
            print("backward", file=open("passes.txt", "a"))
            return upstream + upstream
"""
TRITON = """
    import triton, triton.language as tl

    @triton.jit
    def negate(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
        at = tl.arange(0, BLOCK)
        tl.store(out_ptr + at, -tl.load(x_ptr + at, mask=at < n), mask=at < n)

    def wrapped(x):
        out = x.new_empty(x.shape)
        negate[(1,)](x, out, x.numel(), 64)
        return out
"""
SPECS = """
    op: add
    golden: torch.add
    inputs: [x, y]
    shapes: [[40], [64]]
    variants: [nan]
    kernel: {python: k.py:chunked, config: {CHUNK: [3, 8, 16]}}
    ---
    op: late
    golden: torch.add
    inputs: [x, y]
    shapes: [[5]]
    variants: []
    kernels: {tires: k.py:tires, dies: k.py:dies}
    ---
    op: grow
    golden: x + 10
    kernel: k.py:grow
    inputs: {x: {values: {uniform: [0, 1]}}}
    outputs: [x]
    shapes: [[10]]
    dtypes: [float16]
    variants: []
    ---
    op: neg
    golden: torch.neg
    shapes: [[9]]
    variants: []
    kernels:
      triton: {triton: t.py:negate, grid: 1, args: "x, out, x.numel()", config: {BLOCK: [16, 32]}}
      wrapped: t.py:wrapped
      "plain\\e[31m": -x
      known: {python: x, xfail: [{when: "True", reason: no sign}]}
    ---
    op: sorted
    kernel: x.sort().values
    outputs: {out: {check: "out.diff() >= 0"}}
    shapes: [[9]]
    variants: []
    ---
    op: refuse
    golden: x.view(2)
    kernel: x.view(2)
    raises: RuntimeError
    shapes: [[9]]
    variants: []
"""


@pytest.fixture(scope="module")
def run(shared_project):
    shared_project.write("k.py", KERNELS)
    shared_project.write("t.py", TRITON)
    shared_project.write("spec.yaml", SPECS)
    return shared_project.run("spec.yaml", "-j", 2, "--profile", "traces", command="bench", env={"COLUMNS": "80"})


def test_a_config_that_fails_any_case_gets_no_time(run, times):
    assert run.code == 1
    assert {case["config"]["CHUNK"] for case in run.where(op="add", status="fail")} == {3}
    assert {id.split("/", 3)[3] for id in times(run, op="add")} == {
        f"{size}/CHUNK={chunk}/base" for size in (40, 64) for chunk in (8, 16)
    }
    for case in run.where(op="add", variant="base", config={"CHUNK": 3}):
        assert (case["status"], case["notes"]) == ("pass", ["not timed: the kernel fails other cases"])


def test_known_failures_and_rejections_get_no_time(run, times):
    assert run.statuses(kernel="known") == {"xfail"} and not times(run, kernel="known")
    assert run.statuses(op="refuse") == {"pass"} and not times(run, op="refuse")


@pytest.mark.parametrize("kernel, kind", [("tires", "unstable"), ("dies", "crash")])
def test_a_kernel_that_goes_wrong_while_it_is_timed_fails(run, times, kernel, kind):
    assert run.kinds(kernel=kernel) == {kind} and not times(run, kernel=kernel)
    assert f"opspec bench spec.yaml --case late/{kernel}/float32/5/base" in run.out


def test_an_in_place_kernel_always_gets_its_first_input(run, times):
    (timing,) = times(run, op="grow").values()
    assert timing["bytes"] == 2 * 10 * 2  # read and written


def test_figures(run, times):
    for id, timing in times(run, op="add").items():
        assert 0 < timing["p20_seconds"] <= timing["median_seconds"] <= timing["p80_seconds"]
        assert timing["samples"] >= 7 and timing["clock"] == "host" and not timing["stand_in"]
        assert timing["bytes"] == 3 * 4 * int(id.split("/")[3])
    assert run.report["run"]["bench"] == {"version": 1}


@pytest.mark.parametrize("size", [40, 64])
def test_the_fastest_is_marked_and_all_share_the_golden_time(run, times, size):
    ranked = sorted(
        times(run, op="add", shapes={"x": [size], "y": [size]}).items(), key=lambda t: t[1]["median_seconds"]
    )
    (best_id, best), (_, other) = ranked
    assert best["best"] and not other["best"]
    assert best["golden_seconds"] == other["golden_seconds"] > 0
    block = run.out.split(f"\nadd/float32/{size}/base\n")[1].splitlines()
    assert block[0].startswith("* ") and best_id.split("/")[4] in block[0].split()
    assert block[1].startswith("  ") and block[2].startswith("  (golden)")
    rate, ratio = (float(word.rstrip("x")) for word in block[0].split()[-2:])
    assert rate == pytest.approx(best["bytes"] / best["median_seconds"] / 1e9, abs=0.006, rel=0.01)
    assert ratio == pytest.approx(best["golden_seconds"] / best["median_seconds"], abs=0.006, rel=0.01)


def test_no_golden_no_ratio(run, times):
    (timing,) = times(run, op="sorted").values()
    assert timing["golden_seconds"] is None and not timing["best"]


def test_an_interpreters_time_is_called_so_even_behind_a_wrapper(run, times):
    found = {id.split("/")[1]: timing for id, timing in times(run, op="neg").items()}
    assert found.pop("triton")["stand_in"] == found.pop("wrapped")["stand_in"] == "Triton's interpreter"
    assert [timing["stand_in"] for timing in found.values()] == [None]
    assert not any(timing["best"] for timing in times(run, op="neg").values())
    assert re.search(r"^  wrapped \? .*s +- +- +-$", run.out, re.M)
    assert "? This is the time of Triton's interpreter. It means nothing for the kernel." in run.out


def test_the_table_fits_80_columns_and_is_plain_in_a_pipe(run):
    table = run.out[run.out.index("median") :]
    assert max(map(len, table.splitlines())) <= 80
    assert "\x1b" not in run.out and r"plain\x1b[31m" in table


def test_checking_timing_and_profiling_each_have_their_own_workers(run, shared_project):
    pids = (shared_project.path / "pids.txt").read_text().split()
    *_, timer, profiler = dict.fromkeys(pids)
    after = pids[pids.index(timer) :]
    assert after == [timer] * after.count(timer) + [profiler] * after.count(profiler)
    assert after.count(timer) >= 4 * 7


def test_each_timed_case_has_a_trace(run, times, shared_project):
    traces = {id: Path(timing["trace"]) for id, timing in times(run).items()}
    assert {shared_project.path / path for path in traces.values()} == set((shared_project.path / "traces").iterdir())
    for id in times(run, op="add"):
        names = [
            event.get("name") for event in json.loads((shared_project.path / traces[id]).read_text())["traceEvents"]
        ]
        assert names.count(id) == 5 and "aten::cat" in names


def test_report_reads_the_file_and_keeps_the_times(run, shared_project):
    shared_project.write("bench.json", json.dumps(run.report))
    shared_project.opspec("report", "bench.json", "--json", "again.json")
    again = json.loads((shared_project.path / "again.json").read_text())
    assert again["cases"] == run.cases and again["run"]["bench"] == {"version": 1}


def test_named_variants_are_timed_and_grad_includes_the_backward_pass(project, times):
    project.write("k.py", KERNELS)
    project.write(
        "spec.yaml", "{op: double, golden: x * 2, kernel: k.py:Double, shapes: [[4, 6]], variants: [layouts]}"
    )
    run = project.run("--variant", "grad,expanded", ".", "-j", 1, command="bench")
    assert run.code == 0, run.out
    (grad,), (expanded,) = (times(run, variant=name).values() for name in ("grad", "expanded"))
    assert grad["bytes"] == 4 * 24 * 4 and grad["golden_seconds"]  # x, out and the gradient of each
    assert 24 * 4 < expanded["bytes"] < 2 * 24 * 4
    assert (project.path / "passes.txt").read_text().count("backward") > 4 + grad["samples"]


def test_timing_nothing_is_no_success(project):
    project.write("spec.yaml", "{op: neg, golden: torch.neg, kernel: -x, shapes: [[4]], variants: [nan]}")
    run = project.run(".", "-k", "nan", command="bench")
    assert run.statuses() == {"pass"} and run.code == 5
    assert "Nothing was timed. Cases other than `base` need --variant or --case." in run.out


@pytest.mark.parametrize(
    "words, message",
    [
        (["--threshold", "5"], "--threshold needs --baseline"),
        (["--baseline", "a.json", "--threshold", "nan"], "is not a percentage"),
        (["--baseline", "a.json", "--threshold", "-1"], "is not a percentage"),
        (["--baseline", "a.json", "--threshold", "much"], "is not a percentage"),
        (["--scheduler", "tcp://127.0.0.1:1"], "timing needs a device to itself"),
        (["--profile", "spec.yaml"], "is a file"),
        (["--profile", "spec.yaml/traces"], "--profile: cannot write to"),
    ],
)
def test_bad_usage(project, words, message):
    project.write("spec.yaml", "{op: neg, golden: torch.neg, kernel: -x}")
    run = project.opspec("bench", ".", *words)
    assert run.code == 2 and message in run.err and "Traceback" not in run.err
