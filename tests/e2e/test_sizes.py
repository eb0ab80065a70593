"""Faults that no written row shows, found by `sizes`, `many`, `every` and `opspec fuzz`."""

import json

import pytest

KERNELS = """
    import time
    import torch

    def right(x):
        return x * 2

    def _wrong_if(condition, x):
        return x * 3 if condition else x * 2

    def three_warps(x):
        return _wrong_if(x.size(1) == 24, x)

    def rows_in_16_bits(x):
        return _wrong_if(x.size(0) > 65535, x)

    def square_of_the_rows(x):
        return (torch.ones(len(x), len(x))[:, :1] * x * 2).to(x.dtype)

    def slow_when_long(x):
        time.sleep(60 * (x.size(0) > 65535))
        return x * 2

    def one_value(x):
        return (x * 2).masked_fill(x == 1234, 0)

    def bands(x):
        return _wrong_if(150 <= x.size(0) < 166 and 70 <= x.size(1) < 86, x)

    def refuses_odd_rows(x):
        assert x.size(0) % 2 == 0
        return _wrong_if(x.size(1) > 200, x)

    def refuses_all(x):
        raise NotImplementedError

    def at_least_16(x):
        if 0 < x.size(1) < 16:
            raise ValueError("too narrow")
        return x * 2

    def strided_nan(x):
        return x * 2 if x.is_contiguous() else (x * 2).nan_to_num(0, torch.inf, -torch.inf)
"""


def spec(op, *kernels, shapes="[{M: 4, N: 40}]", dtypes="int16", variants="[]", more=""):
    listed = ", ".join(f"{name}: k.py:{name}" for name in kernels)
    head = f"op: {op}\ngolden: x * 2\ninputs: {{x: {{shape: [M, N]}}}}\nshapes: {shapes}\n"
    return f"{head}dtypes: {dtypes}\nvariants: {variants}\nkernels: {{{listed}}}\n{more}"


@pytest.fixture(scope="module")
def deep(shared_project):
    shared_project.write("k.py", KERNELS)
    kernels = "right", "three_warps", "rows_in_16_bits", "square_of_the_rows", "slow_when_long", "one_value"
    others = [
        spec("half", "right", "one_value", dtypes="float16", more="where: variant == 'every' or variant == 'base'"),
        "op: softmax\ngolden: x.softmax(-1)\nkernel: x.softmax(-1)\nshapes: [[4, 40]]\ndtypes: float16\n"
        "where: variant == 'every' or variant == 'base'",
    ]
    shared_project.write("deep.yaml", "\n---\n".join([spec("double", *kernels), *others]))
    return shared_project.run("deep.yaml", "--deep", "--variant", "base,sizes,many,every", "--timeout", 5)


@pytest.mark.parametrize(
    ("op", "kernel", "variants"),
    [
        ("double", "right", set()),
        ("double", "three_warps", {"sizes"}),
        ("double", "rows_in_16_bits", {"many"}),
        ("double", "one_value", {"every"}),
        ("half", "right", set()),
        ("half", "one_value", {"every"}),
    ],
)
def test_deep_finds_what_the_written_rows_miss(deep, op, kernel, variants):
    cases = deep.where(op=op, kernel=kernel)
    assert {case["variant"] for case in cases if case["status"] != "pass"} == variants
    assert deep.kinds(op=op, kernel=kernel) <= {"mismatch"}
    assert {"base", "every"} <= {case["variant"] for case in cases}


@pytest.mark.parametrize(("kernel", "reason"), [("square_of_the_rows", "memory"), ("slow_when_long", "too slow")])
def test_a_long_axis_that_costs_too_much_is_a_skip(deep, kernel, reason):
    (case,) = (case for case in deep.where(kernel=kernel) if case["status"] != "pass")
    assert (case["status"], case["variant"], case["symbols"]["M"]) == ("skip", "many", 65539)
    assert reason in case["message"]


def test_every_is_for_elementwise_ops(deep):
    (case,) = deep.where(op="softmax", variant="every")
    assert case["status"] == "skip"
    assert "elementwise" in case["message"]


def test_all_skips_a_size_that_is_refused_unless_sizes_is_named(project):
    project.write("k.py", KERNELS)
    kernels, more = ("at_least_16", "three_warps"), "where: variant in ('base', 'sizes')"
    words = {"grouped": "all", "named": "sizes"}
    project.write("s.yaml", "\n---\n".join(spec(op, *kernels, variants=word, more=more) for op, word in words.items()))
    run = project.run("s.yaml")
    assert run.statuses(op="grouped", kernel="at_least_16") == {"pass", "skip"}
    assert all("too narrow" in case["message"] for case in run.where(status="skip"))
    assert run.kinds(op="grouped", kernel="three_warps") == {"mismatch"}
    assert run.kinds(op="named", kernel="at_least_16") == {"exception"}


