"""Variants, ids, selection, neighbours and smaller shapes."""

import math
import shlex
from itertools import islice

import pytest

from opspec.plan import matrix, shape_variants
from opspec.plan.selection import Selection
from opspec.plan.smaller_shapes import smaller
from opspec.spec import variants

MATMUL = "inputs: {a: {shape: [M, K]}, b: {shape: [K, 3]}}\nshapes: [{M: 4, K: 8}]\n"
WIDE = """
    kernels: {a: x, b: {python: x, config: {B: [1, 2]}}}
    inputs: [x, y]
    shapes: [[5], [2, 3, 4, 5], {x: [4, 6], y: [6]}, [7]]
    dtypes: [float32, int8]
    attrs: {dim: [0, -1], keep: [true, false]}
    variants: all
"""


def shapes_of(loader, text, variant):
    return [tail.split("/")[0] for tail in loader.tails(f"{text}\nvariants: {variant}", variants=(variant,))]


def variants_of(loader, text):
    return {group.workload.variant for group in loader.groups(text)}


def test_an_id(loader):
    text = (
        "op: clamp\nkernel: {triton: 'k.py:f', grid: 1}\ndtypes: fp16\nshapes: 781\nconfig: {BLOCK: 64}\nvariants: nan"
    )
    group = loader.groups(text)[1]
    assert (group.cases[0].id, group.workload.key) == ("clamp/triton/float16/781/BLOCK=64/nan", "clamp/float16/781/nan")


def test_ids_are_unique_and_need_no_quotes(loader):
    values = "1, 1.0, '1', true, 'true', None, 'None', [1], [[1]], [], [1, 2], '1:2', a b, a_b, é, '', {k: 1}, "
    ids = loader.ids(f"op: a b/$(c)~\nattrs: {{v: [{values} torch.half, float16, {'w' * 99}, {'w' * 100}]}}")
    assert len(set(ids)) == 21
    assert all(shlex.quote(each) == each and each.count("/") == 5 for each in ids)


def test_ids_do_not_depend_on_order(loader):
    one = loader.ids("inputs: [x, y]\nshapes: [[4], [2, 2]]\nattrs: {a: [1, 2], b: 3}\nvariants: all")
    other = loader.ids("inputs: [x, y]\nshapes: [[2, 2], {y: [4], x: [4]}]\nattrs: {b: 3, a: [2, 1]}\nvariants: all")
    assert sorted(one) == sorted(other)


def test_workloads_that_coincide_are_made_once(loader):
    assert shapes_of(loader, "shapes: [[3], [5], [5]]", "tail") == ["4", "2", "6"]
    assert len(loader.ids("shapes: [[3], [3]]\ndtypes: [half, fp16]\nattrs: {a: [1, 1]}\nconfig: {B: [2, 2]}")) == 1


@pytest.mark.parametrize(
    ("text", "variant", "shapes"),
    [
        ("shapes: [[1, 8]]", "tail", ["2x9", "1x7"]),
        ("inputs: [x, y]\nshapes: [{x: [4, 8], y: [1, 8]}]", "tail", ["x=5x9,y=1x9", "x=3x7,y=1x7"]),
        ("inputs: [x, y]\nshapes: [{x: [4, 8], y: [8, 3]}]", "empty", ["x=0x8,y=8x3", "x=4x0,y=0x3", "x=4x8,y=8x0"]),
        (MATMUL, "tail", ["K=9,M=4", "K=7,M=4", "K=8,M=5", "K=8,M=3"]),
        (MATMUL, "empty", ["K=8,M=0", "K=0,M=4"]),
        (MATMUL, "scalar", []),
        (MATMUL, "broadcast", []),
        (MATMUL + "where: K % 2 == 0 and M > 3", "tail", ["K=8,M=5", "K=6,M=4"]),
        ("shapes: [{x: [32 // itemsize], NUMEL: 32}]", "tail", ["9,NUMEL=32", "7,NUMEL=32"]),
        ("shapes: [{x: [N, 2 * N], N: 4}]", "tail", ["5x10,N=5", "3x6,N=3"]),
        ("shapes: [{x: [4], N: x.numel()}]", "tail", ["5,N=5", "3,N=3"]),
        ("inputs: {x: {shape: [N - 1]}}\nshapes: [{N: 4}]", "empty", []),
        ("shapes: [[2, 3]]", "scalar", ["0d"]),
        ("shapes: [[2, 3]]\nwhere: x.size(1) > 1", "scalar", []),
        ("shapes: [[2, 3]]", "broadcast", []),
        ("inputs: [x, y]", "broadcast", ["x=1,y=4", "x=0d,y=4", "x=4,y=1", "x=4,y=0d"]),
    ],
)
def test_shape_variants(loader, text, variant, shapes):
    assert shapes_of(loader, text, variant) == shapes


