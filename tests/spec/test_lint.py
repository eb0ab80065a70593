"""What a spec hardly means gets a warning, and keeps its meaning."""

import pytest


@pytest.mark.parametrize(
    "text", ["config: {BLOCK: [2^10]}", "attrs: {n: [2**10]}", "kernels: {a: {python: -x, config: {BLOCK: [2^10]}}}"]
)
def test_a_power_is_not_silently_text(loader, caplog, text):
    loader.specs(f"extends: neg\n{text}")
    (message,) = caplog.messages
    assert message.startswith("s.yaml:2:") and "is passed as the text '2" in message


@pytest.mark.parametrize(
    ("condition", "warning"),
    [
        ("dtype == float16 or bfloat16", "`bfloat16` is the same in every case"),
        ('variant == "nan" or "inf"', "`'inf'` is the same in every case"),
        ("x.ndim > 0 and (x.ndim == 1 or 2)", "`2` is the same in every case"),
        ("not torch.float16", "`torch.float16` is the same in every case"),
        ("nan", "`nan` is the same in every case"),
        ("x.numel", "write `x.numel()`"),
        ("x.numel != 0", "write `x.numel()`"),
        ("x.size == 0", "write `x.size()`"),
        ("x.dim == 2", "write `x.dim()`"),
    ],
)
def test_a_condition_that_cannot_tell_cases_apart(loader, caplog, condition, warning):
    loader.specs(f"xfail:\n  - when: {condition}\n    reason: why")
    (message,) = caplog.messages
    assert message.startswith("s.yaml:2:") and warning in message


@pytest.mark.parametrize(
    "condition", ["true", "1", "False and x.ndim", "bf16 or x.ndim", "(bf16 or 2) > 1", "x.numel() and x.size(0)"]
)
def test_a_flag_an_attr_or_a_call_may_stand_alone(loader, caplog, condition):
    assert loader.specs(f"attrs: {{bf16: [true, false]}}\nwhere: {condition}")[0].where
    assert not caplog.messages


def test_the_spec_still_runs_all_its_cases(project):
    keys = "op: a\ngolden: -x\nkernel: torch.neg\nshapes: [[4]]\ndtypes: [float16, float32]\nvariants: [base]\n"
    project.write("a.yaml", f"{keys}where: dtype == float16 or bfloat16\nsuites: {{one: {{}}, two: {{}}}}\n")
    run = project.run("a.yaml")
    assert run.code == 0 and len(run.where(status="pass")) == 4
    assert run.err.count("a.yaml:7:8: warning: `bfloat16`") == 1
