"""`opspec new` for an op that the catalog lacks."""

import pytest


@pytest.mark.parametrize(
    ("op", "advice"),
    [
        ("LayerNorm", "new layer_norm"),
        ("fused_softmax", "new softmax"),
        ("sigmiod", "new sigmoid"),
        ("qq", "--catalog"),
    ],
)
def test_near_names_are_suggested_and_the_skeleton_is_no_op(project, op, advice):
    assert advice in project.opspec("new", op).out
    lines = (project.path / f"specs/{op}.yaml").read_text().splitlines()
    assert {"golden: x.clone()", "kernel: x.clone()"} <= set(lines)