def test_broadcast_reaches_every_kind_of_axis(loader):
    groups = loader.groups("inputs: [x, y]\nshapes: [[2, 3, 4]]\nvariants: broadcast")
    assert [group.workload.derived_shape for group in groups] == [False] + [True] * 11
    pairs = {(group.workload.shapes["x"], group.workload.shapes["y"]) for group in groups}
    assert {x for x, y in pairs if y == (2, 3, 4)} == {(2, 3, 4), (1, 3, 4), (2, 1, 4), (2, 3, 1), (3, 4), ()}
    assert ((2, 3, 1), (1, 3, 4)) in pairs


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("shapes: [[2, 3, 4, 5]]", set()),
        ("shapes: [[2, 3]]", {"channels_last"}),
        ("shapes: [[1]]", {"channels_last", "transposed", "padded", "strided", "expanded"}),
        ("shapes: [[2, 3, 4, 5]]\ndtypes: int8", {"tiny", "grad", "exact"}),
        ("shapes: [[2, 3, 4, 5]]\ndtypes: uint8", {"tiny", "grad", "exact", "negative"}),
        ("shapes: [[2, 3, 4, 5]]\ndtypes: bool", {"tiny", "grad", "negative", "offset", "wide", "ties", "exact"}),
        (
            "shapes: [[2, 3, 4, 5]]\ninputs: {x: {vary: false, grad: false}}",
            {"tiny", "grad", "negative", "offset", "wide", "ties", "exact", "inf", "nan", "special"},
        ),
    ],
)
def test_a_variant_makes_no_case_where_it_cannot_apply(loader, text, missing):
    wanted = "\nvariants: [values, layouts, grad]"
    everything = variants_of(loader, "shapes: [[2, 3, 4, 5]]" + wanted)
    assert len(everything) == 17
    assert everything - variants_of(loader, text + wanted) == missing


def test_all_crosses_sparingly(loader):
    crosses = {name for name in variants_of(loader, "shapes: [[2, 3, 4, 5]]\nvariants: all") if "+" in name}
    assert crosses == {"offset+channels_last", "nan+strided", "negative+tail", "inf+tail"}
    assert "offset+transposed" in variants_of(loader, "shapes: [[2, 3]]\nvariants: all")
    assert sum(not each.endswith("/sizes") for each in loader.ids("shapes: [[2, 3, 4, 5]]\nvariants: all")) <= 30
    assert not variants_of(loader, "variants: all") & {"grad", "huge"}


def test_bare_pointers_get_dense_inputs(loader):
    text = "inputs: [x, y]\nshapes: [[2, 3]]\nkernel: {c: 'k.c:f', args: 'x, y, out%s'}\nvariants: %s"
    dense, strided = (
        variants_of(loader, text % ("", "[all, grad]")),
        variants_of(loader, text % (", *x.stride()", "all")),
    )
    assert "misaligned" in dense
    assert not dense & {"transposed", "strided", "nan+strided", "broadcast", "grad"}
    assert "transposed" in strided
    assert "broadcast" not in strided
    assert "broadcast" in variants_of(loader, text % ("", "broadcast"))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("shapes: [[9], [64, 300], [5, 5]]", "x"),
        ("inputs: {w: {shape: [N]}, a: {shape: [M, N]}}\nshapes: [{M: 2, N: 300}]", "a"),
    ],
)
def test_huge_grows_the_largest_row_along_its_leading_axis(loader, text, name):
    (group,) = loader.groups(text, variants=("huge",))
    rows, columns = group.workload.shapes[name]
    assert columns == 300
    assert 2**31 < (rows - 1) * columns < 2**31 * 1.01


def test_selection(loader):
    def picked(**selection):
        return loader.ids(WIDE, **selection)

    every = picked()
    assert picked(text=("/b/int8", "5x7")) == [each for each in every if "/b/int8" in each or "5x7" in each]
    assert picked(dtypes=("ints",)) == [each for each in every if "/int8/" in each]
    assert {each.rpartition("/")[2] for each in picked(variants=("nan", "base"))} == {"nan", "nan+strided", "base"}
    assert {each.rpartition("/")[2] for each in picked(variants=("grad+strided",))} == {"grad+strided"}
    assert loader.ids("variants: inf", variants=("nan",)) == []
    shards = [picked(shard=(index, 4)) for index in (1, 2, 3, 4)]
    assert sorted(each for shard in shards for each in shard) == sorted(every)
    assert min(map(len, shards)) > len(every) / 5


