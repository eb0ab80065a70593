"""Inside a worker: write a dump, and try its script."""

from __future__ import annotations

import json
import runpy
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

from opspec.backends.codegen import Unsupported
from opspec.job import Settings, WorkerContext
from opspec.plan.case import CaseGroup
from opspec.repro.dump import MANIFEST, SCRIPT, VERSION
from opspec.repro.dump.answers import Answers
from opspec.repro.dump.manifest import Store, encoded
from opspec.repro.dump.script import write_script
from opspec.repro.replay_job import Replay
from opspec.verdict import Verdict


def save(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    """A pass, whose message is the script's caveat if one is known already. Any other verdict says why not."""
    replay, options = Replay(settings, ctx), settings.options
    verdict = replay.verdict() if options["call_kernel"] else Verdict("pass")
    try:
        if verdict.status in ("pass", "fail"):
            verdict = Verdict("pass", message=_write(Store(options["folder"]), replay, options["about"]))
    except Unsupported as reason:
        verdict = Verdict("skip", message=str(reason))
    except OSError as error:
        verdict = Verdict("skip", message=f"cannot write it: {error.strerror or error}")
    yield verdict


def verify_script(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    """`mismatch` if the script finds a fault, `exception` if it raises. A fresh worker saves it the import of torch."""
    # Users will run the script on plain Triton, so opspec's import hooks must go.
    sys.meta_path[:] = [finder for finder in sys.meta_path if not type(finder).__module__.startswith("opspec.")]
    sys.argv[1:] = []
    ctx.enter("kernel")
    verdict = Verdict("pass")
    try:
        runpy.run_path(str(settings.options["folder"] / SCRIPT), run_name="__main__")
    except SystemExit as ended:
        verdict = Verdict("fail", "mismatch", str(ended.code)) if ended.code else verdict
    except Exception as error:
        name = type(error).__name__
        verdict = Verdict("fail", "exception", f"it raised {name}: {error}", exception=name)
    yield verdict


def _dense(tensors: Mapping[str, Tensor | None]) -> dict[str, Tensor]:
    return {name: t.clone(memory_format=torch.contiguous_format) for name, t in tensors.items() if t is not None}


def _write(store: Store, replay: Replay, about: Mapping[str, Any]) -> str:
    workload, case = replay.example.workload, replay.example.case
    replay.ctx.enter("golden")
    stored = {"inputs": store.put(replay.sample.values)}
    stored["earlier_inputs"] = store.put(replay.earlier[1].values if replay.earlier else {}, "earlier-")
    # Give up on a dump that will be too large before the bounds, which take long.
    store.reserve(sum(t.nbytes for t in replay.sample.oracle.reference.expected.values()))
    stored["output"] = store.put(_dense(replay.actual), "output-")
    answers = Answers(replay)
    for section, tensors in answers.sections().items():
        stored[section] = store.put(_dense(tensors), f"{section}-")
    caveat = write_script(replay, answers, stored, about, store.folder)
    sections = {"symbols": workload.symbols, "attrs": workload.attrs, "config": case.config, **stored}
    manifest = {
        "version": VERSION,
        **about,
        "seed": replay.settings.seed,
        "caveat": "",
        **{key: {name: encoded(value) for name, value in values.items()} for key, values in sections.items()},
    }
    (store.folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
    return caveat