FUZZED = {
    "bands": {"shapes": "[{M: 4, N: 40}, {M: 256, N: 256}]"},
    "refuses_odd_rows": {},
    "refuses_all": {"shapes": "[{M: 2, N: 4}]", "more": "where: M <= 2 and N <= 4"},
    "strided_nan": {"dtypes": "float32", "variants": "[nan, strided]"},
}


@pytest.fixture(scope="module")
def fuzzed(shared_project):
    """Each kernel has a fault, so the search ends long before its time does."""
    shared_project.write("k.py", KERNELS)
    documents = [spec(name, name, **keys) for name, keys in FUZZED.items()]
    documents[-1] += "skip: {when: variant != 'nan+strided' and M * N > 1, reason: to end the search}"
    shared_project.write("fuzz.yaml", "\n---\n".join(documents))
    return shared_project.run("fuzz.yaml", "--budget", "10m", "--dump", "dumps", command="fuzz")


def smallest(run, kernel):
    return min(run.where(kernel=kernel, kind="mismatch"), key=lambda case: case["symbols"]["M"] * case["symbols"]["N"])


def test_the_fuzzer_finds_two_narrow_bands_and_shrinks_to_their_corner(fuzzed, shared_project):
    assert fuzzed.code == 1
    assert smallest(fuzzed, "bands")["id"] == "bands/bands/int16/M=150,N=70/fuzz"
    assert "add to `shapes`: {M: 150, N: 70}" in " ".join(fuzzed.out.split())
    assert len(fuzzed.where(kernel="bands")) < 2000
    assert list((shared_project.path / "dumps").glob("*bands*"))


def test_a_refusal_does_not_end_the_search(fuzzed):
    assert fuzzed.kinds(kernel="refuses_odd_rows") == {"exception", "mismatch"}
    assert smallest(fuzzed, "refuses_odd_rows")["symbols"] == {"M": 2, "N": 201}


def test_a_kernel_that_never_computed_fails_the_search_whatever_is_excused(fuzzed):
    message = "refuses_all/refuses_all refused every case that was drawn: state the limits in `where`"
    assert fuzzed.report["run"]["no_cases"] == [{"message": message, "fails": True}]


def test_the_row_and_the_id_give_the_same_failure_again(fuzzed, shared_project):
    case = smallest(fuzzed, "strided_nan")
    row, variant = case["extra"]["row"], case["extra"]["row_variant"]
    assert variant == "nan+strided"
    shared_project.write(
        "kept.yaml", spec("strided_nan", "strided_nan", shapes=f"[{row}]", dtypes="float32", variants=variant)
    )
    again = shared_project.run("kept.yaml", "--case", case["id"], "--case", case["id"].removesuffix("+fuzz"))
    assert [each["evidence"] for each in again.cases] == [case["evidence"]] * 2


def test_the_fuzzer_is_seeded_and_ends_when_all_is_tried(shared_project):
    from opspec.fuzz.space import Space
    from opspec.plan.filter import CaseFilter
    from opspec.plan.selection import Selection
    from opspec.spec.load import load

    shared_project.write("k.py", KERNELS)
    path = shared_project.write("few.yaml", spec("few", "right", more="where: M <= 4 and N in (8, 40)"))

    def drawn(seed):
        space = Space(load([path])[0], CaseFilter(Selection()), "cpu", seed)
        return [space.draw()[0] for _ in range(20)]

    assert drawn(1) == drawn(1) != drawn(2)
    run = shared_project.run("few.yaml", "--budget", "10m", command="fuzz")
    assert run.code == 0
    assert {(each["symbols"]["M"], each["symbols"]["N"]) for each in run.cases} >= {(4, 8), (4, 40), (1, 40)}


def test_a_known_fault_is_not_met_again_under_a_new_id(project):
    project.write("k.py", KERNELS)
    project.write("one.yaml", spec("wide", "three_warps", shapes="[{M: 2, N: 30}]"))
    first = project.run("one.yaml", "--budget", "10m", "--shard", "1/2", command="fuzz")
    project.write("known.json", json.dumps(first.report))
    again = project.run("one.yaml", "--budget", "10m", "--shard", "1/2", "--known", "known.json", command="fuzz")
    assert (first.code, again.code) == (1, 0)


def test_the_fuzzer_names_what_it_never_tried(project):
    project.write("k.py", KERNELS)
    documents = [spec("listed_only", "right", more="where: variant != 'tail'")]
    documents += [spec(f"op{number}", "right") for number in range(17)]  # one more than the first round holds
    project.write("s.yaml", "\n---\n".join(documents))
    run = project.run("s.yaml", "--budget", "0.001", "--variant", "base", command="fuzz")
    assert (run.code, run.statuses()) == (1, {"pass"})
    assert "no case could be drawn for listed_only/right" in run.out
    assert "--budget ran out before any case of" in run.out


@pytest.mark.parametrize("budget", ["0", "soon", "nan", ""])
def test_a_bad_budget_is_refused(project, budget):
    run = project.opspec("fuzz", "s.yaml", "--budget", budget)
    assert run.code == 2
    assert "not a positive time" in run.err
