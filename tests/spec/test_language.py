"""What each key means once it is loaded."""

import math
import pickle
from dataclasses import replace

import pytest

from opspec.dtypes import DType
from opspec.plan import matrix
from opspec.plan.selection import Selection
from opspec.spec.load import catalog, load, load_catalog_op
from opspec.spec.op import Tolerance


def test_defaults(loader):
    loader.write("a.yaml", "{op: relu, golden: torch.relu, kernel: 'k.py:f'}")
    (spec,) = load(["a.yaml"])
    workloads = [group.workload for group in matrix.groups([spec], Selection(), "cpu")]
    assert {len(workload.shapes["x"]) for workload in workloads} == {1, 2, 3, 4}
    assert {workload.dtype for workload in workloads} == {"float32"}
    assert {workload.values for workload in workloads} > {None, "nan", "offset"}
    assert spec.op.kernels["python"].tolerance == {"default": Tolerance()}
    assert (spec.op.timeout, spec.op.promote, spec.op.source) == (120, True, ("run", "a.yaml"))


@pytest.mark.parametrize(
    ("written", "seconds"), [("30", 30), ("1e3", 1000), ("'2.5'", 2.5), ("30s", 30), ("5 min", 300)]
)
def test_a_timeout_may_have_a_unit(loader, written, seconds):
    (group,) = loader.groups(f"timeout: {written}")
    assert group.workload.op.timeout == seconds


def test_a_list_holds_rows_and_a_mapping_is_crossed(loader):
    assert len(loader.ids("attrs: {dim: [0, -1, [0, 1]], keepdim: [true, false]}")) == 6
    (case,) = loader.cases("config: [{view: [16, 16], tile: [8, 8]}]")
    assert case.config == {"view": [16, 16], "tile": [8, 8]}
    assert loader.tails("shapes: {M: [1, 2], N: 3}\ninputs: {x: {shape: [M, N]}}") == ["M=1,N=3/base", "M=2,N=3/base"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("1e-5", 1e-5),
        ("1E3", 1000.0),
        ("010", 10),
        ("0x1F", 31),
        ("no", "no"),
        ("on", "on"),
        ("none", "none"),
        ("None", None),
        ("True", True),
        ("-inf", -math.inf),
        (".inf", math.inf),
        ("'inf'", "inf"),
        ("half", "half"),
        ("12:30", "12:30"),
        ("2026-01-02", "2026-01-02"),
        ("(0, 1)", (0, 1)),
        ("(b h) n -> b h n", "(b h) n -> b h n"),
        ("torch.half", DType("float16")),
    ],
)
def test_values_mean_what_a_python_user_means(loader, written, meant):
    (group,) = loader.groups(f"attrs: [{{a: {written}}}]")
    assert (group.workload.attrs["a"], type(group.workload.attrs["a"])) == (meant, type(meant))


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("shapes: [(512, 256)]", {"x": (512, 256)}),
        ("shapes: [(7,)]", {"x": (7,)}),
        ("shapes: [[]]", {"x": ()}),
        ("shapes: 37", {"x": (37,)}),
        ("shapes: [[1e3, 2**4]]", {"x": (1000, 16)}),
        ("inputs: [x, y]\nshapes: [{x: (4, 8), y: [1]}]", {"x": (4, 8), "y": (1,)}),
        ("inputs: {x: {shape: [min(M, N), K]}}\nshapes: [{K: 2 * M, M: 3, N: 5}]", {"x": (3, 6)}),
        ("inputs: {w: {shape: 'x.shape[-1:]'}, x: {}}\nshapes: [[2, 5]]", {"w": (5,), "x": (2, 5)}),
        ("inputs: {x: {shape: [B, 2]}}\nshapes: [{B: [3, 4]}]", {"x": (3, 4, 2)}),
        ("inputs: {x: {shape: [k + 1]}}\nattrs: {k: 2}\nshapes: null", {"x": (3,)}),
        ("outputs: {out: {shape: [x.numel() * 2]}}", {"x": (4,), "out": (8,)}),
    ],
)
def test_shapes(loader, text, shapes):
    (group,) = loader.groups(text)
    assert group.workload.shapes == shapes


