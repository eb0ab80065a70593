"""Another program may fill the device at any moment. That is no verdict on the kernel, for it or against it."""

from pathlib import Path

import pytest

CODE = Path(__file__).with_name("out_of_memory_kernels.py").read_text()
WRAPPINGS = ("inside", "reworded", "retrying", "compiling")
CALLS = (*range(2, 9), 10**6)  # that the golden gets before memory runs out


@pytest.fixture(scope="module")
def run(shared_project):
    def spec(op, more, shape=(4,), variants=()):
        shared_project.write(f"{op}.yaml", f"{{op: {op}, shapes: [{[*shape]}], variants: {[*variants]}, {more}}}")

    shared_project.write("k.py", CODE + "".join(f"sum{n} = lasting({n}, lambda x: x.sum(1))\n" for n in CALLS))
    for calls in CALLS:
        spec(f"sum{calls}", f"golden: 'k.py:sum{calls}', kernel: 'k.py:in_order'", shape=(8, 4000))
    for name in ("starve", "refuse", *(f"{verb}_{how}" for verb in ("starves", "refuses") for how in WRAPPINGS)):
        spec(name, f"raises: RuntimeError, golden: x, kernel: 'k.py:{name}'")
    for name in ("right_fallback", "broken_fallback", "starves_compiling", "starves_tracing", "holding"):
        spec(f"plain_{name}", f"golden: -x, kernel: 'k.py:{name}'")
    spec("rewords_in_probes", "golden: 'k.py:rewords_in_probes', kernel: 'k.py:in_order'", shape=(8, 4000))
    spec("scripted", "golden: 'k.py:scripted', kernel: 'k.py:commented'")
    spec("growing", "golden: 'k.py:only_narrow', kernel: 'k.py:growing_fallback'", shape=(100,))
    spec("rewords_wide", "golden: 'k.py:rewords_wide', kernel: -x")
    for name in ("starves_on_nan", "refuses_nan", "rewords_on_nan"):
        spec(name, f"golden: 'k.py:{name}', kernel: -x", variants=["nan"])
    for name in ("starves_narrow", "refuses_narrow"):
        spec(name, f"golden: 'k.py:{name}', kernel: -x, outputs: {{out: {{dtype: float32}}}}")
    shared_project.write(
        "pair.yaml", "{op: pair, golden: -x, kernel: k.py:only_short, shapes: [[4], [5]], variants: []}"
    )
    for name, size in (("vast_check", 2**60), ("bad_check", -1)):
        spec(name, f"golden: x, kernel: x, outputs: {{out: {{check: 'out.new_zeros({size}) == 0'}}}}")
    spec("again", "golden: 'k.py:again', kernel: x / 3")
    for name, size in (("small", 100), ("large", 2**22)):
        spec(name, f"golden: 'k.py:{name}', kernel: x * (1 / 3), dtypes: float64", shape=(size,))
    return shared_project.run()


def test_the_error_quotes_the_line_that_said_so(run):
    assert "allocate" in run.where(op="starves_inside")[0]["message"]


def test_a_bound_that_could_not_be_worked_out_blames_nobody(run):
    assert {kind for calls in CALLS for kind in run.kinds(op=f"sum{calls}")} == {"memory"}
    assert run.statuses(op=f"sum{CALLS[-1]}") == {"pass"}


def test_probes_that_do_not_fit_leave_no_verdict(run):
    assert run.kinds(op="large") == run.kinds(op="small") == {"memory"}


def test_a_giant_case_is_taken_to_round_and_says_so(project):
    # A real giant would need gigabytes.
    lowered = "import opspec.oracle.reference\nopspec.oracle.reference.GIANT = 99\n"
    project.write("k.py", CODE + lowered + "starved, fed = lasting(1, lambda x: x / 3), lambda x: x / 3\n")
    for name in ("starved", "fed"):
        rest = "kernel: x * (1 / 3), shapes: [[100]], variants: []"
        project.write(f"{name}.yaml", f"{{op: {name}, golden: 'k.py:{name}', {rest}}}")
    run = project.run()
    assert run.statuses() == {"pass"}
    note = "too large to probe: the op is taken to round"
    assert [note in case["notes"] for op in ("starved", "fed") for case in run.where(op=op)] == [True, False]


