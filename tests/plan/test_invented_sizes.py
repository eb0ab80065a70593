"""The shapes that `sizes`, `many` and `every` make, and the nearest sizes that `where` allows."""

import math

import pytest

from opspec.fuzz.row import row_of
from opspec.plan import matrix
from opspec.plan.selection import Selection

ROWS = "inputs: {x: {shape: [M, N]}}\nshapes: [{M: 4, N: 1000}, {M: 40, N: 20}]\n"


def symbols(loader, text, variant="sizes", **selection):
    groups = loader.groups(f"{text}\nvariants: {variant}", variants=(variant,), **selection)
    return [(group.workload.symbols["M"], group.workload.symbols["N"]) for group in groups]


def test_sizes_reach_the_largest_that_is_written_and_no_further(loader):
    found = symbols(loader, ROWS + "config: {BLOCK: 100}")
    rows, columns = {m for m, _ in found}, {n for _, n in found}
    assert columns >= {1, 2, 3, 5, 7, 31, 32, 33, 96, 99, 100, 101, 511, 512, 513, 768}
    assert rows >= {1, 2, 3, 15, 16, 17, 24, 33}
    assert (max(rows), max(columns)) == (40, 1000)


def test_sizes_meet_each_other(loader):
    found = symbols(loader, "inputs: {x: {shape: [M, N]}}\nshapes: [{M: 50, N: 1000}]")
    assert any(m == n > 16 for m, n in found)
    assert any(m > n + 16 for m, n in found)
    assert any(m > 1 and n > 1 and m * n % 2 for m, n in found)


def test_axes_of_written_shapes_vary_and_still_broadcast(loader):
    groups = loader.groups("inputs: [x, y]\nshapes: [{x: [8, 70], y: [70]}]\nvariants: sizes", variants=("sizes",))
    shapes = [group.workload.shapes for group in groups]
    assert all(each["x"][1:] == each["y"] for each in shapes)
    assert {(8, 65), (3, 70)} <= {each["x"] for each in shapes}


def test_dtypes_and_attrs_take_turns_unless_deep(loader):
    text = ROWS + "dtypes: floats\nattrs: {a: [0, 1], b: [0, 1]}\nvariants: all"
    some, every = (loader.groups(text, variants=("sizes",), deep=deep) for deep in (False, True))
    assert len(some) <= len(symbols(loader, ROWS)) + 5
    assert len({(group.workload.dtype, *group.workload.attrs.values()) for group in some}) >= 11
    assert {group.workload.key for group in some} < {group.workload.key for group in every}
    assert sum(group.workload.symbols["N"] == 768 for group in every) == 12


def test_a_kernel_with_dtypes_of_its_own_gets_all_sizes(loader):
    text = ROWS + "dtypes: floats\nkernels: {a: x, b: {python: x, dtypes: int8}}\nvariants: sizes"
    assert len(loader.ids(text, text=("/b/",), variants=("sizes",))) >= len(symbols(loader, ROWS)) - 5


def test_deep_adds_to_any_spec_and_changes_no_case(loader):
    text = ROWS + "dtypes: float16\nwhere: N <= 1500"
    plain, deep = loader.groups(text), loader.groups(text, deep=True)
    assert [(group.workload, group.cases) for group in deep[:1]] == [(plain[0].workload, plain[0].cases)]
    assert {"sizes", "many", "every"} <= {group.workload.variant for group in deep}
    assert max(group.workload.symbols["N"] for group in deep) == 1500
    assert max(m for m, _ in symbols(loader, ROWS, deep=True)) == 257


def test_deep_takes_gradients_to_its_sizes_too(loader):
    made = {group.workload.variant for group in loader.groups(ROWS + "variants: grad", deep=True)}
    assert {"grad+sizes", "grad+many"} <= made
    assert not any("grad" in group.workload.variant for group in loader.groups(ROWS, deep=True))


def test_a_case_of_deep_is_found_by_its_id_alone(loader):
    specs = loader.specs(ROWS + "dtypes: [float16, int8]\nattrs: {a: [0, 1]}\nwhere: N % 4 == 0")
    groups = list(matrix.groups(specs, Selection(deep=True), "cpu"))
    for group in [*groups[::60], *(each for each in groups if each.workload.variant in ("many", "every"))]:
        (alone,) = matrix.groups(specs, Selection(ids=(group.cases[0].id,)), "cpu")
        assert alone.workload == group.workload


@pytest.mark.parametrize(
    ("rule", "tails"),
    [
        ("where: N % 128 == 0", [384]),
        ("where: N & (N - 1) == 0", [256]),
        ("where: N % 24 == 8", [488]),
        ("where: N in (100, 512, 700)", [100]),
        ("where: N % BLOCK == 0\nconfig: {BLOCK: [32, 64]}", [480]),
        ("where: N == 512", []),
        ("where: N % 8 == 0 and variant != 'tail'", []),
        ("where: N % 8 == 0 or kernel == 'a'\nkernels: {a: x, b: x}", [513, 511, 504]),
    ],
)
def test_tail_takes_the_next_smaller_size_that_is_allowed(loader, rule, tails):
    text = f"inputs: {{x: {{shape: [N]}}}}\nshapes: [{{N: 512}}]\nvariants: tail\n{rule}"
    groups = loader.groups(text, variants=("tail",))
    assert [group.workload.symbols["N"] for group in groups] == tails
    for group in groups:
        assert loader.ids(text, ids=(group.cases[0].id,)) == [group.cases[0].id]


def test_tail_moves_each_axis_as_far_as_it_must(loader):
    text = "shapes: [[4, 64]]\nwhere: x.size(-1) % 16 == 0\nvariants: tail"
    assert loader.tails(text, variants=("tail",)) == ["3x48/tail"]


