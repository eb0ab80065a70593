import subprocess
import sys
from xml.etree import ElementTree

import pytest


@pytest.fixture(scope="module")
def user(shared_project, write_spec):
    project = shared_project
    project.write("pytest.ini", "[pytest]\ntestpaths = tests\nopspec_paths = specs")
    project.write("tests/test_plain.py", "def test_plain():\n    assert 1 + 1 == 2")
    project.write("tests/data.yaml", "not: a spec")
    project.write("specs/_part.yaml", "not: a spec")
    write_spec(project, "near", "right", "segfault", file="tests/near.opspec.yaml")
    marks = """
        xfail: [{when: "kernel == 'wrong'", reason: known}]
        skip: [{when: "kernel == 'aborts'", reason: not today}]
    """
    write_spec(project, "far", "wrong", "aborts", shapes="[[3]]", more=marks, file="specs/deep/far.yml")
    # The same ids as in another file, and another outcome.
    project.write(
        "specs/twin.yaml", (project.path / "tests/near.opspec.yaml").read_text().replace(":segfault", ":right")
    )
    return project


def run_pytest(project, *words):
    command = [sys.executable, "-m", "pytest", "--opspec-device=cpu", "--junit-xml=out.xml", *words]
    done = subprocess.run(command, cwd=project.path, capture_output=True, text=True, timeout=300)
    cases = ElementTree.parse(project.path / "out.xml").iter("testcase")
    return done, [(case.get("name"), *(outcome.get("type", outcome.tag) for outcome in case)) for case in cases]


@pytest.mark.parametrize("words", [[], ["-n", "2"]], ids=["plain", "xdist"])
def test_an_item_for_each_case(user, words):
    done, cases = run_pytest(user, *words)
    assert done.returncode == 1, done.stdout
    assert len(cases) == 1 + 6 + 2 + 6
    assert sorted(case for case in cases if len(case) > 1) == [
        ("far/aborts/int32/3/base", "pytest.skip"),
        ("far/wrong/int32/3/base", "pytest.xfail"),
        ("near/segfault/int32/3/base", "failure"),
    ]
    assert "SIGSEGV" in done.stdout
    assert "from Python" in done.stdout
    assert "opspec run tests/near.opspec.yaml --case near/segfault/int32/3/base" in done.stdout


def test_k_and_x(user):
    _, cases = run_pytest(user, "tests", "-k", "segfault", "-x")
    assert cases == [("near/segfault/int32/2/base",), ("near/segfault/int32/3/base", "failure")]


def test_a_bad_spec_is_a_collection_error(project):
    project.write("bad.opspec.yaml", "op: bad\ngolden: -x\nkernel: -x\ndtypes: [flaot16]")
    done, _ = run_pytest(project)
    assert done.returncode == 2
    assert "bad.opspec.yaml:4:10: unknown dtype" in done.stdout
    assert "Traceback" not in done.stdout