def test_a_giant_case_is_not_taken_to_overflow(project):
    lowered = "import opspec.oracle.reference\nopspec.oracle.reference.GIANT = 99\n"
    goldens = "fed = torch.mul\nstarved = lambda x, y: starve() if x.dtype == torch.float64 else x * y\n"
    project.write("k.py", CODE + lowered + goldens)
    specs = {
        "right": ("starved", "x * y"),
        "far": ("starved", "x * y + 1"),
        "undecided": ("starved", "x * y + 0 * (x * y)"),  # NaN for inf, as an op of more steps might rightly give
        "probed": ("fed", "x * y + 0 * (x * y)"),
    }
    for op, (golden, kernel) in specs.items():
        rest = "inputs: [x, y], shapes: [[200]], variants: [inf]"
        project.write(f"{op}.yaml", f"{{op: {op}, golden: 'k.py:{golden}', kernel: '{kernel}', {rest}}}")
    run = project.run()
    assert run.statuses(op="right") == {"pass"}
    assert [run.kinds(op=op, variant="inf") for op in list(specs)[1:]] == [{"mismatch"}, {"memory"}, {"mismatch"}]


@pytest.mark.parametrize("how", WRAPPINGS)
def test_it_is_not_the_rejection_that_a_spec_asks_for(run, how):
    assert run.kinds(op="starve") == run.kinds(op=f"starves_{how}") == {"memory"}
    assert run.statuses(op="refuse") == run.statuses(op=f"refuses_{how}") == {"pass"}


def test_a_rejection_in_doubt_shows_both_errors(run):
    (case,) = run.where(op="starves_reworded")
    assert "launch failed" in case["message"] and "allocate" in case["message"]


def test_a_fallback_answers_for_its_own_exception(run):
    (case,) = run.where(op="plain_broken_fallback")
    assert case["kind"] == "exception"
    assert "negg" in case["message"] and "allocate" in case["message"]
    assert run.statuses(op="plain_right_fallback") == {"pass"}


@pytest.mark.parametrize("name", ["stale_fallback", "stale_compiled_fallback", "stale_advising"])
def test_a_mere_sign_of_it_does_not_hide_kept_state(project, name):
    project.write("k.py", CODE)
    project.write("s.yaml", f"{{op: neg, golden: -x, kernel: 'k.py:{name}', shapes: [[4], [7]], variants: []}}")
    assert [case["kind"] for case in project.run("s.yaml", "-j", 1).cases] == ["unstable"] * 2


def test_it_is_seen_behind_torch_compile(run):
    assert run.kinds(op="plain_starves_compiling") == run.kinds(op="plain_starves_tracing") == {"memory"}


def test_a_comment_that_torchscript_quotes_casts_no_doubt(run):
    (case,) = run.where(op="scripted")
    assert case["kind"] == "golden" and "out of memory" in case["message"]


def test_one_that_the_kernel_overcame_casts_no_doubt_on_the_golden(run):
    assert run.statuses(op="growing") == {"pass"}


def test_exceptions_that_cannot_be_compared_are_the_kernels_own(run):
    assert run.kinds(op="plain_holding") == {"exception"}


@pytest.mark.parametrize("op", ["rewords_in_probes", "rewords_wide", "rewords_on_nan"])
def test_a_golden_that_rewords_it_gives_no_answer(run, op):
    (case,) = run.where(op=op, status="error")
    assert case["kind"] == "memory"
    assert "launch failed" in case["message"] and "allocate" in case["message"]


@pytest.mark.parametrize(("fail", "kind"), [("starve", "memory"), ("refuse", "load")])
def test_it_is_not_a_kernel_that_inductor_cannot_compile(project, fail, kind):
    hook = f"import torch._inductor.config\ntorch._inductor.config.post_grad_custom_pre_pass = {fail}\n"
    project.write("k.py", CODE + hook + "f = lambda x: -x\n")
    rest = "kernel: {python: 'k.py:f', compile: inductor}, shapes: [[4]], variants: []"
    project.write("s.yaml", f"{{op: neg, golden: -x, {rest}}}")
    assert project.run().kinds() == {kind}


