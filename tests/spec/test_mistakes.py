"""Each mistake is told with its place, and limits are kept."""

import pytest

from opspec.spec.errors import SpecError
from opspec.spec.load import load, load_catalog_op

BOMB = "attrs:\n  a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"  a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(30)
)
DEEP_ALIASES = "attrs:\n  a0: &a0 [1]\n" + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99))
HUNDRED = list(range(100))


def suites(count):
    return f"suites: {{{', '.join(f's{n}: {{}}' for n in range(count))}}}"


MISTAKES = [
    ("dtypes: [float32, flaot16]", "1:19", "unknown dtype 'flaot16'; did you mean 'float16'?"),
    ("dtype: half", "1:1", "did you mean 'dtypes'?"),
    ("inputs: {x: {nonzer: true}}", "1:14", "did you mean 'nonzero'?"),
    ("inputs: [x, x]", "1:13", "named twice"),
    ("inputs: [x, 2y]", "1:13", "cannot be a name"),
    ("inputs: {x: {vary: no}}", "1:20", "expected true, false or row"),
    ("inputs: {x: {domain: [1, 0]}}", "1:22", "[low, high]"),
    ("inputs: {x: {domain: [0, MM]}}\nshapes: [{x: [1], M: 2}]", "1:26", "did you mean 'M'?"),
    ("inputs: {x: {values: {file: no.npy}}}", "1:29", "there is no file"),
    ("inputs: {x: {values: {normal: [0, 1], uniform: [0, 1]}}}", "1:22", "exactly one"),
    ("outputs: {out: {check: 'clsoe(out, x)'}}", "1:24", "did you mean 'close'?"),
    ("kernel: torch.neg(x, out=out)", "1:9", "'out' is an output"),
    ("outputs: {w.grad: {}}", "1:11", "unknown input 'w'"),
    ("variants: [nan, transpose]", "1:17", "did you mean 'transposed'?"),
    ("variants: nan+inf", "1:11", "cannot be combined"),
    ("tolerance: {rtol: -1}", "1:19", "0 or more"),
    ("tolerance: {ulp: 1, atol: 1}", "1:12", "either"),
    ("tolerance: {fp16: exact, half: auto}", "1:26", "repeated key"),
    ("tolerance: {cosine: 0}", "1:21", "from 0.5 to under 1, such as 0.999"),
    ("tolerance: {cosine: 1e-3}", "1:21", "such as 0.999"),
    ("tolerance: {may_miss: 0.99}", "1:23", "such as 0.001"),
    ("tolerance: {rms: 1}", "1:18", "under 1"),
    ("tolerance: exat", "1:12", "did you mean 'exact'?"),
    ("tolerance: 1e-3", "1:12", "{rtol: 1e-3, atol: 1e-3}"),
    ("requires: triton, cuda", "1:11", "as a list"),
    ("tags: manual, slow", "1:7", "as a list"),
    ("dtypes: float32, float16", "1:9", "as a list"),
    ("timeout: 0", "1:10", "a positive time"),
    ("timeout: 30ms", "1:10", "such as 30, 30s, 5m or 1h"),
    ("version: 2", "1:10", "version 1"),
    ("op: a\nop: b", "2:1", "repeated key 'op'; it is also on line 1"),
    ("op: null", "1:1", "`op` is missing"),
    ("golden: null", "1:1", "`golden` is missing"),
    ("golden: torch.sum(x, dimm)\nattrs: {dim: 0}", "1:9", "did you mean 'dim'?"),
    ("golden: x * B\nconfig: {B: 1}", "1:9", "differs between kernels"),
    ("golden: x if kernel == 'a' else -x", "1:9", "differs between kernels"),
    ("inputs: {x: {values: len(kernel)}}", "1:22", "differs between kernels"),
    ("golden: 'x +'", "1:9", "is not an expression"),
    ("kernel: kk.py:f", "1:9", "did you mean 'k.py'?"),
    ("kernel: k.py", "1:9", "name the function"),
    ("kernel: k.c:f", "1:9", "long form"),
    ("kernel: {tritn: 'k.py:f'}", "1:9", "did you mean 'triton'?"),
    ("kernel: {triton: 'k.py:f'}", "1:18", "needs a grid"),
    ("kernel: {triton: 'k.py:f', grid: BLOK, config: {BLOCK: 1}}", "1:34", "did you mean 'BLOCK'?"),
    ("kernel: {python: 'k.py:f', framework: nmpy}", "1:39", "did you mean 'numpy'?"),
    ("kernel: {c: 'k.c:f', args: x, out}", "1:31", "in quotes"),
    ("kernel: {c: 'k.c:f', args: 'x,, out'}", "1:28", "not an argument list"),
    ("kernel: {c: 'k.c:f', args: 'x, outt'}", "1:28", "did you mean 'out'?"),
    ("kernel: {c: 'k.c:f', flags: {O: 3}}", "1:29", "for `flags`"),
    ("kernel: x\nkernels: {a: x}", "2:1", "not both"),
    ("shapes: [[4, -1]]", "1:14", "cannot be negative"),
    ("shapes: [[1.5]]", "1:11", "whole number"),
    ("shapes: [[2 - 3]]", "1:11", "this is -1"),
    ("shapes: [[1 // (itemsize - 4)]]", "1:11", "by zero"),
    ("shapes: [512, 256]", "1:9", "[[512, 256]] for one shape, or [[512], [256]] for several"),
    ("shapes: [512x256]", "1:10", "[512, 256]"),
    ("shapes: [[min(4, 5]]", "1:11", "in quotes"),
    ("shapes: [[x.shape[0]]]", "1:18", "in quotes"),
    ("shapes: []", "1:9", "no case"),
    ("shapes: [{x: [A], A: B, B: A}]", "1:22", "depends on itself"),
    ("shapes: [{xx: [4]}]", "1:10", "no shape for the input 'x'"),
    ("shapes: [{M: 1, N: 2}, {M: 3}]\ninputs: {x: {shape: [M, N]}}", "1:24", "does not set 'N'"),
    ("shapes: [[4]]\ninputs: {x: {shape: [3]}}", "1:10", "no input takes this shape"),
    ("shapes: [{N: -4}]\ninputs: {x: {shape: [N]}}", "1:14", "negative"),
    ("shapes: [{}]", "1:10", "no shape for the input 'x'"),
    ("shapes:\n  N: 64, 128\ninputs: {x: {shape: [N]}}", "2:6", "as a list"),
    ("config:\n  BLOCK: 64, 128", "2:10", "as a list"),
    ("attrs: {x: 1}", "1:8", "both an attr and a tensor"),
    ("attrs: {a: []}", "1:12", "no case"),
    ("config: {a: 1}\nattrs: {a: 1}", "1:9", "in `config`"),
    ("dtypes: [{z: half}]", "1:9", "unknown tensor 'z'"),
    ("where: dtype == 'flaot16'", "1:8", "did you mean 'float16'?"),
    ("where: variant != 'nna'", "1:8", "did you mean 'nan'?"),
    ("where: x.sum() > 0", "1:8", "`x.sum` is not allowed here"),
    ("where: open('made', 'w')", "1:8", "not available while cases are listed"),
    ("where: x.size(1) > 0", "1:8", "out of range"),
    ("where: x.is_complex", "1:8", "write `is_complex()` after a tensor"),
    ("where: x.ndim > 1, x.numel() > 9", "1:8", "join conditions with `and`"),
    ("skip: {when: (dtype == half, x.ndim > 1), reason: r}", "1:14", "join conditions with `and`"),
    ("skip: [{when: true}]", "1:8", "`reason` is missing"),
    ("xfail: {reason: r, kind: mismach}", "1:26", "did you mean 'mismatch'?"),
    ("suites: {a: {suites: {}}}", "1:14", "a suite cannot have"),
    ("extends: sofmax", "1:10", "did you mean 'softmax'?"),
    ("extends: none.yaml", "1:10", "there is no file"),
    ("extends: s.yaml", "1:10", "cycle: s.yaml -> s.yaml"),
    ("inputs:\n\tx: {}", "2:1", "tab"),
    ("op:\xa0a\ntimeout: 1", "2:8", "no-break space"),
    ("```yaml", "1:1", "Markdown fence"),
    ("op: !!python/name:os.system a", "1:5", "YAML tag"),
    ("attrs: &a {b: *a}", "1:15", "anchor"),
    ("where: 9 ** 9 ** 9 > 0", "1:8", "too large"),
    ("where: 1 << 10 ** 12", "1:8", "too large"),
    ("where: len(((0,) * 999,) * 999)", "1:8", "too large"),
    ("where: len('%9999999999d' % 1)", "1:8", "needs numbers"),
    (f"where: {'-' * 5000}1", "1:8", ""),
    (f"where: {'1+' * 100}1", "1:8", "nested more than"),
    (f"where: {'1+' * 9999}1", "1:8", "limit of 10,000"),
    (f"op: {'[' * 500}", "1:36", "limit of 32"),
    (BOMB, "7:12", "limit of 100,000"),
    (DEEP_ALIASES, "31:14", "limit of 32"),
    (f"# {'.' * 2**22}", "1:1", "limit of 4 MiB"),
    (f"attrs: {dict.fromkeys('abcdefgh', HUNDRED)}", "1:1", "limit of 10,000,000 cases"),
    (f"config: {dict.fromkeys('abc', HUNDRED)}", "1:1", "limit of 100,000"),
    (f"shapes: {[[n] for n in range(1000)]}\n{suites(600)}", "1:1", "repeat more than the limit of 1,000,000"),
    (f"tags: [{'a,' * 10**5}]", "1:200002", "limit of 100,000 values"),
    (suites(1001), "1:1", "limit of 1,000 specs"),
    (f"config: {dict.fromkeys('ab', HUNDRED * 3)}\n{suites(300)}", "1:1", "limit of 10,000,000 cases"),
]


