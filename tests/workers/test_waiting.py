"""A run waits for nothing that it need not, and never takes a compiler for a hang."""

import pytest

from opspec.session.budget import most_telling_first

KERNELS = """
    import os, time, torch
    with open("imports.txt", "a") as log:
        print(os.getpid(), file=log)

    def neg(x):
        return -x

    def hangs(x):
        if len(x) > 2:
            time.sleep(1000)
        return -x

    def compiled(x):
        return torch.compile(neg, backend="aot_eager")(x)

    def imports_late(x):
        import drowsy
        return -x

    def imports_and_hangs(x):
        import drowsy_too
        time.sleep(1000)

    def slow(x):
        time.sleep(0.1)
        return -x

    def wrong_at_nine(x):
        return slow(x) + (len(x) == 9)
"""


def spec(op, kernel, shapes="[[2]]", dtypes="[int32]", more="variants: []"):
    return f"---\n{{op: {op}, golden: -x, kernel: {kernel}, shapes: {shapes}, dtypes: {dtypes}, {more}}}\n"


@pytest.fixture
def write(project, own_cache):
    project.write("k.py", KERNELS)
    return lambda *specs: project.write("s.yaml", "".join(specs))


def test_compiling_and_importing_in_a_call_are_no_hang(project, write):
    for name in ("drowsy", "drowsy_too"):
        project.write(f"{name}.py", "import time; time.sleep(1.5)")
    more = "variants: [], timeout: 1"
    write(
        spec("compiled", "k.py:compiled", more=more),
        spec("late", "k.py:imports_late", more=more),
        spec("stuck", "k.py:imports_and_hangs", more=more),
    )
    run = project.run(".", "-j", 1)
    assert {case["op"]: case["kind"] for case in run.cases} == {"compiled": None, "late": None, "stuck": "timeout"}


def test_only_the_first_hang_is_waited_for_in_full(project, write):
    write(spec("neg", "k.py:hangs", "[[2], [3], [4]]", more="variants: [], timeout: 4"))
    fine, first, second = project.run(".", "-j", 1).cases
    assert fine["status"] == "pass"
    assert first["message"].endswith("time limit of 4 s")
    assert "time limit of 3 s, shortened" in second["message"] and "slowest passing case, not 4 s" in second["message"]


def test_a_module_is_imported_once_for_each_worker(project, write):
    write(*(spec(f"op{n}", "k.py:neg", "[[2], [3], [4]]", "[float32, float16]") for n in range(30)))
    assert project.run(".", "-j", 2).code == 0
    assert len((project.path / "imports.txt").read_text().split()) <= 2


def test_a_budget_is_spread_and_starts_with_old_failures(project, write):
    shapes = str([[n] for n in range(1, 400)])
    slow = (spec(op, f"k.py:{op}", shapes, "[int32, int64]") for op in ("slow", "wrong_at_nine"))
    write(spec("stuck", "k.py:hangs", "[[3]]"), *slow)
    (failure,) = project.run(".", "-k", "wrong_at_nine/python/int64/9/").where(status="fail")
    run = project.run(".", "--budget", 12, "-j", 2, "-q")
    assert [case["id"] for case in run.where(status="fail", dtype="int64")] == [failure["id"]]
    assert len({(case["op"], case["dtype"]) for case in run.where(status="pass")}) == 4
    assert len(run.cases) == 4 * 399 + 1
    assert {case["message"] for case in run.where(op="slow", status="skip")} == {"not run: --budget ran out"}
    assert "may hang" in run.where(op="stuck")[0]["message"]
    assert "before any case of stuck/python was judged" in run.out
    assert "during a long call of stuck/python, which may hang" in run.out


def test_a_kernel_that_a_budget_leaves_out_fails_the_run(project, write):
    write(spec("a", "k.py:neg"))
    run = project.run(".", "--budget", 0.001)
    assert run.code != 0 and run.statuses() == {"skip"}


def test_a_budget_that_suffices_changes_nothing(project, write):
    write(spec("a", "k.py:neg", "[[2], [3]]", more="variants: [all]"))
    run = project.run(".", "--budget", 1e30, "-j", 1)
    assert (run.code, run.statuses()) == (0, {"pass"})


def test_an_old_failure_follows_the_case_that_must_be_its_kernels_first_call(loader):
    groups = loader.groups("dtypes: [float32, float16]\nvariants: [nan]")
    first, second, *rest = most_telling_first(groups, {groups[-1].cases[0].id})
    assert (first, second, len(rest)) == (groups[0], groups[-1], len(groups) - 2)
    assert "float16" in {each.dtype for each in first.neighbours}


def test_a_case_that_hangs_as_the_fuzzers_time_ends_is_waited_for(project, write):
    rule = "variants: [], where: x.numel() == 3 or variant == 'base'"
    write(spec("stuck", "k.py:hangs", "[[4]]", more=rule), spec("fine", "k.py:neg", "[[50]]"))
    run = project.run(".", "--budget", 0.001, "--timeout", 1, "-j", 2, command="fuzz")
    assert (run.code, run.kinds(op="stuck")) == (1, {"timeout"})
