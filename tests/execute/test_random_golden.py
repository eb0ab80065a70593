"""A random golden gives no pass and no failure."""

import pytest
import yaml

GOLDENS = """
    import random
    import numpy as np
    import torch
    import torch.nn.functional as F
    KEPT = torch.Generator()
    def python(x): return x * random.random()
    def kept(x): return x * torch.rand((), generator=KEPT)
    def seeded(x):
        torch.manual_seed(0)
        return F.dropout(x)
    def local(x): return x * np.random.default_rng(0).random()
"""
RANDOM = {
    "dropout": {"golden": "F.dropout(x)"},
    "seldom": {"golden": "F.dropout(x, 0.05)"},
    "numpy": {"golden": "x * np.random.rand()"},
    "unseeded": {"golden": "x * np.random.default_rng().random()"},
    "python": {"golden": "g.py:python"},
    "kept": {"golden": "g.py:kept"},
    "size": {"golden": "x[torch.rand(x.shape) < 0.5]"},
}
REPEATABLE = {
    "never": {"golden": "F.dropout(x, 0.0)"},
    "inference": {"golden": "F.dropout(x, training=False)"},
    "unused": {"golden": "x + 0 * torch.rand_like(x)"},
    "seeded": {"golden": "g.py:seeded", "kernel": "g.py:seeded"},
    "local": {"golden": "g.py:local", "kernel": "g.py:local"},
    "random_kernel": {"golden": "x", "kernel": "x + 0 * torch.rand_like(x)"},
    "weights": {side: {"python": "torch.nn.Linear", "init": "8, 3"} for side in ("golden", "kernel")},
    "checked": {"golden": "F.dropout(x)", "outputs": {"out": {"check": "out.sign() == x.sign()"}}},
}


def run_on(project, device):
    project.write("g.py", GOLDENS)
    common = {"kernel": "x.clone()", "shapes": [[4, 8], [1, 8]], "variants": ["negative"]}
    specs = [{"op": op, **common, **spec} for op, spec in (RANDOM | REPEATABLE).items()]
    return project.run(project.write("a.yaml", yaml.safe_dump_all(specs)), "-j", 1, device=device)


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def run(shared_project, request):
    return run_on(shared_project, request.param)


@pytest.mark.parametrize("op", RANDOM)
def test_it_is_an_error(run, op):
    assert (run.statuses(op=op), run.kinds(op=op)) == ({"error"}, {"golden"})
    assert all("the golden is random" in case["message"] for case in run.where(op=op))


@pytest.mark.parametrize("op", REPEATABLE)
def test_a_draw_that_changes_no_compared_output_is_none(run, op):
    assert run.statuses(op=op) == {"pass"}
