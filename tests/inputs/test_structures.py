"""What structured inputs hold, in every variant."""

import itertools
import math

import pytest
import torch

from opspec.inputs.generate import make_inputs, with_garbage
from opspec.inputs.sample_specs import sample_specs
from opspec.tensors import CPU
from opspec.verdict import Stop


@pytest.fixture
def samples(loader):
    """Each sample of a spec: its workload, the golden's values and the kernel's."""

    def make(text, **selection):
        made = []
        for workload in (group.workload for group in loader.groups(text, **selection)):
            for sample_spec in sample_specs(workload):
                values = make_inputs(workload, sample_spec, 0, CPU)
                made.append((workload, values, with_garbage(workload, sample_spec, 0, values)))
        assert made
        return made

    return make


RAGGED = """
    inputs:
      x: {shape: [sum(Q), 2]}
      q: {offsets: Q, chunk: 8}
      ends: {ends: Q, dtype: int64}
      kv: {lengths: KV}
      pages: {lengths: "[cdiv(n, 4) for n in KV]"}
      longest: {number: int, values: "max([0, *Q])"}
    shapes: [{Q: [1, 5, 12], KV: [40, 5, 13]}]
    variants: [all, many]
"""


def test_lengths_and_offsets_fit_together_and_keep_their_order(samples):
    for workload, values, _ in samples(RAGGED):
        q, kv = workload.symbols["Q"], workload.symbols["KV"]
        assert values["q"].tolist() == [0, *values["ends"].tolist()] == [0, *itertools.accumulate(q)]
        assert (values["q"].dtype, values["ends"].dtype, values["q"].stride()) == (torch.int32, torch.int64, (1,))
        assert (len(values["x"]), values["longest"], values["kv"].tolist()) == (sum(q), max([0, *q]), list(kv))
        assert values["pages"].tolist() == [math.ceil(n / 4) for n in kv]
        assert all(a <= b for a, b in zip(q, kv, strict=True))


def test_ragged_has_the_edges_that_where_allows(loader):
    def lengths(text):
        return [group.workload.symbols["Q"] for group in loader.groups(text, variants=("ragged",))]

    edges = [[9, 8, 7, 16], [0, 12, 0, 12, 0], [1, 12, 1], [1, 1, 1], [12, 12, 12], [1, 49, 1], [0, 18, 0]]
    assert lengths(RAGGED)[:7] == edges
    assert lengths(RAGGED + "    where: all(n > 1 for n in Q)")[:2] == [[9, 8, 7, 16], [12, 12, 12]]


def test_a_case_of_ragged_can_be_run_by_its_id(loader):
    for wanted in loader.ids(RAGGED, variants=("ragged",))[:3]:
        assert loader.ids(RAGGED, ids=(wanted,)) == [wanted]


def test_indices_keep_their_promises(samples):
    text = """
        inputs:
          experts: {shape: [T, 3], indices: E, distinct: row}
          slots: {shape: [T], indices: 2**40, distinct: true, sorted: true, pad: -1, dtype: int64}
          order: {shape: [T], indices: T, distinct: true}
        shapes: [{T: 24, E: 5}]
        variants: all
    """
    loads, padding = [], set()
    for workload, values, _ in samples(text):
        count, slots = workload.symbols["T"], values["slots"].tolist()
        assert all(len({*row} & {*range(5)}) == 3 for row in values["experts"].tolist())
        assert sorted(values["order"].tolist()) == list(range(count))
        assert slots == sorted({*slots} - {-1}) + [-1] * slots.count(-1)
        if count == 24:
            loads.append(values["experts"].flatten().bincount(minlength=5).tolist())
            padding.add(slots.count(-1))
    assert [24, 24, 24, 0, 0] in loads
    assert [0, 0, 24, 24, 24] in loads
    assert padding == {0, 6, 24}