def test_a_manual_spec_runs_only_when_asked_for(loader):
    (wanted,) = loader.ids("tags: [manual]", tags=("manual",))
    assert loader.ids("tags: [manual]") == loader.ids("tags: [quick]", tags=("other",)) == []
    assert loader.ids("tags: [manual]", ids=(wanted,)) == [wanted]


@pytest.mark.parametrize(
    "text", [WIDE, "inputs: {x: {shape: [M, N]}}\nshapes: {M: [1, 2, 3], N: [4, 5]}\nvariants: all"]
)
def test_a_case_alone_has_the_workload_that_it_has_in_the_whole_run(loader, text):
    specs = loader.specs(text)
    for group in list(matrix.groups(specs, Selection(variants=("all", "base", "grad", "huge")), "cpu"))[::7]:
        (alone,) = matrix.groups(specs, Selection(ids=(group.cases[-1].id,)), "cpu")
        assert (alone.workload, alone.cases) == (group.workload, group.cases[-1:])


def test_nine_million_cases_are_not_made_to_find_a_few(loader):
    sizes = list(range(1, 3001))
    specs = loader.specs(f"inputs: {{x: {{shape: [M, N]}}}}\nshapes: {{M: {sizes}, N: {sizes}}}")
    assert len(list(islice(matrix.groups(specs, Selection(), "cpu"), 5))) == 5
    assert matrix.count(specs, Selection(ids=("t/golden/float32/M=2999,N=2998/base",)), "cpu") == 1


def test_neighbours_differ_in_one_axis(loader):
    groups = [group for group in loader.groups(WIDE) if group.neighbours]
    assert [group.workload.key for group in groups] == [
        f"t/float32/{shape}/dim=0,keep=true/base" for shape in ("5", "2x3x4x5", "x=4x6,y=6")
    ]
    assert [workload.key for workload in groups[0].neighbours] == [
        "t/int8/5/dim=0,keep=true/base",
        "t/float32/2x3x4x5/dim=0,keep=true/base",
        "t/float32/5/dim=-1,keep=true/base",
        "t/float32/5/dim=0,keep=false/base",
    ]
    keys = [workload.key for workload in groups[0].neighbours]
    for selection in ({"ids": (groups[0].cases[0].id,)}, {"dtypes": ("float32",), "text": ("/b/",)}):
        assert [workload.key for workload in loader.groups(WIDE, **selection)[0].neighbours] == keys


def test_a_neighbour_is_never_a_workload_that_the_kernel_skips(loader):
    text = """
        dtypes: [float32, float16, int8, int16]
        shapes: [[1], [2], [3]]
        where: x.numel() != 2
        skip: {when: dtype == float16, reason: no}
        xfail: {when: dtype == int8, reason: no}
    """
    assert [workload.key for workload in loader.groups(text)[0].neighbours] == ["t/int16/1/base", "t/float32/3/base"]


def test_smaller_keeps_to_the_spec(loader):
    text = """
        inputs: {a: {shape: [M, K]}, b: {shape: [K, N]}}
        shapes: [{M: 33, K: 64, N: 2 * M}]
        config: {B: [1, 2]}
        where: K % 4 == 0
        skip: {when: M == 2, reason: no}
    """
    (spec,), (group,) = loader.specs(text), loader.groups(text, text=("B=2",))
    found = list(smaller(spec, group, "cpu"))
    symbols = [each.workload.symbols for each in found]
    assert all(each["K"] % 4 == 0 and each["M"] != 2 and each["N"] == 2 * each["M"] for each in symbols)
    assert {case.config["B"] for each in found for case in each.cases} == {2}
    while found:
        group, found = found[0], list(smaller(spec, found[0], "cpu"))
    assert group.workload.shapes == {"a": (1, 4), "b": (4, 2)}


def test_every_variant_shrinks_and_stays_itself(loader):
    (spec,) = loader.specs(WIDE)
    for group in matrix.groups([spec], Selection(text=("a/float32/",), variants=("all",)), "cpu"):
        if group.workload.attrs == {"dim": 0, "keep": True} and max(map(math.prod, group.workload.shapes.values())) > 2:
            workload = next(smaller(spec, group, "cpu")).workload
            assert (workload.variant, workload.attrs) == (group.workload.variant, group.workload.attrs)
            assert sum(map(math.prod, workload.shapes.values())) < sum(map(math.prod, group.workload.shapes.values()))


def test_every_variant_name_has_its_code():
    from opspec.inputs.value_styles import STYLES  # imports torch

    assert list(STYLES) == list(variants.VALUES)
    assert {"tail", *shape_variants.SHAPES, *variants.INVENTED} == set(variants.SHAPES)
