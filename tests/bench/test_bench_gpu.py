import json

import pytest

pytestmark = pytest.mark.gpu

KERNELS = """
    import triton, triton.language as tl

    @triton.jit
    def add(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(out_ptr + at, tl.load(x_ptr + at, mask=at < n) + tl.load(y_ptr + at, mask=at < n), mask=at < n)

    def waits(x, y):
        out = x + y
        out.sum().item()
        return out

    def grow(x):
        assert x.max() < 2, "it was given its own output"
        return x.add_(10)
"""
SPECS = """
    op: add
    golden: torch.add
    inputs: [x, y]
    shapes: [[100003]]
    variants: []
    kernels:
      triton:
        triton: k.py:add
        grid: cdiv(x.numel(), BLOCK)
        args: x, y, out, x.numel()
        config: {BLOCK: [256, 1024]}
      waits: k.py:waits
      numpy: {python: x + y, framework: numpy}
    ---
    op: grow
    golden: x + 10
    kernel: k.py:grow
    inputs: {x: {values: {uniform: [0, 1]}}}
    outputs: [x]
    shapes: [[1000]]
    variants: []
"""


@pytest.fixture(scope="module")
def run(shared_project):
    shared_project.write("k.py", KERNELS)
    shared_project.write("spec.yaml", SPECS)
    run = shared_project.run("spec.yaml", "-j", 2, "--profile", "traces", command="bench", device="cuda")
    assert run.code == 0, run.out + run.err
    return run


def test_device_kernels_are_timed_by_events(run, times):
    found = times(run, kernel="triton") | times(run, op="grow")
    assert len(found) == 3
    for timing in found.values():
        assert timing["clock"] == "device" and not timing["stand_in"]
        assert timing["samples"] >= 7 and timing["golden_seconds"]
    assert sum(timing["best"] for timing in times(run, op="add").values()) == 1


def test_a_host_kernel_is_timed_by_the_host(run, times):
    assert [timing["clock"] for timing in times(run, kernel="numpy").values()] == ["host"]


def test_a_kernel_that_waits_for_the_device_is_flagged(run, times):
    assert [timing["host_bound"] for timing in times(run, kernel="waits").values()] == [True]
    assert "! The device waited for the host" in run.out


def test_a_trace_holds_the_devices_kernels(run, times, shared_project):
    for timing in times(run, kernel="triton").values():
        events = json.loads((shared_project.path / timing["trace"]).read_text())["traceEvents"]
        assert any(event.get("cat") == "kernel" and event["name"] == "add" for event in events)


def test_the_long_list_of_log1p(project, root, times):
    run = project.run(root / "specs/log1p", "--tag", "manual", "-j", 2, command="bench", device="cuda")
    assert run.code == 0, run.out + run.err
    assert [timing["clock"] for timing in times(run).values()] == ["device"] * 6
