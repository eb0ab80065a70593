"""`opspec check` on real signatures, on a module's functions, and within a context."""

import inspect
import shlex

import pytest
from click.testing import CliRunner

from opspec import load_catalog_op
from opspec.backends.signatures import fit
from opspec.cli import group

LIBRARY = """
import contextlib
from math import exp
from torch import tanh
import torch
import torch.nn.functional as F

def relu(x): return torch.where(x < 0, 0, x)
def relu_(x): return x.relu_()
def atan2(y, x): return torch.atan2(y, x)
def triton_softmax_fwd(inp, axis=-1): return (inp.float() - inp.float().logsumexp(axis, True)).exp().to(inp.dtype)
def rmsnorm(x, w, *, epsilon=1e-6): return F.rms_norm(x, w.shape, w, epsilon)
def rmsnorm_forward(x, w, eps): return rmsnorm(x, w, epsilon=eps), x
def embedding(weight, indices): return weight[indices]
def silu(x): return x * torch.sigmoid(1.1 * x)
def cumsum(x): return x.cumsum(-1)
def add(x, y, stream): return x + y
def tune(): pass
class LayerNorm(torch.nn.LayerNorm): pass

@contextlib.contextmanager
def registered(key):
    library = torch.library.Library("aten", "IMPL")
    library.impl("relu", lambda x: x.clamp(min=0), key)
    library.impl("tanh", lambda x: 2.01 * torch.sigmoid(2 * x) - 1, key)
    library.impl("threshold_backward", lambda gradient, x, threshold: gradient.clone(), key)
    library.impl("fill_.Scalar", lambda x, value: 1 / 0, key)
    yield
    library._destroy()

class Mode(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        return args[0] * args[0].abs() if func is torch.square else func(*args, **(kwargs or {}))

@contextlib.contextmanager
def rebound():
    own, F.silu = F.silu, lambda x: x * x.sigmoid()
    with Mode():
        yield
    F.silu = own
"""
QUICK = ("--dtype", "float32", "--variant", "base", "-j", "1")


@pytest.fixture(scope="module")
def folder(shared_project):
    shared_project.write("lib/mine.py", LIBRARY)
    shared_project.write("kept/silu.yaml", "# edited\n")
    return shared_project


def check(folder, *words):
    return folder.run(*words, *QUICK, command="check", env={"COLUMNS": "10000"})


@pytest.fixture(scope="module")
def whole(folder):
    return check(folder, "--library", "lib/mine.py", "--within", "lib/mine.py:registered('CPU')", "--output", "kept")


def verdicts(run):
    return {(case["op"], case["kernel"], case["status"]) for case in run.cases}


def test_a_library_runs_into_one_table(whole):
    assert whole.code == 1
    assert verdicts(whole) == {
        ("relu", "relu", "pass"),
        ("atan2", "atan2", "pass"),
        ("softmax", "triton_softmax_fwd", "pass"),
        ("rms_norm", "rmsnorm", "pass"),
        ("embedding", "embedding", "pass"),
        ("silu", "silu", "fail"),
        ("relu", "within", "pass"),
        ("tanh", "within", "fail"),
    }


@pytest.mark.parametrize(
    "words",
    [
        "matched 6 of 14 functions, to 6 catalog ops",
        "cumsum: has no parameter for dim: it takes (x), and the op gives (x, dim=...)",
        "rmsnorm_forward: the forward pass of rmsnorm",
        "add: needs stream",
        "relu_: works in place",
        "LayerNorm: a class",
        "rebound, registered, tune: no catalog op has the name",
        "replaces 2 catalog ops",
        "xlogy: the context does not replace it",
        "it has no case that could be tried here",
        "Not overwritten: silu.yaml",
    ],
)
def test_what_was_left_out_is_listed_with_the_reason(whole, words):
    assert words in whole.out


@pytest.fixture(scope="module")
def kept(whole, folder):
    calls = {"square": "torch.square", "silu": "F.silu", "exp": "torch.exp"}
    spec = "extends: {}\nshapes: [[37]]\nvariants: []\nkernels: {{mode: {{within: lib/mine.py:rebound, call: {}}}}}\n"
    modes = folder.write("modes.yaml", "---\n".join(spec.format(*each) for each in calls.items()))
    unbound = folder.write("unbound.yaml", "extends: cumsum\nvariants: []\nkernel: lib/mine.py:cumsum")
    return folder.run("kept/relu.yaml", "kept/embedding.yaml", modes, unbound, *QUICK, "--variant", "grad")


