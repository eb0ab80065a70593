"""The script that shows a failure without opspec. It holds only the checks that its failure needs."""

from __future__ import annotations

import re
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from opspec.execute.guarded_call import GuardedCall
from opspec.execute.invocation import UPSTREAM, WEIGHT, Invocation
from opspec.execute.samples import Sample
from opspec.inputs.generate import written_inputs
from opspec.plan.case import Workload
from opspec.repro.dump import Unsupported
from opspec.repro.dump.backends import FORMS
from opspec.repro.dump.codegen import Function, literal, loading, quoted
from opspec.repro.dump.manifest import POISON, Stored

if TYPE_CHECKING:
    from opspec.repro.replay_job import Replay

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("opspec.repro.dump"), trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
)
_TEMPLATES.filters.update(literal=literal, quoted=quoted)
_SCRIPT = _TEMPLATES.get_template("repro.py.jinja")
_NO_BFLOAT16 = "Triton's own interpreter lacks bfloat16, so set DEVICE to 'cuda' and CAVEAT to '' and use a GPU"


def _views(value: Any) -> Iterator[Stored]:
    if isinstance(value, Stored):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _views(item)


class _Call:
    """One call of the kernel, as two functions of the script: one gives its values, and one makes it."""

    def __init__(
        self, replay: Replay, workload: Workload, sample: Sample, stored: dict[str, Any], prefix: str = ""
    ) -> None:
        self.prefix, self.caveat = prefix, ""
        guarded = GuardedCall(workload, replay.example.case, replay.device, replay.ctx)
        self.device, form = guarded.device, guarded.kernel_spec.form
        self.invocation, _ = guarded.prepare(sample)
        call = self.invocation.call(replay.example.case.config, guarded.device)
        views = [view for view in _views(stored) if 0 not in view.shape]
        files = Counter(view.file for view in views)
        shared = {view.file: view for view in views if files[view.file] > 1}
        names = {file: f"storage{number}" for number, file in enumerate(shared)}
        self.storages = {names[file]: loading(view) for file, view in shared.items()}
        self.values = {name: literal(value, names) for name, value in stored.items()}
        self.values |= {name: f"blank({[*t.shape]}, {t.dtype})" for name, t in call.outputs.items()}
        self.scope, self.function = call.scope, Function(call.scope, [*self.values])
        self.context: dict[str, Any] = {}
        try:
            if form.backend not in FORMS:
                raise Unsupported(f"opspec has no script for a `{form.backend}` kernel")
            self.context = FORMS[form.backend](self.function, form, guarded.loaded.kernel, call)
        except Unsupported as reason:
            self.caveat = f"this script cannot show the fault, and only loads the data: {reason}"
            self.function.body = ["sys.exit(2)"]


def _leaves(invocation: Invocation) -> dict[str, str]:
    """What gets a gradient, each with its place in the script's `values`."""
    places = {}
    for name in invocation.leaves:
        key, bracket, index = (WEIGHT + name, "", "") if WEIGHT + name in invocation.values else name.partition("[")
        places[name] = f"values[{quoted(key)}]{bracket}{index}"
    return places


def _comments(about: Mapping[str, Any]) -> list[str]:
    lines = [about["id"], *textwrap.wrap(f"{about['kind']}: {about['message'].partition(chr(10))[0][:1000]}", 116)]
    return [line if line.isprintable() else ascii(line) for line in lines]


def written(
    replay: Replay, stored: Mapping[str, dict[str, Any]], about: Mapping[str, Any], folder: Path
) -> tuple[str, str]:
    """The script, and its caveat. Files that it needs beside it go into `folder`."""
    example, oracle = replay.example, replay.sample.oracle
    op, kernel_spec = example.workload.op, example.workload.op.kernels[example.case.kernel]
    calls = [last := _Call(replay, example.workload, replay.sample, stored["inputs"])]
    if replay.before and replay.earlier:
        calls.insert(0, _Call(replay, replay.before, replay.earlier, stored["earlier_inputs"], "earlier_"))
    for name, content in last.context.get("files", {}).items():
        (folder / name).write_text(content, encoding="utf-8")
    names = last.invocation.names or ["out"]
    settings = {output.name: output for output in op.outputs}
    checks = Function({**last.scope, **dict.fromkeys(names)}, [*dict.fromkeys([*last.values, *names])])
    for check in (check for output in op.outputs if output.name in names for check in output.check or ()):
        checks.body.append(f"yield {quoted(check)}, {checks.expression(check)}")
    compared = {}
    for name in stored["golden"]:
        if name not in settings or settings[name].check is None:
            given = {key: stored[key][name] for key in ("golden", "allowed", "also_right") if name in stored[key]}
            compared[name] = oracle.dtypes[name], given
    used = {name for function in (checks, *(call.function for call in calls)) for name in function.used}
    interpreted = last.device.type == "cpu" and "triton" in sys.modules
    doubted = interpreted and any(view.dtype == "bfloat16" for view in _views([stored["inputs"], stored["output"]]))
    writable = written_inputs(example.workload)
    source = _SCRIPT.render(
        **last.context,
        form=not last.caveat and kernel_spec.form.backend,
        folder=kernel_spec.form.folder,
        comments=_comments(about),
        kind=about["kind"],
        cause=about["cause"],
        device=last.device.type,
        interpreted=interpreted,
        used={name for name in used if not last.function.owns(name)},
        poison=hex(POISON),
        calls=calls,
        twice=example.twice,
        inputs=[*stored["inputs"]],
        read_only=[name for name, value in stored["inputs"].items() if name not in writable and any(_views(value))],
        names=names,
        returned=[name for name in names if name not in last.values],
        leaves=_leaves(last.invocation),
        upstream={name: UPSTREAM + name for name in names if UPSTREAM + name in last.values},
        compared=compared,
        checks=checks,
        golden=stored["golden"],
        raises=op.raises and op.raises.rpartition(".")[2],
        timeout=about["timeout"],
    )
    return re.sub(r"\n{4,}", "\n\n\n", source), last.caveat or _NO_BFLOAT16 * doubted