def test_sizes_keep_to_their_side_of_a_power_of_two(loader):
    columns = {n for _, n in symbols(loader, ROWS + "where: N % 4 == 0")}
    assert {4, 508, 512, 516} <= columns
    assert not any(n % 4 for n in columns)


@pytest.mark.parametrize(
    "rule",
    [
        "raises: ValueError",
        "where: variant != 'tail'",
        "xfail: {reason: wrong}",
        "skip: {when: variant == 'edges', reason: no}",
    ],
)
def test_no_size_is_invented_where_the_spec_expects_no_right_result(loader, rule):
    made = {group.workload.variant for group in loader.groups(ROWS + f"{rule}\nvariants: all", deep=True)}
    assert "base" in made
    assert not made & {"sizes", "many"}


def test_many_lengthens_each_axis_in_turn(loader):
    found = symbols(loader, ROWS, "many")
    assert sorted(max(each) for each in found) == [1223, 1223, 65539, 65539]
    assert {each.index(65539) for each in found if 65539 in each} == {0, 1}
    assert all(min(each) >= 2 and math.prod(each) <= 2**19 for each in found)
    assert max(symbols(loader, ROWS + "where: M % 4 == 0 and N % 20 == 0", "many")) == (65540, 20)


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("shapes: [[5], [3, 100]]\ndtypes: [bfloat16, int8, float32, bool]", [(656, 100), (3, 100)]),
        ("shapes: [[5], [70000]]\ndtypes: float16", [(70000,)]),
        ("inputs: [x, y]\ndtypes: float16", []),
        ("dtypes: float16\nwhere: x.numel() <= 1024", []),
    ],
)
def test_every_has_room_for_each_value(loader, text, shapes):
    assert [group.workload.shapes["x"] for group in loader.groups(text, variants=("every",))] == shapes


@pytest.mark.parametrize(
    ("text", "shape", "shapes"),
    [
        (ROWS, "M=7,N=9", {"x": (7, 9)}),
        ("inputs: [x, y]\nshapes: [[3], {x: [4, 8], y: [8]}]", "x=5x6,y=6", {"x": (5, 6), "y": (6,)}),
        ("inputs: [x, y]\nshapes: [[3], [4, 8]]", "5x6", {"x": (5, 6), "y": (5, 6)}),
        ("shapes: [{x: [N, 2 * N], N: 4}]", "7x14,N=7", {"x": (7, 14)}),
    ],
)
def test_an_id_of_the_fuzzer_leads_back_to_its_shapes(loader, text, shape, shapes):
    (group,) = loader.groups(text, ids=(f"t/golden/float32/{shape}/nan+fuzz",))
    assert (group.workload.shapes, group.workload.key) == (shapes, f"t/float32/{shape}/nan")


@pytest.mark.parametrize("shape", ["M=7,N=9", "M=7", "7x8", f"M=7,N={10**30}", ""])
def test_an_id_that_the_spec_forbids_is_no_case(loader, shape):
    (mistake,) = loader.mistakes(ROWS + "where: N % 2 == 0", ids=(f"t/golden/float32/{shape}/fuzz",))
    assert "no selected case has the id" in mistake


def test_fuzz_is_no_variant_of_a_spec(loader):
    assert "run `opspec fuzz`" in loader.mistakes("variants: fuzz")[0]


def test_a_rows_other_numbers_are_used_only_up_to_the_sizes_beside_them(loader):
    text = "inputs: {x: {shape: [M, N]}}\nshapes: [{M: 3, N: 50, BLOCK: 64}, {M: 4, N: 200, BLOCK: 256}]\nvariants: all"
    rows = [group.workload.symbols for group in loader.groups(text, variants=("sizes",))]
    assert {row["N"] for row in rows} >= {1, 33, 65, 129, 192}
    assert [row for row in rows if row["N"] > row["BLOCK"]] == []


@pytest.mark.parametrize(
    ("variants", "selection", "unasked"),
    [
        ("all", {}, True),
        ("all", {"variants": ("sizes",)}, True),
        ("all", {"deep": True}, False),
        ("[all, sizes]", {}, False),
    ],
)
def test_sizes_are_unasked_if_only_all_added_them(loader, variants, selection, unasked):
    groups = loader.groups(f"{ROWS}variants: {variants}", **selection)
    assert {case.unasked for each in groups if each.workload.variant == "sizes" for case in each.cases} == {unasked}


def test_a_stand_in_for_a_tail_may_be_refused_and_is_no_known_fault(loader):
    text = "inputs: {x: {shape: [M, N]}}\nshapes: [{M: 1, N: 64}]\nvariants: tail\nwhere: N % 16 == 0\n"

    def unasked(more):
        groups = loader.groups(text + more, variants=("tail",))
        return {tuple(each.workload.shapes["x"]): each.cases[0].unasked for each in groups}

    assert unasked("") == {(2, 64): False, (1, 48): True}
    assert unasked("xfail: {when: variant == 'tail', reason: rows}") == {(2, 64): False}


def test_a_drawn_row_keeps_the_expression_of_a_computed_symbol(loader):
    text = "inputs: {x: {shape: [M, W]}}\nvariants: tail\nshapes: "
    (spec,) = loader.specs(text + "[{M: 2 ** 3, H: 4, W: 2 * H}]")
    tails = loader.groups(text + "[{M: 2 ** 3, H: 4, W: 2 * H}]", variants=("tail",))
    row = row_of(spec, tails[0].workload)
    assert row == '{M: 9, H: 4, W: "2 * H"}'
    assert loader.groups(f"{text}[{row}]", variants=("base",))[0].workload.shapes == tails[0].workload.shapes
