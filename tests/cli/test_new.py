"""`opspec new` for an op that the catalog lacks."""

import pytest
from click.testing import CliRunner

from opspec.cli import group


@pytest.mark.parametrize(
    ("op", "advice"),
    [
        ("LayerNorm", "new layer_norm"),
        ("fused_softmax", "new softmax"),
        ("sigmiod", "new sigmoid"),
        ("fused_sofmax", "new softmax"),
        ("qq", "--catalog"),
    ],
)
def test_near_names_are_suggested_and_the_skeleton_is_no_op(tmp_path, op, advice):
    assert advice in CliRunner().invoke(group, ["new", op, "-o", str(tmp_path / "new.yaml")]).output
    lines = (tmp_path / "new.yaml").read_text().splitlines()
    assert {"golden: x.clone()", "kernel: x.clone()"} <= set(lines)