def test_a_size_in_bytes_follows_the_dtype(loader):
    assert loader.ids("shapes: [{x: [32 // itemsize], NUMEL: 32}]\ndtypes: [float32, float16]") == [
        "t/golden/float32/8,NUMEL=32/base",
        "t/golden/float16/16,NUMEL=32/base",
    ]


@pytest.mark.parametrize(
    ("more", "is_attr"),
    [
        ("", True),
        ("attrs: {dim: [0, -1]}", True),
        ("golden: torch.sum(x, dim)", True),
        ("where: dim < x.ndim", True),
        ("kernel: {python: 'k.py:f', xfail: {when: dim == 0, reason: r}}", True),
        ("outputs: {out: {check: 'out.size(dim) == 8'}}", True),
        ("outputs: {out: {shape: [dim]}}", False),
        ("kernel: {c: 'k.c:f', args: 'x, out, dim'}", False),
        ("kernel: {command: [./run, '{dim}']}", False),
        ("inputs: {x: {domain: [0, dim]}}", False),
    ],
)
def test_a_row_sets_an_attr_or_a_symbol(loader, more, is_attr):
    (group,) = loader.groups(f"shapes: [{{x: [4, 8], dim: 1}}]\n{more}")
    assert (group.workload.attrs, group.workload.symbols) == (({"dim": 1}, {}) if is_attr else ({}, {"dim": 1}))


def test_dtypes(loader):
    text = """
        inputs: {x: {}, y: {}, i: {dtype: long}}
        dtypes: [floats, FP16, torch.int8, {out: half, x: float8_e4m3fn}]
    """
    workloads = [group.workload for group in loader.groups(text)]
    assert [workload.dtype for workload in workloads] == ["float32", "float16", "bfloat16", "int8", "float8_e4m3fn"]
    assert workloads[-1].dtypes == {"x": "float8_e4m3fn", "y": "float8_e4m3fn", "i": "int64", "out": "float16"}
    assert workloads[-1].key == "t/x=float8_e4m3fn,out=float16/4/base"


def test_inputs_and_outputs(loader):
    op = loader.op("""
        inputs:
          _hidden:
          x: {values: {uniform: [0, 1e2]}, nonzero: true, grad: false}
          i: {shape: [K], domain: [0, min(K, 9)], vary: false}
          c: {values: [inf, -0.0, 1]}
          p: {values: {python: "torch.randperm(K)[:2]"}}
        outputs: {a: {check: true}, b: {check: "close(b, golden.b)"}, x.grad: {tolerance: exact}}
        shapes: [{_hidden: [1], x: [2], c: [3], K: 4}]
    """)
    hidden, x, i, c, p = op.inputs
    assert (hidden.name, x.values.data, x.nonzero, x.grad) == ("_hidden", (0, 100.0), True, False)
    assert (i.shape, i.domain, i.vary) == (("K",), (0, "min(K, 9)"), False)
    assert (c.values.form, c.values.data, p.values.data) == ("repeat", (math.inf, 0, 1), ("torch.randperm(K)[:2]",))
    assert [each.check for each in op.outputs] == [(), ("close(b, golden.b)",), None]
    assert pickle.loads(pickle.dumps(op)) == op


