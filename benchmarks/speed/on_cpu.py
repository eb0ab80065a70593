"""The benchmarks of the tester's own cost for each case. They run on the CPU."""

import math

from contest import ratios
from work import cases

from opspec.workers.resources import cores

MIB = 2**20
SMALL_CASES = len(cases.INTEGER_OPS) * len(cases.INTEGER_DTYPES) * len(cases.ROWS) * len(cases.SMALL_COLUMNS)


def integer_spec(op, dtypes, columns, **more):
    return {
        "op": op,
        "golden": f"torch.{op}",
        "kernel": f"integers.py:{op}",
        "inputs": {name: {"shape": ["M", "N"]} for name in "xy"},
        "shapes": {"M": cases.ROWS, "N": columns},
        "dtypes": dtypes,
        "variants": [],
        **more,
    }


def small_specs(contest):
    specs = (integer_spec(op, cases.INTEGER_DTYPES, cases.SMALL_COLUMNS) for op in cases.INTEGER_OPS)
    return contest.write("small.yaml", *specs)


def small(contest):
    """many small integer cases"""
    ours = contest.opspec(SMALL_CASES, "run", small_specs(contest), "--device", "cpu")
    ratios(ours, contest.rivals(SMALL_CASES, "test_small.py", [cores()]))


def rounding(contest):
    """matmul, norms and attention in 16 bits, with and without gradients"""
    grid = {"shapes": cases.ROUNDING_SIZES, "dtypes": cases.HALF_DTYPES, "variants": ["grad"]}
    specs = [
        {"op": op, "golden": f"mixed.py:{op}_reference", "kernel": f"mixed.py:{op}", **grid}
        | {"inputs": {name: {"shape": shape} for name, shape in inputs.items()}}
        for op, inputs in cases.ROUNDING_INPUTS.items()
    ]
    count = 2 * len(specs) * len(cases.HALF_DTYPES) * math.prod(map(len, cases.ROUNDING_SIZES.values()))
    ours = contest.opspec(count, "run", contest.write("rounding.yaml", *specs), "--device", "cpu")
    ratios(ours, contest.rivals(count, "test_rounding.py", [cores()]))


def listing(contest):
    """listing the small cases, one id a line"""
    ours = contest.python("opspec list", "-m", "opspec", "list", "--cases", small_specs(contest))
    ours.out = f"{len(set(ours.out.split()))} ids"
    contest.counted(ours, SMALL_CASES, r"(\d+) ids")
    if not contest.options.alone:  # xdist takes no part in --collect-only
        words = "test_small.py", "--collect-only"
        ratios(ours, [contest.pytest(SMALL_CASES, *words, name="pytest --collect-only", pattern=r"(\d+) tests coll")])


def million(contest):
    """time and memory at ten times the cases"""
    each = len(cases.MILLION_DTYPES) * len(cases.ROWS) * len(cases.COLUMNS)
    runs = []
    for alphas in (cases.FEW_ALPHAS, cases.MANY_ALPHAS):
        spec = integer_spec("add", cases.MILLION_DTYPES, cases.COLUMNS, attrs={"alpha": alphas})
        words = "run", contest.write("million.yaml", spec), "--device", "cpu"
        runs.append(contest.opspec(each * len(alphas), *words, name=f"opspec, {each * len(alphas):,}"))
    few, many = runs
    rivals = contest.rivals(each * len(cases.FEW_ALPHAS), "test_million.py", [cores()])
    ratios(few, rivals)
    if few.sound and many.sound:
        print(f"  ten times the cases take opspec {many.seconds / few.seconds:.2f} times as long")
    for run in (*runs, *rivals):
        print(f"  peak memory of the parent, {run.name}: {run.peak / MIB:.0f} MiB")
