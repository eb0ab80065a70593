"""Nothing fails in these cases, yet none may be shown as a pass."""

import pytest
import yaml

SPECS = {
    "ignored": {"golden": "x", "kernel": "-x", "outputs": {"out": {"check": True}}},
    "emptied": {"kernel": "x[:0]", "outputs": {"out": {"check": "out >= 0"}}},
    "only_nan": {"golden": "(-x * x - 1).sqrt()", "kernel": "x * math.nan"},
    "some_nan": {"golden": "x.sqrt()", "kernel": "x ** 0.5"},
    "no_gradient": {"golden": "x.argmax()", "kernel": "x.argmax()", "variants": ["grad"]},
    "computed": {
        "golden": "-x",
        "kernel": "-x",
        "inputs": {"x": {"values": {"python": "x.abs()"}}},
        "variants": ["strided", "nan"],
    },
    "drawn": {
        "golden": "-x",
        "kernel": "-x",
        "inputs": {"x": {"values": {"python": "torch.rand(x.shape)"}}},
        "variants": ["nan"],
    },
    "bounded": {"golden": "-x", "kernel": "-x", "inputs": {"x": {"domain": [0, 1]}}, "variants": ["nan", "ties"]},
    "broken_check": {"kernel": "x.relu()", "outputs": {"out": {"check": "out.sum(3) >= 0"}}},
    "inference": {"golden": "x * x", "kernel": "inference.py:square", "variants": ["grad"]},
    "replaced": {"golden": "F.silu(x)", "kernel": "replacing.py:silu"},
    "scoped": {"golden": "F.mish(x)", "kernel": "scoped.py:mish"},
}
FILES = {
    "inference.py": """
        import torch
        torch.set_grad_enabled(False)
        def square(x):
            return x ** 2
    """,
    "replacing.py": """
        import torch
        library = torch.library.Library("aten", "IMPL")
        library.impl("silu", torch.relu, "CPU")
        silu = torch.nn.functional.silu
    """,
    "scoped.py": """
        import torch
        def mish(x):
            with torch.library._scoped_library("aten", "IMPL") as library:
                library.impl("mish", torch.relu, "CPU")
                return torch.nn.functional.mish(x)
    """,
}


@pytest.fixture(scope="module")
def run(shared_project):
    for name, text in FILES.items():
        shared_project.write(name, text)
    specs = [{"op": op, "shapes": [[4, 8], [5, 8]], "variants": [], **spec} for op, spec in SPECS.items()]
    return shared_project.run(shared_project.write("a.yaml", yaml.safe_dump_all(specs)), "-j", 1)


@pytest.mark.parametrize(
    ("op", "variant", "status", "words"),
    [
        ("ignored", "base", "skip", "no element could be judged"),
        ("emptied", "base", "skip", "no element could be judged"),
        ("only_nan", "base", "skip", "`domain`"),
        ("some_nan", "base", "pass", ""),
        ("no_gradient", "grad", "skip", "no gradient"),
        ("inference", "grad", "pass", ""),
        ("computed", "strided", "skip", "does not reach the kernel"),
        ("computed", "nan", "pass", ""),
        ("drawn", "nan", "skip", "does not reach the kernel"),
        ("broken_check", "base", "error", "raised IndexError"),
        ("replaced", "base", "error", "aten::silu"),
        ("scoped", "base", "fail", "out"),
    ],
)
def test_status(run, op, variant, status, words):
    assert run.statuses(op=op, variant=variant) == {status}
    assert all(words in case["message"] for case in run.where(op=op, variant=variant))


def test_a_variant_that_a_domain_forbids_makes_no_case(run):
    assert {case["variant"] for case in run.where(op="bounded")} == {"base", "ties"}
