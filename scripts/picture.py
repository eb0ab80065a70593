"""Remake docs/table.svg, the README's picture, from a real run: python scripts/picture.py (needs Triton)."""

from __future__ import annotations

import io
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console

from opspec.report import files, terminal

PICTURE = Path(__file__).parent.parent / "docs" / "table.svg"
KERNELS = """\
import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, mask=at < n) + tl.load(y + at, mask=at < n), mask=at < n)


@triton.jit
def relu(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, mask=at < n)
    tl.store(out + at, tl.where(value < 0, 0, value), mask=at < n)
"""
# The fault: relu's grid rounds down, so the last, partial block is never launched.
SPECS = """\
op: add
golden: torch.add
kernel: {triton: kernels.py:add, grid: "cdiv(x.numel(), BLOCK)", args: "x, y, out, x.numel()"}
inputs: [x, y]
shapes: [[1], [781], [32, 64]]
dtypes: [floats, int32]
config: {BLOCK: [128, 256]}
---
op: relu
golden: torch.relu
kernel: {triton: kernels.py:relu, grid: "x.numel() // BLOCK", args: "x, out, x.numel()"}
shapes: [[256], [781], [1000], [32, 64]]
dtypes: floats
config: {BLOCK: [128, 256]}
---
op: softmax
golden: torch.softmax(x, -1)
kernels: {torch: "F.softmax(x, -1)"}
dtypes: floats
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "kernels.py").write_text(KERNELS)
        (folder / "ops.yaml").write_text(SPECS)
        subprocess.run([sys.executable, "-m", "opspec", "run", "ops.yaml", "--json", "run.json"], cwd=folder)
        results = files.read([folder / "run.json"])
    if [group.result.kind for group in results.groups()] != ["unwritten"]:
        sys.exit("The run should have shown one fault, an unwritten tail.")
    console = Console(record=True, file=io.StringIO(), width=88)
    console.print("$ opspec run ops.yaml\n", style="bold", highlight=False)
    terminal.show(results, console=console)
    # Rich links a web font; the picture must stand alone.
    svg = re.sub(r"\s*@font-face \{.*?\}|\s*<!--.*?-->", "", console.export_svg(title="", unique_id="t"), flags=re.S)
    PICTURE.write_text(svg.replace("Fira Code,", "Menlo, DejaVu Sans Mono, Consolas,"), encoding="utf-8")


if __name__ == "__main__":
    main()
