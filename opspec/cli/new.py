"""`opspec new`."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import click

from opspec.cli import Refusal
from opspec.spec.expression import Expr
from opspec.spec.load import catalog
from opspec.spec.op import Op
from opspec.spec.write import create, flow

_KERNEL = """\
# A stand-in, so that the spec runs. Put your own kernel here; a path is relative to this file:
#   kernel: my_kernels.py:{function}
#   kernel: {{triton: my_kernels.py:{function}, grid: "cdiv(out.numel(), 256)", args: "{arguments}"}}
#   kernel: {{c: my_kernels.cpp:{function}, args: "{arguments}"}}
kernel: {kernel}
"""
_EXCEPTIONS = """\
# tolerance: {{rtol: 1e-3, atol: 1e-5}}    # by default, only what rounding can explain
# skip: [{{when: "dtype == 'bfloat16'", reason: not written yet}}]
# xfail: [{{when: "variant == 'nan'", reason: drops NaN}}]
"""
FROM_CATALOG = f"""\
op: {{name}}
# The catalog gives the golden, the inputs, shapes, dtypes and variants. A key here replaces the catalog's.
extends: {{name}}

# A Python kernel is called as {{function}}({{parameters}}).
{_KERNEL}
{{narrowing}}# dtypes: [float32, float16]
# variants: [values, edges]
{_EXCEPTIONS}"""
FROM_SCRATCH = f"""\
op: {{name}}

# What is right: an expression, torch.name, or file.py:name. Put your own op's here; it is run in float64.
golden: x.clone()

{_KERNEL}
inputs: [x]                              # in the order of the call
shapes: [[1], [37], [5, 1027]]           # sizes that cross the edges of your tiles
dtypes: [float32, float16, bfloat16]
variants: all                            # special values, other layouts, edge sizes
# attrs: {{{{alpha: [1, 0.5]}}}}               # more arguments, for kernel and golden
# config: {{{{BLOCK: [64, 1024]}}}}            # for the kernel alone
{_EXCEPTIONS}"""


def _near(op: str, known: Iterable[str]) -> list[str]:
    """Other spellings, then the ops that the name holds, as `fused_softmax` does, then likely misprints."""
    plain = {name.replace("_", ""): name for name in known}
    words = re.findall(r"[a-z0-9]+", op.lower())
    runs = ["".join(words[at : at + size]) for size in range(len(words), 0, -1) for at in range(len(words) - size + 1)]
    found = [*(run for run in runs if run in plain), *get_close_matches("".join(words), plain, cutoff=0.7)]
    found += [each for word in words for each in get_close_matches(word, plain, cutoff=0.85)]
    return [plain[each] for each in dict.fromkeys(found)][:3]


def _stand_in(op: Op) -> str:
    assert op.golden
    form = op.golden
    settings = {**({"args": form.args} if form.args else {}), **form.options}
    return flow({form.backend: form.target, **settings} if settings else form.target)


def _narrowing(attrs: Mapping[str, Any], inherited: Expr | None) -> str:
    """Shape rows set attrs too, so `attrs` alone would not keep other values from a kernel."""
    rule = " and ".join(f"{name} == {value!r}" for name, value in attrs.items())
    if inherited:  # which this key replaces
        rule += f" and ({inherited.source})"
    return f"# where: {json.dumps(rule)}    # for a kernel that supports only these values\n" if attrs else ""


@click.command()
@click.argument("op")
@click.option("-o", "--output", metavar="FILE", type=click.Path(path_type=Path), help="Default: specs/OP.yaml.")
def command(op: str, output: Path | None) -> None:
    """Write a commented spec to start from. It extends the catalog's OP, if there is one."""
    from opspec.plan.matrix import groups
    from opspec.plan.selection import Selection

    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]{0,199}", op):
        raise Refusal(
            f"{op!r} cannot name an op: start with a letter, and go on with letters, digits, _, . or -, up to 200"
        )
    known = {spec.op.name: spec for spec in reversed(catalog())}
    names = {"name": flow(op), "function": re.sub(r"\W", "_", op)}
    if spec := known.get(op):
        inputs = spec.op.passed
        attrs = next(iter(groups([spec], Selection(), "cpu"))).workload.attrs
        text = FROM_CATALOG.format(
            **names,
            kernel=_stand_in(spec.op),
            narrowing=_narrowing(attrs, spec.where),
            parameters=", ".join([*inputs, *(f"{name}=..." for name in attrs)]),
            arguments=", ".join([*inputs, "out", "out.numel()"]),
        )
    else:
        text = FROM_SCRATCH.format(**names, kernel="x.clone()", arguments="x, out, out.numel()")
    path = output or Path("specs", f"{op}.yaml")
    _create(path, text)
    if not spec:
        near = " or ".join(f"`opspec new {name}`" for name in _near(op, known))
        advice = f"Did you mean {near}?" if near else "`opspec list --catalog` shows its ops."
        click.echo(f"The catalog has no {op!r}, so this is a skeleton that needs a golden too. {advice}")
    click.echo(f"Wrote {path}. Put your kernel in it, then: {shlex.join(['opspec', 'run', str(path)])}")


def _create(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        create(path, text)
    except OSError as error:
        reason = "it is there already" if path.exists() else error.strerror
        raise Refusal(f"cannot write {path}: {reason}. Name another file with --output.") from None
