"""The benchmarks that are meant for a GPU. On the CPU they run only to show that they work."""

import json
from statistics import median
from xml.etree import ElementTree

from contest import ratios
from work import cases

MIB = 2**20
DEVICE = "--device", cases.DEVICE
GOLDENS = {
    "add": "torch.add",
    "silu": "F.silu(x)",
    "softmax": "x.softmax(-1)",
    "rms_norm": "F.rms_norm(x, x.shape[-1:], eps=1e-5)",
}


def form(op, file="kernels.py", **config):
    elementwise = op in ("add", "silu")
    return {
        "triton": f"{file}:{op}",
        "grid": "cdiv(x.numel(), BLOCK)" if elementwise else "x.size(0)",
        "args": f"{'x, y' if op == 'add' else 'x'}, out, {'x.numel()' if elementwise else 'x.size(1)'}",
        "config": config or {"BLOCK": [2048]},
    }


def spec(op, **more):
    return {"op": op, "golden": GOLDENS[op], "inputs": ["x", "y"] if op == "add" else ["x"], "variants": [], **more}


def reported(contest):
    return json.loads((contest.folder / "report.json").read_text())["cases"]


def compiling(contest):
    """many Triton specialisations, from a cold cache"""
    grid = {"shapes": cases.COMPILE_SHAPES, "dtypes": cases.FLOAT_DTYPES}
    specs = [spec(op, kernel=form(op, BLOCK=cases.BLOCKS, num_warps=cases.WARPS), **grid) for op in GOLDENS]
    kernels = len(specs) * len(cases.FLOAT_DTYPES) * len(cases.BLOCKS) * len(cases.WARPS)
    count = kernels * len(cases.COMPILE_SHAPES)
    ours = contest.opspec(count, "run", contest.write("compile.yaml", *specs), *DEVICE)
    rivals = contest.rivals(count, "test_compile.py", [4, 8, 16])
    if cases.DEVICE == "cuda":
        require_compiled(contest, [ours, *rivals], kernels)
    ratios(ours, rivals)


def require_compiled(contest, runs, least):
    print(f"  kernels compiled: {', '.join(f'{run.name} {run.compiled}' for run in runs)}")
    for run in runs:
        if run.compiled < least:
            run.sound = False
            contest.complain(f"{run.name} compiled {run.compiled} kernels, not {least}")


def library(contest):
    """FlagGems' ops behind their wrappers, from cold caches"""
    on_gpu, specs = cases.DEVICE == "cuda", []
    for op, shapes in cases.LIBRARY_INPUTS.items():
        values = {"values": {"uniform": cases.POSITIVE}} if op in cases.POSITIVE_OPS else {}
        specs.append(
            {"op": op, "golden": f"goldens.py:{op}", "kernel": f"{cases.LIBRARY}.py:{op}", "variants": []}
            | {"inputs": {name: {"shape": shape, **values} for name, shape in shapes.items()}}
            | {"shapes": cases.LIBRARY_SIZES, "dtypes": cases.LIBRARY_DTYPES[op], "requires": ["triton"] * on_gpu}
        )
    least = sum(map(len, cases.LIBRARY_DTYPES.values()))
    count = least * len(cases.LIBRARY_SIZES)
    ours = contest.opspec(count, "run", contest.write("library.yaml", *specs), *DEVICE)
    rivals = contest.rivals(count, "test_library.py", [8, 16] if on_gpu else [2])
    if on_gpu:
        require_compiled(contest, [ours, *rivals], least)
    ratios(ours, rivals)


def large(contest):
    """one large elementwise float16 case, repeated in one worker"""
    # A suite has data of its own. The first warms the worker up, and the last has its memory watched.
    suites = {f"repeat{number}": {} for number in range(cases.LARGE_REPEATS - 1)}
    suites["watched"] = {"kernel": form("silu", "watched.py")}
    silu = spec("silu", kernel=form("silu"), shapes=[[cases.LARGE_COUNT]], dtypes=["float16"], suites=suites)
    words = "run", contest.write("large.yaml", silu), *DEVICE, "-j", 1, "--json", "report.json"
    ours = contest.opspec(cases.LARGE_REPEATS, *words)
    rivals = contest.rivals(cases.LARGE_REPEATS, "test_large.py", [2], "--junitxml", "report.xml")
    ratios(ours, rivals)
    if ours.sound:
        warm(ours, [case["seconds"] for case in reported(contest) if case["suite"] != "watched"])
        peaks = [line.split() for line in (contest.folder / "peaks.txt").read_text().splitlines()]
        for step, words in {"compare_outputs": "the comparison", "inspect": "the check of the buffers"}.items():
            peak = max(int(size) for name, size in peaks if name == step)
            print(f"  temporaries of {words}: {f'{peak / MIB:.0f} MiB' if cases.DEVICE == 'cuda' else 'not measured'}")
    if rivals and rivals[0].sound:
        tests = ElementTree.parse(contest.folder / "report.xml").iter("testcase")
        warm(rivals[0], [float(test.get("time")) for test in tests])


def warm(run, seconds):
    first, *rest = (1000 * each for each in seconds)
    print(
        f"  {run.name}: {median(rest):.1f} ms a case when warm ({min(rest):.1f} to {max(rest):.1f}; first {first:.0f})"
    )


def timer(contest):
    """`opspec bench` against triton.testing.do_bench"""
    shapes = [[count] for count in cases.TIMER_COUNTS]
    fresh = spec("add", kernels={"triton": form("add"), "torch": "torch.add"}, shapes=shapes)
    in_place = spec("add", kernels={"in_place": "x.add_(y)"}, outputs=["x"], shapes=shapes) | {"op": "add_"}
    words = "bench", contest.write("timer.yaml", fresh, in_place), *DEVICE, "-j", 1, "--json", "report.json"
    ours = contest.opspec(3 * len(shapes), *words, name="opspec bench")
    if not ours.sound:
        return
    theirs = None
    if cases.DEVICE == "cuda" and (run := contest.python("do_bench", "do_bench.py")).sound:
        theirs = json.loads(run.out)
    print(f"  {'kernel':<10}{'elements':>12}{'opspec us':>12}{'do_bench us':>13}{'difference':>12}")
    for case in reported(contest):
        (count,), seconds = case["shapes"]["x"], case["extra"]["bench"]["median_seconds"]
        line = f"  {case['kernel']:<10}{count:>12,}{seconds * 1e6:>12.1f}"
        if theirs:
            wanted = theirs[str(count)][case["kernel"]]
            line += f"{wanted * 1e6:>13.1f}{seconds / wanted - 1:>+12.1%}"
        print(line)