@pytest.mark.parametrize(
    ("written", "table"),
    [
        ("exact", {"default": Tolerance("exact")}),
        ("{rtol: 1e-3}", {"default": Tolerance("close", rtol=1e-3)}),
        ("{compute: tf32}", {"default": Tolerance(compute="tfloat32")}),
        ("{FP16: {ulp: 2}}", {"default": Tolerance(), "float16": Tolerance("ulp", limit=2)}),
        (
            "{int8: torch, default: exact, signed_zero: true}",
            {"default": Tolerance("exact", signed_zero=True), "int8": Tolerance("torch", signed_zero=True)},
        ),
    ],
)
def test_tolerance(loader, written, table):
    assert loader.op(f"kernel: x\ntolerance: {written}").kernels["python"].tolerance == table


def test_a_kernel_has_its_own_axes_and_rules(loader):
    text = """
        requires: cuda
        config: {A: [1, 2]}
        skip: {when: dtype == 'fp16', reason: shared}
        kernels:
          plain: k.py:f
          own:
            triton: k.py:g
            grid: [cdiv(x.numel(), TUNED)]
            args: [x, out, min(B, 2), C=3]
            config: {B: 8}
            dtypes: [half, int8]
            variants: nan
            tolerance: exact
            xfail: {when: variant == 'nan', reason: mine, kind: mismatch}
    """
    cases = {case.id: (case.skip, case.xfail) for case in loader.cases(text)}
    assert cases == {
        "t/plain/float32/4/A=1/base": (None, None),
        "t/plain/float32/4/A=2/base": (None, None),
        "t/own/float16/4/B=8/base": ("shared", None),
        "t/own/float16/4/B=8/nan": ("shared", ("mine", "mismatch")),
        "t/own/int8/4/B=8/base": (None, None),
        "t/own/int8/4/B=8/nan": (None, ("mine", "mismatch")),
    }
    own = loader.op(text).kernels["own"]
    assert (own.form.args, own.requires) == ("x, out, min(B, 2), C=3", ("cuda", "triton"))
    assert own.tolerance["default"].form == "exact"


def test_a_library_need_not_be_built_yet(loader):
    assert loader.ids("kernel: {c: 'build/k.so:f', args: 'x, out'}\nrequires: npu") == ["t/c/float32/4/base"]


def test_promote(loader):
    assert not loader.op("golden: {python: torch.relu, promote: false}").promote
    assert not loader.op("golden: {c: 'k.c:f', args: 'x, out'}").promote


def test_the_kernel_option_replaces_every_kernel(loader):
    (spec,) = loader.specs("kernels: {a: x, b: x}", kernel="k.py:mine")
    assert [kernel_spec.form.target for kernel_spec in spec.op.kernels.values()] == ["k.py:mine"]


def test_extends_replaces_removes_merges_and_adds(loader):
    loader.write("family/ref.py", "")
    loader.write(
        "family/_base.yaml",
        """
        op: base
        golden: ref.py:f
        kernels: {old: x}
        inputs: {x: {nonzero: true, vary: false}, y: {}, z: {}}
        dtypes: ints
        attrs: {a: [1, 2]}
        skip: {reason: first, when: false}
        """,
    )
    (spec,) = loader.specs("""
        extends: family/_base.yaml
        kernel: k.py:f
        inputs: {x: {vary: null, scratch: true}, z: null}
        dtypes: half
        attrs: null
        skip: {reason: second}
    """)
    x, y = spec.op.inputs
    assert (x.nonzero, x.vary, x.scratch, y.name) == (True, True, True, "y")
    assert (spec.op.name, spec.dtypes, spec.attrs.size, list(spec.op.kernels)) == ("base", ("float16",), 1, ["python"])
    assert [each.reason for each in spec.skip] == ["first", "second"]
    assert (spec.op.golden.folder.name, spec.op.source) == ("family", ("run", "s.yaml"))


def test_only_the_suites_run(loader):
    text = "suites:\n  small:\n  big: {shapes: [[99]], dtypes: int8}\n  slow: {tags: manual}"
    assert loader.ids(text) == ["t/small/golden/float32/4/base", "t/big/golden/int8/99/base"]


