"""Runs the specs in ./specs once. A kernel's name starts with its verdict: `ok`, or the kind of its failure."""

import re
from pathlib import Path

import pytest
import yaml

SPECS = Path(__file__).parent / "specs"
KERNELS = [
    f"{spec['op']}/{name}"
    for path in sorted(SPECS.glob("*.yaml"))
    for spec in yaml.safe_load_all(path.read_text(encoding="utf-8"))
    for name in spec["kernels"]
]
MESSAGES = {
    "copy/unwritten_tail": r"out\[32:37\] was never written \(the last 5 of 37\)",
    "copy/overrun_after": "wrote past the end of out: element 37, where it has 37",
    "copy/overrun_before": "wrote before the start of out: element -1",
    "copy/overread_discarded": "read past the end of x",
    "copy/mutated_raw": r"changed its input x \(1 of 37 values, first at \[3\]\)",
    "allocate/overrun_empty": r"wrote past the end of the tensor allocated at memory.py:\d+",
    "allocate/unwritten_accumulator": "computed from memory that was never written",
    "history/unstable_shared_buffer": "they share a buffer",
    "history/unstable_by_address": "on a second call",
    "history/unstable_forgets_attr": "when a call with scale=.* follows",
    "history/unstable_first_dtype": "after a call with float16",
    "symptoms/mismatch_sign": "has the wrong sign",
    "symptoms/mismatch_factor": "constant factor of 1.02",
    "symptoms/mismatch_shift": "off by one place",
    "symptoms/mismatch_row": "in row 2",
    "symptoms/mismatch_columns": "every second column",
    "symptoms/mismatch_half": "rounded to float16",
    "symptoms/mismatch_large": "only where x >= ",
    "relu/mismatch_loses_nan": "loses NaN",
    "rounding/mismatch_truncates": "rounded towards zero",
    "zeros/mismatch_sign": "zeros of the wrong sign",
    "topk/mismatch_repeats": "fails its check",
}


@pytest.fixture(scope="module")
def run(shared_project):
    return shared_project.run(SPECS)


def cases_of(run, name):
    op, kernel = name.split("/")
    return run.where(op=op, kernel=kernel)


@pytest.mark.parametrize("name", KERNELS)
def test_verdict(run, name):
    cases, wanted = cases_of(run, name), name.split("/")[1].partition("_")[0]
    bad = {case["kind"]: f"{case['id']}: {case['message']}" for case in cases if case["status"] in ("fail", "error")}
    if wanted == "ok":
        assert not bad
        assert any(case["status"] == "pass" and case["judged"] for case in cases)
    else:
        assert set(bad) == {wanted}, bad


@pytest.mark.parametrize(("name", "pattern"), MESSAGES.items())
def test_message(run, name, pattern):
    messages = [case["message"] for case in cases_of(run, name) if case["status"] == "fail"]
    assert any(re.search(pattern, message) for message in messages), messages


@pytest.mark.parametrize(("place", "side"), [(37, "past the end"), (-1, "before the start")])
def test_a_stray_write_is_counted_from_the_first_element_of_a_view(project, place, side):
    project.write("k.c", f"void k(float *x, float *out) {{ x[{place}] = 0; }}")
    spec = 'op: copy\ngolden: x.clone()\nshapes: [[37]]\nvariants: [misaligned]\nkernel: {c: "k.c:k", args: "x, out"}'
    messages = {case["variant"]: case["message"] for case in project.run(project.write("a.yaml", spec)).cases}
    wanted = f"the kernel wrote {side} of x: element {place}, where it has 37"
    assert messages == {"base": wanted, "misaligned": wanted}


def test_a_view_whose_offset_differs_between_samples_may_be_written(project):
    slot = '{values: {python: "torch.randn(64, *x.shape)[int(torch.randint(64, ()))]"}}'
    spec = f"op: neg\ngolden: -x\nkernel: x.neg_()\ninputs: {{x: {slot}}}\noutputs: [x]\nvariants: []\n"
    assert project.run(project.write("a.yaml", spec + "shapes: [[8], [9], [37], [64], [100]]")).statuses() == {"pass"}


def test_a_flush_to_zero_passes_with_a_note(run):
    assert any("flushed" in note for case in cases_of(run, "subnormals/ok_flushes") for note in case.get("notes", ()))
    assert not any(case.get("notes") for case in cases_of(run, "subnormals/ok_keeps"))


def test_elements_that_cannot_be_judged_are_counted(run):
    (overflowing,), (same,) = cases_of(run, "order/ok_overflows"), cases_of(run, "order/ok_same")
    assert overflowing["judged"] == overflowing["unjudged"] > 0
    assert not same.get("unjudged")


def test_a_crash_fails_one_case_alone(run):
    statuses = {case["variant"]: case["status"] for case in cases_of(run, "quotient/crash_traps")}
    assert (statuses["base"], statuses["special"], statuses["ties"]) == ("pass", "fail", "pass")


def test_a_named_case_is_called_twice_whatever_its_variant(project):
    case = "history/unstable_by_address/float32/37/scale=1.1/negative"
    spec = project.write("a.yaml", (SPECS / "memory.yaml").read_text().split("---")[-1].replace("[]", "[negative]"))
    project.write("memory.py", (SPECS / "memory.py").read_text())
    assert "on a second call" in project.run(spec, "--case", case).cases[0]["message"]


def test_state_that_needs_an_earlier_call_shows_in_one_case_alone(run, project):
    failing = [
        next(c["id"] for c in cases_of(run, name) if c["status"] == "fail") for name in MESSAGES if "history" in name
    ]
    alone = project.run(SPECS / "memory.yaml", *(f"--case={id}" for id in failing))
    assert [case["kind"] for case in alone.cases] == ["unstable"] * 4