@pytest.mark.parametrize("shared", ["true", "false"])
def test_garbage_lies_in_just_the_slots_that_no_sequence_uses(samples, shared):
    text = f"""
        inputs:
          cache: {{shape: [2, 4, table.numel() + 1], paged: table, page_axes: [-1, 1], finite: true, domain: [-9, 9]}}
          view: {{values: {{python: "cache[0]"}}}}
          table: {{pages: LENS, page_size: 4, shared: {shared}}}
        shapes: [{{LENS: [9, 30, 14]}}]
        variants: all
    """
    repeated = []
    for workload, values, given in samples(text):
        table, lengths = values["table"].tolist(), workload.symbols["LENS"]
        slots = [(n % 4, row[n // 4]) for row, length in zip(table, lengths, strict=True) for n in range(length)]
        assert {tuple(at) for at in (given["view"].abs() < 10).nonzero().tolist()} == set(slots)
        assert (values["cache"].abs() < 10).all()
        assert torch.equal(given["view"], given["cache"][0])
        assert given["cache"].stride() == values["cache"].stride()
        repeated.append(len(slots) > len(set(slots)))
    assert any(repeated) == repeated[0] == (shared == "true")


def test_an_output_holds_the_same_garbage_for_the_golden(samples):
    ((_, values, given),) = samples("inputs: {x: {garbage: torch.arange(40) > 9}}\noutputs: [x]\nshapes: [[40]]")
    assert given is values
    assert values["x"][10:].isnan().any()
    assert values["x"][:10].abs().max() < 10


def unpacked(words, bits, axis):
    shifts = torch.arange(0, 8 * words.element_size(), bits)
    return (words.long().movedim(axis, -1)[..., None] >> shifts & 2**bits - 1).flatten(-2).movedim(-1, axis)


def float4(codes):
    ml_dtypes = pytest.importorskip("ml_dtypes")
    return torch.from_numpy(codes.to(torch.uint8).numpy().view(ml_dtypes.float4_e2m1fn).astype("float64"))


@pytest.mark.parametrize(
    ("codes", "scales", "block", "decoded"),
    [
        ("format: uint4, block: [8, 1], pack: 0, dtype: int32", "", (8, 1), lambda w: unpacked(w, 4, 0) - 8),
        ("format: int4, block: row", "", (1, 64), lambda w: (unpacked(w, 4, 1) ^ 8) - 8),
        ("format: int4, pack: false, dtype: int8", "", (16, 64), lambda w: w),
        ("format: int8, block: 16, dtype: int32", "dtype: float32", (1, 16), lambda w: w.view(torch.int8)),
        ("format: fp4, block: 32", "dtype: uint8", (1, 32), lambda w: float4(unpacked(w, 4, 1))),
        ("format: fp4, block: 16", "dtype: float8_e4m3fn", (1, 16), lambda w: float4(unpacked(w, 4, 1))),
        ("format: float8_e4m3fn, block: [5, 24], partial: true", "dtype: float32", (5, 24), lambda w: w),
        ("format: float8_e5m2, dtype: uint8", "shape: [1, 1]", (16, 64), lambda w: w.view(torch.float8_e5m2)),
    ],
)
def test_the_source_is_exactly_what_codes_and_scales_stand_for(samples, codes, scales, block, decoded):
    text = f"""
        inputs: {{_w: {{shape: [16, 64]}}, scales: {{scale_of: w, {scales}}}, w: {{quantize: _w, {codes}}}}}
        shapes: null
        dtypes: floats
        variants: [special, wide, tiny, expanded]
    """
    for workload, values, _ in samples(text):
        assert {name: t.shape for name, t in values.items()} == workload.shapes
        scale = torch.atleast_2d(values["scales"].double())
        scale = (scale - 127).exp2() if values["scales"].dtype == torch.uint8 else scale
        scale = scale.repeat_interleave(block[0], 0).repeat_interleave(block[1], 1)[:16, :64]
        assert torch.equal(decoded(values["w"]).double() * scale, values["_w"].double())
        assert values["_w"].isfinite().all()
        assert workload.values or workload.layout or values["_w"].count_nonzero() > 700


def test_contracts_hold_in_every_variant(samples):
    text = """
        inputs: {p: {normalize: sum}, u: {normalize: l2}, s: {sorted: true, finite: true}, n: {number: float}}
        shapes: [[3, 20]]
        dtypes: [float32, float16]
        variants: [all, one_row]
    """
    for workload, values, _ in samples(text):
        p, u, s = (values[name].double() for name in "pus")
        eps = torch.finfo(values["p"].dtype).eps
        if p.numel() and u.numel():
            assert p.min() >= 0
            assert max((p.sum(-1) - 1).abs().max(), (u.norm(dim=-1) - 1).abs().max()) <= eps
        assert s.isfinite().all()
        assert torch.equal(s, s.sort().values)
        assert type(values["n"]) is float
        assert abs(values["n"]) <= 1024
        assert workload.values not in ("inf", "nan")


def test_vary_row_leaves_the_other_rows_ordinary(samples):
    for _, values, _ in samples("inputs: {x: {vary: row}}\nshapes: [[5, 20]]\nvariants: [nan, offset]")[1:]:
        assert (values["x"].abs() < 10).all(-1).sum() == 4


def test_a_list_has_a_tensor_of_its_own_for_each_shape(samples):
    text = "inputs: {xs: {list: S, domain: [1, 2]}}\nshapes: [{S: [[3, 4], [], 7]}]\nvariants: [wide, transposed, tail]"
    for workload, values, _ in samples(text):
        xs = values["xs"]
        assert [list(x.shape) for x in xs] == [s if type(s) is list else [s] for s in workload.symbols["S"]]
        assert len({x.untyped_storage().data_ptr() for x in xs}) == len(xs)
        assert all(1 <= x.min() <= x.max() <= 2 for x in xs)


def test_strides_hold_at_the_written_shape(samples):
    made = samples("inputs: {x: {strides: [1, 8]}}\nshapes: [[3, 4]]\nvariants: [nan, empty]")
    assert {values["x"].stride() for workload, values, _ in made if not workload.derived_shape} == {(1, 8)}


def test_a_layout_that_reaches_no_input_makes_no_case(loader):
    text = "inputs: {n: {lengths: L}, i: {shape: [4], indices: 3}}\nshapes: [{L: [1, 2]}]\n"
    text += "variants: [strided, expanded]"
    assert loader.tails(text) == ["L=1:2/base", "L=1:2/strided"]
    assert loader.tails(text.replace(", i: {shape: [4], indices: 3}", "")) == ["L=1:2/base"]


def test_an_empty_row_has_a_scale(samples):
    text = "inputs: {_w: {}, w: {quantize: _w, format: int8, block: row}, s: {scale_of: w}}\nshapes: [[3, 0]]"
    ((workload, values, _),) = samples(text)
    assert values["s"].shape == workload.shapes["s"] == (3, 1)


def test_a_mask_that_does_not_fit_is_an_error_with_its_line(samples):
    with pytest.raises(Stop) as stopped:
        samples("inputs:\n  x: {garbage: torch.arange(3) > 1}")
    assert stopped.value.verdict.message.startswith("s.yaml:2:3: the garbage of x needs a bool mask")


@pytest.mark.parametrize(
    ("size", "lengths", "more", "refused"),
    [
        ("T", "L", "", True),
        ("24", "L", "", True),
        ("T", "[3, 21]", "", True),
        ("24", "[3, 21]", "", False),
        ("sum(L)", "L", "", False),
        ("TOTAL", "L", "", False),
        ("T", "L", "where: sum(L) <= T", False),
    ],
)
def test_a_size_that_only_happens_to_be_the_last_offset_is_refused(loader, size, lengths, more, refused):
    text = f"inputs: {{x: {{shape: [{size}]}}, cu: {{offsets: '{lengths}'}}}}\n"
    text += f"shapes: [{{L: [3, 21], T: 24, TOTAL: sum(L)}}]\nvariants: []\n{more}"
    if refused:
        (mistake,) = loader.mistakes(text)
        assert mistake.endswith(f"it ends at 24, a size of x; write that size as sum({lengths})")
    else:
        assert len(loader.tails(text)) == 1