def test_documents_that_inherit_suites_stay_apart(loader):
    loader.write("_base.yaml", "{golden: x, suites: {one: {}}}")
    loader.write("both.yaml", "{op: a, extends: _base.yaml}\n---\n{op: b, extends: _base.yaml}")
    assert len({spec.op.key for spec in load(["both.yaml"])}) == 2


def test_a_folder_is_collected_once_and_without_private_names(loader):
    for path in ("d/a.yaml", "d/sub/b.yml", "d/_c.yaml", "d/.e.yaml", "d/.git/f.yaml", "d/_g/h.yaml", "d/i.txt"):
        loader.write(path, f"{{op: '{path}', golden: x}}")
    assert [spec.op.name for spec in load(["d", "d/a.yaml"])] == ["d/a.yaml", "d/sub/b.yml"]


def test_a_linked_folder_is_collected(loader):
    real = loader.write("real/a.yaml", "{op: a, golden: x}").parent
    specs = loader.write("specs/b.yaml", "{op: b, golden: x}").parent
    (specs / "linked").symlink_to(real)
    (real / "back").symlink_to(specs)
    assert [spec.op.name for spec in load([specs])] == ["b", "a"]


def test_the_catalog(loader):
    specs = catalog()
    assert not [spec for spec in specs if spec.op.name.startswith("_")]
    assert matrix.count(specs, Selection(variants=("base",)), "cpu") > len(specs)
    assert {spec.op.source for spec in load_catalog_op("relu", kernel="k.py:f")} == {("check", "relu", "k.py:f")}
    assert loader.op("extends: softmax\nkernel: k.py:f").golden == load_catalog_op("softmax")[0].op.golden


def test_a_spec_can_be_changed_with_replace(loader):
    spec = replace(loader.specs("op: t")[0], dtypes=("int8",), variants=("nan",))
    assert [group.workload.key for group in matrix.groups([spec], Selection(), "cpu")] == [
        "t/int8/4/base",
        "t/int8/4/nan",
    ]


@pytest.mark.parametrize(
    ("where", "holds"),
    [
        ("dtype == 'FP16' and dtype == half and dtype == torch.float16 and x.dtype in ('bf16', 'f16')", True),
        ("dtype != 'half' or itemsize != 2 or not dtype.is_floating_point", False),
        ("x.is_floating_point() and not x.is_complex() and not int8.is_floating_point", True),
        ("'fp16'.is_floating_point and not 'int32'.is_floating_point", True),
        ("dtype is torch.float16 and x.dtype is half and dtype is not float32 and dtype is not None", True),
        ("torch.bool == bool and int32 in (bool, int) and float32 == float and dtype != float", True),
        ("device == 'cuda' and device == 'cuda:1' and device != 'cuda:0' and device != 'cpu'", True),
        ("x.shape == [4, 8] and x.ndim == 2 and x.numel() == 32 and x.size(-1) == 8", True),
        ("dim == [0, 1] and dim == (0, 1) and len(dim) == 2", True),
        ("1 < cdiv(x.size(0), B) < next_pow2(3)", True),
        ("kernel == 'python' and suite is None and variant == 'base'", True),
        ("false", False),
    ],
)
def test_where(loader, where, holds):
    text = f'kernel: x\nshapes: [[4, 8]]\ndtypes: half\nattrs: [{{dim: [0, 1]}}]\nconfig: {{B: 3}}\nwhere: "{where}"'
    assert len(loader.ids(text, device="cuda:1")) == holds


def test_variant_equals_its_label_its_parts_and_their_groups(loader):
    for word in ("nan+strided", "nan", "strided", "layouts"):
        assert loader.tails(f"variants: [nan+strided, inf]\nwhere: variant == '{word}'") == ["4/nan+strided"]


def test_the_specs_names_hide_the_built_in_ones(loader):
    assert loader.tails("attrs: {kernel: [1, 3], max: 2}\nwhere: kernel > max") == ["4/kernel=3,max=2/base"]
