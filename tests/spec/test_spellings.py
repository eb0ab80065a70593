"""What people type, where Python would read something else."""

import pytest

from opspec.spec.errors import Place, SpecError
from opspec.spec.expression import expression


@pytest.mark.parametrize("text", ["2^10", "3 * 2^10 - 1", "M * 2^K", "N^2", "N <= 10^6"])
def test_a_caret_is_no_power(text):
    with pytest.raises(SpecError, match=r"a\.yaml.*written `\*\*`"):
        expression(text, Place("a.yaml"), static=True)


@pytest.mark.parametrize("text", ["(M > 2) ^ (N > 2)", "M % 2 ^ N % 2", "N ^ (N - 1)", "N ^ 1"])
def test_it_is_still_exclusive_or(text):
    assert expression(text, Place("a.yaml"), static=True).value({"M": 3, "N": 2}) == eval(text, {"M": 3, "N": 2})


def test_code_may_flip_bits_but_not_between_two_numbers():
    assert expression("x ^ 255", Place("a.yaml")).names == {"x"}
    with pytest.raises(SpecError, match="exclusive or"):
        expression("x, 2^10", Place("a.yaml"), arguments=True)


@pytest.mark.parametrize("key", ["shapes: [[2^10]]", "shapes: [{N: 2^10}]\ninputs: {x: {shape: [N]}}"])
def test_a_size_is_not_silently_eight(project, key):
    project.write("a.yaml", f"op: a\ngolden: -x\n{key}\n")
    run = project.opspec("list", "a.yaml")
    assert run.code == 2 and run.err.startswith("a.yaml:3:") and "`**`" in run.err


def test_a_call_of_a_modules_function_names_the_spelling_that_works(project):
    project.write("a.yaml", "{op: a, golden: -x, kernel: mylib.ops.f(x), shapes: [[4]]}")
    assert "mylib.ops:f" in project.opspec("list", "a.yaml").err


def test_a_property_may_have_a_hyphen_as_on_the_command_line(loader):
    assert loader.specs("properties: batch-invariant")[0].properties == ("batch_invariant",)


@pytest.mark.parametrize(("word", "meant"), [("TF32", "tfloat32"), ("bf16", "bfloat16"), ("int32", None)])
def test_the_precision_that_a_kernel_admits_to(loader, word, meant):
    assert loader.specs(f"tolerance: {{compute: {word}}}")[0].tolerance["default"].compute == meant
