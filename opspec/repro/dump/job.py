"""Writes one dump, inside a worker."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from opspec.compare.outputs import tolerance_of
from opspec.repro.dump import MANIFEST, SCRIPT, VERSION, Unsupported, script
from opspec.repro.dump.bounds import Limits, limits
from opspec.repro.dump.manifest import Store, encoded
from opspec.verdict import Verdict

if TYPE_CHECKING:
    from opspec.repro.replay_job import Replay


def save(folder: Path, replay: Replay, about: Mapping[str, Any]) -> Verdict:
    """A pass, with the script's caveat if it has one already; or a skip that says why there is no dump."""
    try:
        return Verdict("pass", message=_write(Store(folder), replay, about))
    except Unsupported as reason:
        return Verdict("skip", message=str(reason))
    except OSError as error:
        return Verdict("skip", message=f"cannot write it: {error.strerror or error}")


def _dense(tensors: Mapping[str, Tensor | None]) -> dict[str, Tensor]:
    return {name: t.clone(memory_format=torch.contiguous_format) for name, t in tensors.items() if t is not None}


def _limits(replay: Replay) -> dict[str, Limits]:
    op, oracle = replay.example.workload.op, replay.sample.oracle
    settings = {output.name: output for output in op.outputs}
    found = {}
    for name, expected in oracle.reference.expected.items():
        output, dtype = settings.get(name), oracle.dtypes[name]
        if output and output.check is not None:
            found[name] = Limits(oracle.reference.native.get(name, expected).to(dtype))
        else:
            tolerance = tolerance_of(output, op.kernels[replay.example.case.kernel].tolerance, dtype)
            found[name] = limits(name, replay.actual.get(name), oracle, tolerance)
    return found


def _write(store: Store, replay: Replay, about: Mapping[str, Any]) -> str:
    workload, case = replay.example.workload, replay.example.case
    replay.ctx.enter("golden")
    stored = {"inputs": store.put(replay.sample.values)}
    stored["earlier_inputs"] = store.put(replay.earlier.values if replay.earlier else {}, "earlier-")
    store.reserve(sum(t.nbytes for t in replay.sample.oracle.reference.expected.values()))  # before bounds take long
    stored["output"] = store.put(_dense(replay.actual), "output-")
    found = _limits(replay)
    for field in Limits._fields:
        stored[field] = store.put(_dense({name: getattr(each, field) for name, each in found.items()}), f"{field}-")
    source, caveat = script.written(replay, stored, about, store.folder)
    sections = {"symbols": workload.symbols, "attrs": workload.attrs, "config": case.config, **stored}
    manifest = {
        "version": VERSION,
        **about,
        "seed": replay.settings.seed,
        "caveat": "",
        **{key: {name: encoded(value) for name, value in values.items()} for key, values in sections.items()},
    }
    (store.folder / SCRIPT).write_text(source, encoding="utf-8")
    (store.folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
    return caveat