def test_it_is_not_a_golden_that_rejects_a_variant(run):
    assert run.kinds(op="starves_on_nan", variant="nan") == {"memory"}
    assert run.statuses(op="refuses_nan", variant="nan") == {"skip"}


def test_it_is_not_a_dtype_that_the_golden_lacks(run):
    assert run.kinds(op="starves_narrow") == {"memory"}
    assert run.statuses(op="refuses_narrow") == {"pass"}


def test_it_is_not_a_check_that_fails(run):
    assert run.kinds(op="vast_check") == {"memory"}
    assert run.kinds(op="bad_check") == {"golden"}


def test_a_pass_says_that_the_second_call_was_left_out(run):
    ((case,), (full,)) = run.where(op="again"), run.where(op=f"sum{CALLS[-1]}")
    assert (case["status"], case["notes"]) == ("pass", ["no memory for a second call: kept state was not looked for"])
    assert full["notes"] == []


def test_a_pass_says_that_the_call_of_a_neighbour_was_left_out(run):
    (case,) = run.where(op="pair", status="pass")
    assert case["notes"] == ["no memory for a second call: kept state was not looked for"]


@pytest.mark.parametrize(("short", "kind"), [(True, "memory"), (False, "golden")])
def test_it_does_not_hide_that_an_op_of_the_golden_was_replaced(project, short, kind):
    project.write(
        "k.py",
        "import torch\nlib = torch.library.Library('aten', 'IMPL')\nf = torch.neg\n"
        "lib.impl('neg', lambda x: x.clone(), 'CPU')\n",
    )
    watched = "torch.utils._python_dispatch.is_in_torch_dispatch_mode() and x.dtype == torch.float32"
    project.write("g.py", CODE + f"f = lambda x: starve() if {short} and {watched} else -x\n")
    project.write("s.yaml", "{op: neg, golden: g.py:f, kernel: k.py:f, shapes: [[4]], variants: []}")
    assert project.run().kinds() == {kind}


@pytest.mark.parametrize(("golden", "status"), [("starves_on_nan", "error"), ("refuses_nan", "fail")])
def test_it_does_not_clear_a_spec_in_an_audit(project, golden, status):
    project.write("k.py", CODE)
    project.write("s.yaml", f"{{op: neg, golden: 'k.py:{golden}', shapes: [[64]], variants: []}}")
    (audit,) = project.run(command="audit").report["audits"]
    assert (audit["status"], "memory" in audit["message"]) == (status, status == "error")


def test_values_that_keep_a_size_small_do_not_stop_an_audit(project):
    rest = "inputs: {x: {dtype: int64, values: {uniform: [0, 9]}}}, shapes: [[37]], variants: []"
    project.write("s.yaml", f"{{op: count, golden: 'torch.bincount(x, minlength=10)', {rest}}}")
    (audit,) = project.run(command="audit").report["audits"]
    assert audit["status"] == "pass"


def test_a_pass_says_that_the_call_of_a_neighbour_ended_the_worker(project):
    project.write("k.py", "import os\ndef f(x):\n    return -x if len(x) < 5 else os.kill(os.getpid(), 9)\n")
    project.write("s.yaml", "{op: pair, golden: -x, kernel: k.py:f, shapes: [[4], [5]], variants: []}")
    (case,) = project.run().where(status="pass")
    assert case["notes"] == ["a further call ended the worker: kept state was not looked for"]


STALE = """
import pathlib
scales, started = [], pathlib.Path(__file__).with_name("started")

def stale(x, scale):
    if not scales:
        with started.open("a") as marks:
            marks.write("x")
        if len(started.read_text()) in (2, 3):  # the first two fresh processes
            starve()
    scales.append(scale)
    return x * scales[0]
"""


def test_a_wrong_result_that_could_not_be_confirmed_is_no_pass(project):
    project.write("k.py", CODE + STALE)
    rest = "attrs: {scale: [2, 3]}, shapes: [[4], [5], [6]], variants: []"
    project.write("s.yaml", f"{{op: scale, golden: x * scale, kernel: 'k.py:stale', {rest}}}")
    run = project.run("s.yaml", "-j", 1, "-k", "scale=2")
    assert [case["kind"] for case in run.cases] == ["memory", "memory", "unstable"]
