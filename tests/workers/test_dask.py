"""A real Dask cluster on the loopback interface."""

import json

import psutil
import pytest

distributed = pytest.importorskip("distributed")

GATE = """
    import os, time
    from pathlib import Path

    def gate(x):
        folder = Path(__file__).parent
        if x.numel() == 20 and not (folder / "open").exists():
            (folder / "waiting").write_text(str(os.getpid()))
            time.sleep(600)
        return -x
"""


@pytest.fixture(scope="module")
def cluster():
    loopback = "127.0.0.1:0"
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=loopback,
        worker_dashboard_address=loopback,
        silence_logs="CRITICAL",
    ) as cluster:
        yield cluster


def outcomes(cases):
    return [(case["id"], case["status"], case["kind"]) for case in cases]


def test_a_dask_worker_dies_in_mid_run(cluster, project, write_spec, watcher):
    shapes = str([[size] for size in range(1, 41)])
    marks = """xfail: [{when: "kernel == 'wrong' and x.numel() > 30", reason: known}]"""
    write_spec(project, "a", "right", "wrong", "segfault", shapes=shapes, more=marks)
    project.write("gate.py", GATE)
    project.write("b.yaml", f"op: b\ngolden: -x\nkernel: gate.py:gate\nshapes: {shapes}\nvariants: []")
    process = watcher.start(project, "run", ".", "--scheduler", cluster.scheduler_address, "--json", "out.json")

    (stuck,) = watcher.pids(project.path / "waiting")
    server = psutil.Process(stuck).parent()
    victim = server.parent()
    nannies = list(cluster.workers.values())
    assert victim.pid in [nanny.pid for nanny in nannies]
    project.write("open", "")
    victim.kill()

    _, err = process.communicate(timeout=300)
    assert process.returncode == 1, err
    local = project.run("a.yaml", "b.yaml")
    assert local.statuses() == {"pass", "fail", "xfail"}
    assert outcomes(json.loads((project.path / "out.json").read_text())["cases"]) == outcomes(local.cases)
    assert not watcher.alive([stuck, server.pid])
    watcher.until(lambda: not any(watcher.descendants(nanny.pid) for nanny in nannies if nanny.pid))


def test_a_lost_scheduler_is_no_pass(cluster, project, watcher):
    """Last, since it closes the cluster."""
    project.write("gate.py", GATE)
    project.write("b.yaml", "{op: b, golden: -x, kernel: gate.py:gate, shapes: [[20]], variants: []}")
    process = watcher.start(project, "run", ".", "--scheduler", cluster.scheduler_address, "--json", "out.json")
    stuck = watcher.pids(project.path / "waiting")
    cluster.close()
    _, err = process.communicate(timeout=120)
    assert process.returncode == 1
    assert "Traceback" not in err
    assert [case["status"] for case in json.loads((project.path / "out.json").read_text())["cases"]] == ["error"]
    watcher.until(lambda: not watcher.alive(stuck))


def test_a_bad_address(project, write_spec):
    write_spec(project, "a", "right")
    run = project.run(".", "--scheduler", "pigeon://127.0.0.1:1")
    assert run.code == 2
    assert "cannot reach a Dask scheduler" in run.err
    assert "Traceback" not in run.err