def test_kept_specs_run_and_a_backward_runs_within_the_context(kept, folder):
    assert (folder.path / "kept/silu.yaml").read_text() == "# edited\n"
    assert kept.statuses(kernel="embedding") == kept.statuses(kernel="relu") == {"pass"}
    assert {case["evidence"]["output"] for case in kept.where(kernel="within", variant="grad")} == {"x.grad"}


def test_a_mode_or_a_rebound_function_replaces_an_op_and_one_passed_through_is_skipped(kept):
    found = {(case["op"], case["status"]) for case in kept.where(kernel="mode", variant="base")}
    assert found == {("square", "fail"), ("silu", "pass"), ("exp", "skip")}


def test_a_call_that_does_not_bind_shows_options_that_do(kept, folder):
    assert kept.kinds(op="cumsum") == {"load"}
    _, takes, gives, advice, *_ = kept.where(op="cumsum")[0]["message"].splitlines()
    assert (takes.split()[-1], gives.partition("(")[2]) == ("(x)", "x, dim=...)")
    options = shlex.split(advice.partition("try: ")[2])
    assert options == ["--args", "x", "--where", "dim == -1"]
    spec, *_ = load_catalog_op("cumsum", kernel=f"{folder.path}/lib/mine.py:cumsum", args="x", where="dim == -1")
    assert [each.form.args for each in spec.op.kernels.values()] == ["x"]
    assert list(spec.op.source[-4:]) == options


def test_where_holds_besides_the_ops_own():
    from opspec.plan.matrix import groups
    from opspec.plan.selection import Selection

    def ids(**options):
        specs = load_catalog_op("var", kernel="torch.var", **options)
        return {
            case.id
            for group in groups(specs, Selection(variants=("base", "scalar", "nan")), "cpu")
            for case in group.cases
        }

    assert set() < ids(where="dim == 0 or x.ndim == 0") == {each for each in ids() if "dim=0" in each}


@pytest.mark.parametrize(
    ("function", "inputs", "attrs", "args"),
    [
        (lambda c, a, b, alpha, beta: 0, "bias x y", "beta alpha", "bias, x, y, alpha, beta"),
        (lambda a, b, bias=None: 0, "bias x y", "", "x, y, bias"),
        (lambda x, scale, eps, offset=0.0: 0, "x normalized_shape weight", "eps", "x, weight, eps"),
        (lambda t, sizes, g, eps: 0, "x normalized_shape weight", "eps", "x, normalized_shape, weight, eps"),
        (lambda x, keepdim=False, axis=None: 0, "x", "dim", "x, axis=dim"),
        (lambda *args, **kwargs: 0, "x y", "dim", "x, y, dim=dim"),
    ],
)
def test_arguments_are_fitted_to_a_signature(function, inputs, attrs, args):
    found = fit(inspect.signature(function), inputs.split(), attrs.split())
    assert (found.args, found.lacks, found.needs) == (args, (), ())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("softmax", "give OP and KERNEL"),
        ("--library lib/mine.py --args x", "for one kernel"),
        ("--within 'with gems'", "expected a call that gives a context manager"),
    ],
)
def test_bad_usage(words, message):
    run = CliRunner().invoke(group, ["check", *shlex.split(words)])
    assert (run.exit_code, message in run.output) == (2, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("softmax torch.softmax --args 'x, dimm'", "--args: unknown name 'dimm'; did you mean 'dim'?"),
        ("softmax torch.softmax --where 'dim ='", "--where: 'dim =' is not an expression"),
        ("softmax torch.softmax --where 'dim == 0, x.ndim == 2'", "--where: join conditions with `and`"),
        ("abs --library no_such_module -j 1", "no_such_module: it cannot be imported"),
    ],
)
def test_bad_options(folder, words, message):
    run = folder.opspec("check", *shlex.split(words))
    assert run.code == 2
    assert message in run.err
