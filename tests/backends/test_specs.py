"""The specs that the repository ships."""

import importlib.util
from collections import Counter

import pytest

# Op and kernel -> the extra that it needs.
ANYWHERE = {
    ("abs", "c"): None,
    ("cumsum", "command"): None,
    **{(f"bitwise_{name}", "cpp"): None for name in ("and", "or", "xor", "not")},
    **{(op, "triton"): "triton" for op in ("clamp", "log1p", "softmax", "rms_norm", "matmul", "flash_attention")},
}
ON_A_CPU = {
    ("relu", "pypto"): "pypto",
    **{(f"bitwise_{name}", "paddle"): "paddle" for name in ("and", "or", "xor", "not")},
}
ON_A_GPU = {("row_sum", "cuda"): None}


@pytest.mark.parametrize(
    ("device", "kernels"), [("cpu", ON_A_CPU), pytest.param("cuda", ON_A_GPU, marks=pytest.mark.gpu)]
)
def test_they_pass(project, root, device, kernels):
    not_ours = ("liger", "fla", "conch", "torchao")
    folders = [folder for folder in (root / "specs").iterdir() if folder.name not in not_ours]
    run = project.run(*folders, device=device, timeout=1500)
    assert run.code == 0, run.out
    assert run.report["summary"]["pass"] >= 300
    for (op, kernel), extra in (ANYWHERE | kernels).items():
        if extra is None or importlib.util.find_spec(extra):
            # A lone subnormal may be flushed, so zeros would pass its case.
            cases = [case for case in run.where(op=op, kernel=kernel) if "all-zero" not in case["message"]]
            assert {case["status"] for case in cases} == {"pass"}, (op, kernel)
    counts = Counter(case["kernel"] for case in run.cases if case["op"].startswith("bitwise"))
    assert counts == {"cpp": 120, "paddle": 120, "cinn": 120}
