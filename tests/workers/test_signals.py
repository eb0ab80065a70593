"""What happens to a run from outside."""

import json
import os
import resource
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import psutil
import pytest


@pytest.fixture
def stuck(project, write_spec, watcher):
    """A run whose first case has passed and whose second hangs, and all its processes."""
    write_spec(project, "a", "leaves_children", "naps", "right", shapes="[[3]]")
    process = watcher.start(project, "run", ".", "-j", 1, "--json", "out.json")
    (worker,) = watcher.pids(project.path / "waiting")
    return process, worker, watcher.descendants(process.pid)


def read(project):
    return json.loads((project.path / "out.json").read_text())["cases"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_reports_what_is_known(project, watcher, stuck, number):
    process, _, family = stuck
    os.kill(process.pid, number)  # and then its group, as GNU `timeout` does
    time.sleep(0.001)
    os.killpg(process.pid, number)
    out, err = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "Traceback" not in err
    assert "interrupted" in out.lower()
    assert [case["status"] for case in read(project)] == ["pass", "skip", "skip"]
    assert len(family) > 3
    assert not watcher.alive(family)


def test_a_run_under_nohup_outlasts_a_hangup(project, write_spec, watcher):
    write_spec(project, "a", "naps", "right", shapes="[[3]]")
    ignore = partial(signal.signal, signal.SIGHUP, signal.SIG_IGN)
    process = watcher.start(project, "run", ".", "-j", 1, "--json", "out.json", preexec_fn=ignore)
    (worker,) = watcher.pids(project.path / "waiting")
    os.killpg(process.pid, signal.SIGHUP)
    os.kill(worker, signal.SIGKILL)  # ends the nap
    process.communicate(timeout=60)
    assert process.returncode == 1
    assert [case["status"] for case in read(project)] == ["fail", "pass"]


def test_nothing_outlives_a_killed_parent(watcher, stuck):
    process, _, family = stuck
    process.kill()
    assert len(family) > 3
    watcher.until(lambda: not watcher.alive(family))


def test_a_worker_killed_from_outside_costs_one_case(project, watcher, stuck):
    process, worker, family = stuck
    os.kill(worker, signal.SIGKILL)
    process.communicate(timeout=60)
    assert process.returncode == 1
    assert [(case["status"], case["kind"]) for case in read(project)] == [
        ("pass", None),
        ("fail", "crash"),
        ("pass", None),
    ]
    assert not watcher.alive(family)


def test_a_killed_fork_server_is_replaced(project, write_spec, watcher):
    write_spec(project, "a", "leaves_a_child", "naps", "right", shapes="[[3]]")
    process = watcher.start(project, "run", ".", "-j", 1, "--json", "out.json")
    (worker,) = watcher.pids(project.path / "waiting")
    psutil.Process(worker).parent().kill()
    out, _ = process.communicate(timeout=120)
    assert [case["status"] for case in read(project)] == ["pass", "error", "pass"]
    assert out.count("the process that starts the workers was killed") == 1
    assert not watcher.alive([worker, *watcher.pids(project.path / "children")])


def first_on_path(folder):
    return {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}


@pytest.mark.parametrize("words", [("run", "a.yaml"), ("record", "-o", "specs", "k.py")])
def test_a_torch_that_cannot_be_imported(project, write_spec, words):
    write_spec(project, "a", "right")
    project.write("broken/torch/__init__.py", "raise OSError('libcudnn.so.9: cannot open shared object file')")
    run = project.opspec(*words, env=first_on_path(project.path / "broken"))
    (line,) = run.err.splitlines()
    assert run.code == 2 and "cannot import torch: OSError: libcudnn.so.9" in line


def test_an_interrupt_while_starting(project, write_spec, watcher):
    write_spec(project, "a", "hangs")
    process = watcher.start(project, "run", ".")
    family = watcher.until(lambda: watcher.descendants(process.pid))
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    watcher.until(lambda: not watcher.alive(family))


def signalling(project, module, place="plain"):
    """The environment in which `opspec` gets a signal as it imports this module."""
    project.write("site/sitecustomize.py", Path(__file__).with_name("signal_at_import.py").read_text())
    return {**first_on_path(project.path / "site"), "SIGNAL_AT": module, "SIGNAL_IN": place}


@pytest.mark.parametrize("place", ["plain", "generated_code", "finalizer", "wrapping_library"])
@pytest.mark.parametrize(("command", "module"), [("run", "opspec.spec.load"), ("list", "opspec.spec.errors")])
def test_an_interrupt_holds_whatever_code_it_meets(project, write_spec, command, module, place):
    write_spec(project, "a", "right")
    run = project.opspec(command, "a.yaml", env=signalling(project, module, place))
    assert (run.code, run.err) == (130, "Interrupted.\n")
    assert "pass" not in run.out


def test_an_interrupt_after_the_last_case_loses_no_result(project, write_spec):
    write_spec(project, "a", "right")
    run = project.opspec("run", "a.yaml", env=signalling(project, "opspec.cli.delivery"))
    assert (run.code, run.err) == (0, "")
    assert "3 passed" in run.out


def test_a_closed_pipe_changes_neither_report_nor_status(project, write_spec, watcher):
    write_spec(project, "a", "leaves_children")
    process = watcher.start(project, "run", ".", "-v", "--json", "out.json", stdout=subprocess.PIPE)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)
    assert len(read(project)) == 3
    assert not watcher.alive(watcher.pids(project.path / "children"))


def test_a_run_needs_no_standard_streams(project, write_spec, watcher):
    write_spec(project, "a", "right")
    process = watcher.start(project, "run", ".", "--json", "out.json", preexec_fn=lambda: os.closerange(0, 2))
    assert (process.communicate(timeout=120)[1], process.returncode) == ("", 0)
    assert [case["status"] for case in read(project)] == ["pass"] * 3


def test_a_full_disk_keeps_the_old_report(project, write_spec, watcher):
    write_spec(project, "a", "right", shapes=str([[n] for n in range(1, 200)]))
    old = project.write("out.json", "old")

    def limit():  # writes past this size fail as they do on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    process = watcher.start(project, "run", ".", "--json", "out.json", preexec_fn=limit, env=env)
    out, err = process.communicate(timeout=120)
    assert process.returncode == 1
    assert "cannot write out.json" in err
    assert "Traceback" not in err
    assert "199" in out
    assert old.read_text() == "old"
    assert sorted(path.name for path in project.path.iterdir()) == ["a.yaml", "k.py", "out.json"]