@pytest.mark.parametrize(("text", "place", "words"), MISTAKES, ids=[text[:40] for text, _, _ in MISTAKES])
def test_one_mistake_gives_one_line(loader, text, place, words):
    (line,) = loader.mistakes(text)
    assert line.startswith(f"s.yaml:{place}: ")
    assert words in line


def test_all_mistakes_are_told_at_once_and_once(loader):
    loader.write("d/_base.yaml", "golden: x\ntimeout: soon\nsuites: {a: {}, b: {}}")
    loader.write("d/a.yaml", "op: a\nextends: _base.yaml\ndtypes: [hal, flot]\nshapes: [[-1]]\ninputs: {x: {shap: 1}}")
    loader.write("d/b.yaml", "op: b\nextends: _base.yaml\nwhere: M > 1\n---\n- a list")
    loader.write("d/c.yaml", "op: [")
    with pytest.raises(SpecError) as caught:
        load(["d", "gone.yaml"])
    assert [str(problem.place) for problem in caught.value.problems] == [
        "d/_base.yaml:2:10",
        "d/a.yaml:3:10",
        "d/a.yaml:3:15",
        "d/a.yaml:4:11",
        "d/a.yaml:5:14",
        "d/b.yaml:3:8",
        "d/b.yaml:5:1",
        "d/c.yaml:2:1",
        "gone.yaml",
    ]


