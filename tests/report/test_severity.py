"""Severity, and what fails the run. Results are made by hand here; `test_library.py` runs kernels."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from opspec.report import files
from opspec.report.gate import Gate
from opspec.report.results import Results
from opspec.report.severity import AS_LISTED, EXTREME
from opspec.spec.variants import SHAPES
from opspec.variants.layouts import LAYOUTS
from opspec.variants.properties import PROPERTIES
from opspec.variants.values import VALUES
from opspec.verdict import FAIL_KINDS, WrongElement

STORED = Path(__file__).parent / "version1.json"
RAISED = {"kind": "exception", "message": "the kernel raised an exception: ValueError"}


def severity(make, variant, **fields):
    (result,) = Results([make.result("fail", variant=variant, **fields)])
    return result.severity


def test_every_value_variant_has_been_called_ordinary_or_extreme():
    assert VALUES.keys() - EXTREME == {"negative", "ties", "exact", "skewed"}


@pytest.mark.parametrize("variant", ["base", "grad", "ties", "negative+tail", *SHAPES, *LAYOUTS, *PROPERTIES])
def test_a_wrong_value_on_ordinary_data_is_high(make, variant):
    assert severity(make, variant) == severity(make, variant, kind="shape") == "high"


@pytest.mark.parametrize("variant", ["nan", "wide", "inf+tail", "grad+special", "offset+transposed"])
def test_special_values_make_only_a_wrong_result_medium(make, variant):
    found = {kind: severity(make, variant, kind=kind) for kind in FAIL_KINDS}
    assert {kind: level for kind, level in found.items() if level != "high"} == {
        "mismatch": "medium",
        "shape": "medium",
        "exception": "low",
    }


def test_a_refusal_is_low_only_of_what_a_variant_invented(make):
    assert {severity(make, variant, **RAISED) for variant in (*SHAPES, *LAYOUTS, *VALUES, "grad+empty")} == {"low"}
    assert {severity(make, variant, **RAISED) for variant in (*AS_LISTED, "grad+deterministic")} == {"high"}
    assert severity(make, "tail", kind="exception", cause="accepted") == "high"


@pytest.mark.parametrize(("x", "level"), [("0.75", "high"), ("6.5e+04", "medium"), ("nan", "medium"), ("1j", "medium")])
def test_among_every_value_the_wrong_one_decides(make, x, level):
    evidence = make.evidence._replace(samples=(WrongElement((0,), {"x": x}, "0", "1", "0"),))
    assert severity(make, "every", evidence=evidence) == level


@pytest.mark.parametrize(("fail_on", "codes"), [(None, [1, 1, 1]), ("medium", [1, 1, 0]), ("high", [1, 0, 0])])
def test_fail_on(make, fail_on, codes):
    def code(*results):
        results = Results(results)
        results.run = {"fail_on": fail_on}
        return results.exit_code

    low = make.result("fail", variant="empty", **RAISED)
    assert [code(each) for each in (make.result("fail"), make.result("fail", variant="nan"), low)] == codes
    assert code(low, make.result("error", kind="load")) == code(low, make.result("xpass")) == 1


def saved(path, results, **run):
    results = Results(results)
    results.run = {"seed": 0, **run}
    files.write(results, "json", path)
    return path


def against(tmp_path, before, now, **run):
    return files.read([saved(tmp_path / "now.json", now, **run)], Gate(known=[saved(tmp_path / "old.json", before)]))


CHANGES = {
    "the same": ({}, "known"),
    "a little more": ({"ulps": 150.0, "wrong": 60}, "known"),
    "a later sample": ({"sample": 2, "ulps": 1e6}, "known"),
    "a refusal": (RAISED, "known"),
    "a larger error": ({"ulps": 1e4}, "worse"),
    "more elements": ({"wrong": 3000}, "worse"),
    "a NaN": ({"histogram": (("NaN or inf", 1),)}, "worse"),
    "an earlier sample": ({"sample": 0}, "worse"),
    "another output": ({"output": "mean"}, "worse"),
    "nothing written": ({"kind": "unwritten", "wrong": 3000}, "worse"),
    "a wrong shape": ({"kind": "shape"}, "worse"),
    "a crash": ({"kind": "crash"}, "worse"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_known_failure_that_got_worse_fails_the_run(make, tmp_path, change):
    def failure(wrong=52, histogram=(), output="out", **fields):
        evidence = make.evidence._replace(output=output, wrong=wrong, histogram=histogram)
        return [make.result("fail", **{"ulps": 100.0, "sample": 1, "evidence": evidence, **fields})]

    fields, standing = CHANGES[change]
    results = against(tmp_path, failure(), failure(**fields))
    assert ([each.baseline for each in results], results.exit_code) == ([standing], int(standing == "worse"))
    # Other data gives errors of other sizes.
    assert against(tmp_path, failure(), failure(**fields), seed=1).exit_code == (change in ("a wrong shape", "a crash"))


def test_the_first_release_counted_only_some_nans(make, tmp_path):
    def failure(counted, **fields):
        evidence = make.evidence._replace(wrong=100_000, histogram=(("NaN or inf", counted),))
        return [make.result("fail", evidence=evidence, **fields)]

    assert against(tmp_path, failure(16_384), failure(100_000, sample=0)).exit_code == 0


def test_a_refusal_that_became_a_wrong_answer_is_worse(make, tmp_path):
    before, now = ([make.result("fail", variant="tail", **fields)] for fields in (RAISED, {}))
    assert [each.baseline for each in against(tmp_path, before, now)] == ["worse"]


def test_only_a_pass_is_fixed_and_no_error_is_known(make, tmp_path):
    before = [make.result(status, shape=(n,)) for n, status in enumerate(["fail", "fail", "fail", "error"], 1)]
    now = [make.result(status, shape=(n,)) for n, status in enumerate(["pass", "skip", "fail", "error"], 1)]
    results = against(tmp_path, before, now)
    assert ([each.baseline for each in results], results.exit_code) == (["fixed", None, "known", None], 1)


def test_only_failures_are_known(make, tmp_path):
    failed, passed = make.result("fail"), make.result(shape=(9,))
    gate = Gate(known=[saved(tmp_path / "old.json", [failed, passed])])
    assert gate.unknown({failed.id, passed.id, "other"}) == {passed.id, "other"}


def test_a_new_case_of_a_known_cause_is_the_one_shown(make, tmp_path):
    before = [make.result("fail", shape=(n,)) for n in (2, 3)]
    shown = make.text(against(tmp_path, before, [*before, make.result("fail", shape=(900,))]), verbosity=-1)
    assert "FAIL relu/k [high, 1 new]" in shown
    assert "--case relu/k/float32/900/base" in shown


def test_junit_skips_what_is_excused(make, tmp_path):
    known = make.result("fail")
    results = against(tmp_path, [known], [known, make.result("fail", shape=(9,))])
    root = ElementTree.fromstring(make.text(results, "junit"))
    assert [child.tag for case in root.iter("testcase") for child in case] == ["skipped", "failure"]
    assert (root.get("failures"), root[0].get("failures"), root[0].get("skipped")) == ("1", "1", "1")


def test_a_report_without_severities_gets_them_and_serves_as_a_baseline(make):
    results = files.read([STORED], Gate(known=[STORED]))
    failures = [case for case in json.loads(make.text(results, "json"))["cases"] if case["status"] == "fail"]
    assert [(case["severity"], case["baseline"]) for case in failures] == [("high", "known")]
