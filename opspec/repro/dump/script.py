"""The script that shows a failure without opspec. It holds only the checks that its failure needs."""

from __future__ import annotations

import inspect
import pkgutil
import re
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import torch
from torch.utils._pytree import tree_leaves

from opspec.backends.codegen import Context, FunctionWriter, Unsupported, definitions, literal, quoted
from opspec.backends.registry import backends
from opspec.compare.defined import only_defined
from opspec.compare.distributions import first_difference, summary_of_call, unexplained
from opspec.compare.quantised import drift, in_float64, value_of
from opspec.compare.settings import grouped
from opspec.compare.standalone import close
from opspec.execute.draws import REPEATED, is_owed, repeats
from opspec.execute.golden_draws import stacked
from opspec.execute.guarded_call import GuardedCall
from opspec.execute.invocation import BUFFER, UPSTREAM, WEIGHT, Invocation
from opspec.execute.samples import Sample
from opspec.execute.seeds import SEED, next_seeds, seed_generators, with_seed
from opspec.expr.names import cdiv, next_pow2
from opspec.plan.case import Workload
from opspec.repro.dump import SCRIPT
from opspec.repro.dump.answers import Answers
from opspec.repro.dump.bounds import Bounds
from opspec.repro.dump.manifest import POISON, Stored
from opspec.repro.replay_job import Replay
from opspec.tensors import same

_NO_BFLOAT16 = "Triton's own interpreter lacks bfloat16, so set DEVICE to 'cuda' and CAVEAT to '' and use a GPU"


def _views(value: Any) -> list[Stored]:
    return [leaf for leaf in tree_leaves(value, lambda node: type(node) is Stored) if type(leaf) is Stored]


def _load_file(view: Stored) -> str:
    return f"load({quoted(view.file)}, torch.{view.dtype})"


def _load_view(view: Stored, variable: str | None) -> str:
    if 0 in view.shape:
        return f"torch.empty_strided({view.shape}, {view.stride}, dtype=torch.{view.dtype}, device=DEVICE)"
    if variable or view.offset or view.stride != [*torch.empty(view.shape, device="meta").stride()]:
        return f"{variable or _load_file(view)}.as_strided({view.shape}, {view.stride}, {view.offset})"
    return f"{_load_file(view)}.view({view.shape})"


def _source(value: Any, variables: Mapping[str, str] = {}) -> str:
    """Source that gives a value and loads its tensors. `variables` hold the files that are loaded already."""
    return literal(value, {id(view): _load_view(view, variables.get(view.file)) for view in _views(value)})


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FunctionLoader(lambda path: Path(path).read_text(encoding="utf-8")),
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters.update(literal=_source, quoted=quoted)
_SCRIPT = _TEMPLATES.get_template(str(Path(__file__).with_name("repro.py.jinja")))


class _Call:
    """One call of the kernel, as two functions of the script: one loads its values, and one makes the call."""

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
        self.storages = {names[file]: _load_file(view) for file, view in shared.items()}
        self.values = {name: _source(value, names) for name, value in stored.items()}
        self.values |= {name: f"blank({[*t.shape]}, {t.dtype})" for name, t in call.outputs.items()}
        self.scope, self.function = call.scope, FunctionWriter(call.scope, [*self.values])
        self.context: Context = {}
        try:
            if not (repro := backends()[form.backend].repro):
                raise Unsupported(f"opspec has no script for a `{form.backend}` kernel")
            write = pkgutil.resolve_name(repro)
            self.context = write(self.function, form, guarded.loaded.kernel, call)
            if (template := Path(f"{inspect.getfile(write)}.jinja")).exists():
                self.context["template"] = str(template)
        except Unsupported as reason:
            self.caveat = f"this script cannot show the fault, and only loads the data: {reason}"
            self.function.body = ["sys.exit(2)"]
        self.writable, self.lines = guarded.writable, self.function.lines
        if seed := sample.values.get(SEED):  # wherever the call holds it, it must now change from call to call
            self.lines = [re.sub(rf"\b{seed}\b", "_rest[SEED]", line) for line in self.lines]


def _places(names: Iterable[str], invocation: Invocation) -> dict[str, str]:
    """These tensors, each with its place in the script's `values`."""
    places = {}
    for name in names:
        key, bracket, index = (WEIGHT + name, "", "") if WEIGHT + name in invocation.values else name.partition("[")
        places[name] = f"values[{quoted(key)}]{bracket}{index}"
    return places


def _comments(about: Mapping[str, Any]) -> list[str]:
    lines = [about["id"], *textwrap.wrap(f"{about['kind']}: {about['message'].partition(chr(10))[0][:1000]}", 116)]
    return [line if line.isprintable() else ascii(line) for line in lines]