def test_what_extends_repeats_is_limited_and_what_is_replaced_does_not_count(loader):
    loader.write("_base.yaml", f"golden: x\nshapes: {[[n] for n in range(1000)]}")
    child = "---\n{op: o%d, extends: _base.yaml%s}\n"
    assert len(load([loader.write("own.yaml", "".join(child % (n, ", shapes: [[1]]") for n in range(600)))])) == 600
    with pytest.raises(SpecError, match=r"all.yaml:\d+:1: .* limit of 1,000,000"):
        load([loader.write("all.yaml", "".join(child % (n, "") for n in range(600)))])


def test_a_cycle_through_other_files(loader):
    loader.write("a.yaml", "extends: b.yaml")
    loader.write("b.yaml", "op: b\nextends: a.yaml")
    assert loader.mistakes("extends: a.yaml") == ["b.yaml:2:10: `extends` makes a cycle: a.yaml -> b.yaml -> a.yaml"]


def test_two_specs_may_share_an_op_but_no_id(loader):
    first = "op: t\ngolden: x\nshapes: [[4]]\nvariants: []\n---\nop: t\ngolden: x\nshapes: %s\nvariants: []"
    assert len(loader.ids(first % "[[5]]")) == 2
    (line,) = loader.mistakes(first % "[[5], [4]]")
    assert line.startswith("s.yaml:6:1: the spec at s.yaml:1:1 has the case t/golden/float32/4/base too")


def test_a_selection_that_names_nothing(loader):
    assert "no selected case has the id" in loader.mistakes("op: t", ids=("t/golden/float32/5/base",))[0]
    assert loader.mistakes("op: t", variants=("nna",)) == ["--variant: unknown variant 'nna'; did you mean 'nan'?"]
    with pytest.raises(SpecError, match="did you mean 'softmax'"):
        load_catalog_op("softmx")


def test_a_message_holds_no_escape_code(loader):
    (line,) = loader.mistakes('kernel: "\\e[31m/k.c:f"')
    assert "\x1b" not in line
    assert "\\x1b[31m" in line
