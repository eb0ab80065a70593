"""Whatever a kernel does to its process costs one case."""

import pytest

DEATHS = {
    "segfault": "SIGSEGV",
    "aborts": "SIGABRT",
    "exits": "exit",
    "exits_hard": "exit status 0",
    "killed": "SIGKILL",
}
HARMLESS = ("right", "forks", "reads_stdin", "leaves_children")


@pytest.fixture(scope="module")
def run(shared_project, write_spec):
    project = shared_project
    write_spec(project, "dies", *DEATHS, *HARMLESS, "chatty", "floods_and_fails")
    write_spec(project, "slow", "hangs_on_three", "floods", "right", more="timeout: 1")
    write_spec(project, "stuck", "hangs", shapes=str([[n] for n in range(1, 10)]), more="timeout: 0.2")
    write_spec(project, "golden", "right", golden="k.py:segfault")
    project.write("boom.py", "import os; os.abort()")
    project.write("load.yaml", "{op: load, golden: torch.neg, kernel: boom.py:f, shapes: [[2]], variants: []}")
    project.write("drowsy.py", "import time; time.sleep(1.5); f = lambda x: -x")
    project.write(
        "drowsy.yaml", "{op: drowsy, golden: -x, kernel: drowsy.py:f, shapes: [[2]], variants: [], timeout: 1}"
    )
    marks = """
        xfail:
          - {when: "kernel == 'segfault'", reason: known crash, kind: crash}
          - {when: "kernel == 'wrong'", reason: other fault, kind: crash}
        skip: [{when: "kernel == 'aborts'", reason: not today}]
    """
    write_spec(project, "marked", "segfault", "wrong", "aborts", more=marks)
    write_spec(project, "excused", "wrong", golden="k.py:segfault", more="xfail: [{when: true, reason: known}]")
    write_spec(project, "vast", "right", shapes="[[2], [10**14], [4]]")
    # No test should really exhaust the machine: this case only claims to be large, and its kernel does the killing.
    write_spec(project, "starved", "killed", "aborts", more="outputs: {out: {shape: [10**14]}}")
    (project.path / "tmp").mkdir()
    return project.run(".", "-j", 2, env={"TMPDIR": str(project.path / "tmp")})


def by_size(run, op, kernel):
    return {case["shapes"]["x"][0]: case for case in run.where(op=op, kernel=kernel)}


def statuses(run, op, kernel):
    return [case["status"] for _, case in sorted(by_size(run, op, kernel).items())]


def test_each_case_is_there_once(run, shared_project):
    assert sorted(case["id"] for case in run.cases) == sorted(shared_project.opspec("list", ".", "--cases").out.split())
    assert run.code == 1
    assert "Traceback" not in run.err


@pytest.mark.parametrize("kernel", DEATHS)
def test_a_death_fails_only_its_case(run, kernel):
    assert statuses(run, "dies", kernel) == ["pass", "fail", "pass"]
    case = by_size(run, "dies", kernel)[3]
    assert case["kind"] == "crash"
    assert DEATHS[kernel] in case["message"]


@pytest.mark.parametrize("kernel", HARMLESS)
def test_neighbours_pass(run, kernel):
    assert statuses(run, "dies", kernel) == ["pass"] * 3


def test_a_crash_shows_last_words_and_the_line(run):
    printed = by_size(run, "dies", "segfault")[3]["printed"]
    assert "from Python\nfrom C" in printed
    assert "in last_words" in printed


def test_output_goes_with_its_failure_only(run):
    cases = by_size(run, "dies", "chatty")
    assert "size 3\nnot UTF-8" in cases[3]["printed"]
    assert "size 2" not in cases[3]["printed"]
    assert not cases[2].get("printed")
    assert "size 4" not in run.out + run.err


def test_a_flood_keeps_its_start_and_end(run):
    printed = by_size(run, "dies", "floods_and_fails")[3]["printed"]
    assert printed.startswith("first words")
    assert printed.endswith("last words\n")
    assert len(printed) < 10_000
    endless = by_size(run, "slow", "floods")[3]
    assert endless["kind"] == "timeout"
    assert len(endless["printed"]) < 10_000


def test_a_hang_is_a_timeout_that_says_where(run):
    assert statuses(run, "slow", "hangs_on_three") == ["pass", "fail", "pass"]
    assert statuses(run, "slow", "right") == ["pass"] * 3
    case = by_size(run, "slow", "hangs_on_three")[3]
    assert (case["kind"], case["code"]) == ("timeout", "time_limit")
    assert "in hangs" in case["printed"]


def test_three_timeouts_skip_the_rest(run):
    assert sorted(statuses(run, "stuck", "hangs")) == ["fail"] * 3 + ["skip"] * 6
    assert all("three timeouts" in case["message"] for case in run.where(op="stuck", status="skip"))


def test_a_slow_import_is_no_timeout(run):
    assert run.statuses(op="drowsy") == {"pass"}


def test_a_crash_outside_the_kernel_blames_nobody(run):
    assert statuses(run, "golden", "right") == ["pass", "error", "pass"]
    assert run.kinds(op="golden") == {"golden"}
    assert (run.statuses(op="load"), run.kinds(op="load")) == ({"error"}, {"load"})


def test_what_cannot_fit_is_an_error_for_its_case(run):
    assert statuses(run, "vast", "right") == ["pass", "pass", "error"]
    assert run.kinds(op="vast") == run.kinds(op="starved", kernel="killed") == {"memory"}
    assert run.kinds(op="starved", kernel="aborts") == {"crash"}


def test_xfail_and_skip(run):
    assert statuses(run, "marked", "segfault") == ["xpass", "xfail", "xpass"]
    assert statuses(run, "marked", "wrong") == ["fail"] * 3
    assert {case["message"] for case in run.where(op="marked", kernel="aborts", status="skip")} == {"not today"}
    assert statuses(run, "excused", "wrong") == ["xfail", "error", "xfail"]


def test_nothing_is_left(run, shared_project, watcher):
    assert not watcher.alive(watcher.pids(shared_project.path / "children"))
    assert not list(shared_project.path.glob("core*"))
    assert not list((shared_project.path / "tmp").glob("opspec*"))


def test_what_one_spec_sets_for_all_of_torch_does_not_reach_the_next(project):
    settings = [
        ("set_default_dtype(torch.bfloat16)", "torch.ones(1).dtype == torch.bfloat16"),
        ("set_default_device('cpu')", "torch.overrides.has_torch_function([x])"),
        ("set_float32_matmul_precision('high')", "torch.backends.cuda.matmul.allow_tf32"),
        ("set_flush_denormal(True)", "not (torch.tensor(2.0**-126) / 2).item()"),
        ("use_deterministic_algorithms(True)", "torch.are_deterministic_algorithms_enabled()"),
    ]
    specs = []
    for n, (setting, is_set) in enumerate(settings):
        project.write(f"sets{n}.py", f"import torch\ntorch.{setting}\nf = lambda x: -x if {is_set} else x")
        project.write(f"plain{n}.py", f"import torch\nf = lambda x: x if {is_set} else -x")
        for name in (f"sets{n}", f"plain{n}"):
            specs.append(f"{{op: {name}, golden: -x, kernel: {name}.py:f, shapes: [[2], [3]], variants: []}}")
    project.write("all.yaml", "\n---\n".join(specs))
    run = project.run("all.yaml", "-j", 1)
    assert [case["status"] for case in run.cases] == ["pass"] * 20, run.out
