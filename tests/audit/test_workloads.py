"""Five hand-written op tests with their blind spots, and the specs that replace them."""

import os
from pathlib import Path

import pytest
import yaml

from opspec.spec.load import catalog

WORKLOADS = Path(__file__).parent / "workloads"


@pytest.fixture(scope="module")
def originals(shared_project):
    return shared_project.run(WORKLOADS, "-j", 1, command="audit")


@pytest.mark.parametrize(
    ("op", "kernel", "edit"),
    [
        ("relu", "gives a copy of x", "remove the `values` of x"),
        ("relu", "never writes the last partial block", "add `tail` to `variants`"),
        ("abs", "gives -x", "remove the `values` of x"),
        ("abs", "gives the constant 2.1", "remove the `values` of x"),
        ("bitwise_and", "gives x | y", "remove the `values` of x and y"),
        ("bitwise_or", "gives x ^ y", "remove the `values` of x and y"),
        ("bitwise_xor", "gives x & y", "remove the `values` of x and y"),
        ("clamp", "gives a copy of x", "add `wide` to `variants`"),
        ("clamp", "gives a number where its result should be NaN", "add `nan` to `variants`"),
        ("log1p", "gives 0 where its result is smaller", "use `tolerance: auto`"),
    ],
)
def test_an_original_test_has_its_blind_spot(originals, op, kernel, edit):
    (audit,) = [each for each in originals.report["audits"] if each["op"] == op]
    (mutant,) = [each for each in audit["mutants"] if each["description"].startswith(kernel)]
    assert (originals.code, audit["status"], mutant["outcome"]) == (1, "fail", "survived")
    assert edit in mutant["fix"]["edits"]
    assert f"A kernel that {kernel}" in originals.out


def test_the_terminal_says_what_the_inputs_held(originals):
    assert "x holds only -2.1." in originals.out
    assert "In its 30 cases, x holds only 0; y holds only 0." in originals.out


def assert_clean(run, ops):
    assert run.code == 0, run.out + run.err
    assert {audit["op"] for audit in run.report["audits"]} >= ops


def test_their_replacements_have_none(project, root):
    folders = [root / "specs" / name for name in ("relu", "abs", "bitwise/cpp.yaml", "clamp", "log1p")]
    assert_clean(project.run(*folders, "-j", 1, command="audit"), {"relu", "abs", "bitwise_xor", "clamp", "log1p"})


@pytest.mark.skipif(not os.environ.get("OPSPEC_WHOLE_CATALOG"), reason="takes minutes; set OPSPEC_WHOLE_CATALOG=1")
def test_all_specs_and_the_catalog_have_none(project, root):
    ops = {spec.op.name for spec in catalog()}
    project.write("catalog.yaml", yaml.safe_dump_all({"op": op, "extends": op} for op in sorted(ops)))
    assert_clean(project.run("catalog.yaml", root / "specs", command="audit", timeout=3600), ops)
