"""Exit statuses, options, and specs that cannot be audited."""

import json

import pytest

SOUND = "op: sound\ngolden: torch.relu\nshapes: [[37]]\n"
BROKEN = r"""
op: unloadable
golden: a_module_that_is_missing:f
---
op: raising
golden: x.no_such_method()
---
op: crashing
golden: __import__("os").abort()
---
op: no_golden
outputs: {out: {check: "out >= 0"}}
---
op: false_check
golden: torch.relu
outputs: {out: {check: "out > 100"}}
---
op: ignored
golden: torch.relu
shapes: [[37]]
outputs: {out: {check: true}}
---
op: skipped
golden: torch.relu
skip: [{reason: "[red]not \e[31myet"}]
---
op: nowhere
golden: torch.relu
where: x.ndim > 9
---
op: rejecting
golden: torch.relu
raises: ValueError
"""


@pytest.fixture(scope="module")
def broken(shared_project):
    shared_project.write("broken.yaml", BROKEN)
    shared_project.write("sound.yaml", SOUND)
    return shared_project.run(".", "-j", 1, command="audit")


@pytest.mark.parametrize(
    ("op", "status", "words"),
    [
        ("unloadable", "error", "the golden cannot be loaded"),
        ("raising", "error", "the golden failed"),
        ("crashing", "error", "SIGABRT"),
        ("no_golden", "error", "no golden"),
        ("false_check", "error", "rejects the golden's own"),
        ("ignored", "skip", "nothing is judged"),
        ("skipped", "skip", "every case is skipped"),
        ("nowhere", "skip", "no case"),
    ],
)
def test_what_cannot_be_audited_is_not_clean(broken, op, status, words):
    (audit,) = [each for each in broken.report["audits"] if each["op"] == op]
    assert (broken.code, audit["status"]) == (1, status)
    assert words in audit["message"]
    assert f"NOT AUDITED {op} " in broken.out


def test_the_other_specs_are_still_audited(broken):
    assert broken.report["summary"] == {"pass": 1, "fail": 0, "error": 5, "skip": 3}
    assert broken.report["left_out"] == ["rejecting"]
    assert "1 with no blind spot found, 8 not audited" in broken.out


def test_a_reason_stays_text(broken):
    assert r"[red]not \x1b[31myet" in broken.out


def test_a_skipped_spec_beside_a_sound_one_is_not_status_0(broken, shared_project):
    run = shared_project.run(".", "-k", "sound/", "-k", "skipped/", "-j", 1, command="audit")
    assert (run.code, [audit["status"] for audit in run.report["audits"]]) == (5, ["skip", "pass"])


def test_a_selection_is_audited_as_it_would_run(project):
    project.write("sound.yaml", SOUND)
    run = project.opspec("audit", "sound.yaml", "--variant", "base", "-v", "-j", 1, "--json", "/dev/stdout")
    (audit,) = json.loads(run.out)["audits"]
    fixes = [each["fix"]["edits"] for each in audit["mutants"] if each["outcome"] == "survived"]
    assert (run.code, audit["cases"], fixes) == (1, 1, [["run it without -k and --variant"]] * 2)
    assert "caught by sound/golden/float32/37/base" in run.err


def test_selecting_nothing_is_status_5(project):
    project.write("sound.yaml", SOUND)
    run = project.opspec("audit", "sound.yaml", "--dtype", "int8", "-j", 1)
    assert (run.code, run.out.strip()) == (5, "Nothing was audited.")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["bad.yaml"], "did you mean 'float16'"),
        (["missing.yaml"], "no such file"),
        (["sound.yaml", "--shard", "1/2"], "do not apply"),
        (["sound.yaml", "--variant", "nam"], "did you mean 'nan'"),
        (["sound.yaml", "--json", "sound.yaml/report.json"], "cannot write"),
    ],
)
def test_bad_usage(project, words, message):
    project.write("sound.yaml", SOUND)
    project.write("bad.yaml", SOUND + "dtypes: [flaot16]")
    run = project.opspec("audit", *words)
    assert (run.code, run.out) == (2, "")
    assert message in run.err