def write_script(
    replay: Replay, answers: Answers, stored: Mapping[str, dict[str, Any]], about: Mapping[str, Any], folder: Path
) -> str:
    """Write the script, and the files that it needs beside it. Returns its caveat, if one is known already."""
    example = replay.example
    op, kernel_spec = example.workload.op, example.workload.op.kernels[example.case.kernel]
    calls = [last := _Call(replay, example.workload, replay.sample, stored["inputs"])]
    if replay.earlier:
        calls.insert(0, _Call(replay, *replay.earlier, stored["earlier_inputs"], "earlier_"))
    for file in last.context.get("files", ()):
        shutil.copyfile(file, folder / file.name)
    given, lists, paths = last.invocation.names or ["out"], last.invocation.updated, last.invocation.paths
    names = [key for name in given for key in lists.get(name, [name])]
    in_lists = _places((key for tensors in lists.values() for key in tensors), last.invocation)
    parameters = [*dict.fromkeys([*last.values, *given])]
    checks, stood_for = (FunctionWriter({**last.scope, **dict.fromkeys(given)}, parameters) for _ in range(2))
    for output in (output for output in op.outputs if output.name in given):
        mask = f", {quoted(output.name)}" * bool(stored.get("defined"))
        checks.body += [f"yield {quoted(each)}, {checks.expression(each)}{mask}" for each in output.check or ()]
        if output.stands_for and value_of(output.name) in answers.drift:
            stood_for.body.append(f"yield {quoted(value_of(output.name))}, {stood_for.expression(output.stands_for)}")
    compared = {}
    for name, (dtype, signed_zero) in answers.compared.items():
        bounds = {key: stored[key][name] for key in Bounds._fields if name in stored[key]}
        compared[name] = dtype, bounds | ({"signed_zero": True} if signed_zero else {})
    used = {name for function in (checks, stood_for, *(call.function for call in calls)) for name in function.used}
    used = {name for name in used if not last.function.owns(name)}
    helpers: list[object] = [function for function in (cdiv, next_pow2, close) if function.__name__ in used]
    helpers += [same] if compared or about["kind"] == "unstable" else []
    helpers += [grouped] if lists and checks.body else []
    helpers += [only_defined] if stored.get("defined") else []
    helpers += [in_float64, drift] if stood_for.body else []
    draws = answers.draws
    helpers += [next_seeds, with_seed, seed_generators, repeats, summary_of_call, stacked, first_difference] * bool(
        draws
    )
    helpers += [unexplained] if draws and draws.second else []
    interpreted = last.device.type == "cpu" and "triton" in sys.modules
    needs_gpu = interpreted and any(view.dtype == "bfloat16" for view in _views([stored["inputs"], stored["output"]]))
    source = _SCRIPT.render(
        **last.context,
        folder=kernel_spec.form.folder,
        comments=_comments(about),
        kind=about["kind"],
        code=about["code"],
        signed_zero=any("signed_zero" in given for _, given in compared.values()),
        device=last.device.type,
        interpreted=interpreted,
        used=used,
        definitions=definitions([*helpers, *last.context.get("helpers", ())]),
        weight_prefix=WEIGHT,
        poison=hex(POISON),
        calls=calls,
        twice=example.twice,
        inputs=[*stored["inputs"]],
        read_only=[
            name for name, value in stored["inputs"].items() if name not in last.writable and any(_views(value))
        ],
        names=names,
        returned=[name for name in names if name not in last.values and name not in in_lists],
        paths=[*paths] if any("['" in path for path in paths) else [],
        in_lists=in_lists,
        training=op.training,
        buffers={name: name.removeprefix(BUFFER) for name in stored["golden"] if name.startswith(BUFFER)},
        leaves=_places(last.invocation.leaves, last.invocation),
        upstream={name: UPSTREAM + name for name in names if UPSTREAM + name in last.values},
        compared=compared,
        checks=checks,
        golden=stored["golden"],
        defined=stored.get("defined"),
        stood_for=stood_for,
        drift={name: (stored["step"][name], rtol) for name, rtol in answers.drift.items()},
        draws=draws,
        drawn=stored.get("draws", {}),
        owed=[name for name in (*names, *stored["golden"]) if is_owed(name, answers.settings)],
        second=_places(draws.second.inputs, last.invocation) if draws and draws.second else {},
        seed_key=SEED,
        repeated=REPEATED,
        raises=op.raises and op.raises.rpartition(".")[2],
        timeout=about["timeout"],
    )
    (folder / SCRIPT).write_text(re.sub(r"\n{4,}", "\n\n\n", source), encoding="utf-8")
    return last.caveat or _NO_BFLOAT16 * needs_gpu
