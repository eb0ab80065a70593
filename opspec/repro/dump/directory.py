"""The folder of dumps, from outside the workers. A dump appears in it whole or not at all."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import uuid
from pathlib import Path

from opspec.repro.dump import MANIFEST, SCRIPT
from opspec.repro.example import Example, Order
from opspec.repro.replayer import Replayer
from opspec.verdict import Result

MAX_DUMPS, MAX_RUN_BYTES = 200, 2 << 30
SCRIPT_SECONDS = 120.0  # it may have to compile
DEADLY = ("crash", "timeout")
# Why a script may find nothing wrong, by the failure's kind.
_UNSEEN = {
    "overread": "opspec saw a read outside a tensor, and a script sees that only if the value reaches the output",
    "overrun": "opspec saw a write outside a tensor, and a script sees that only if it changes the bytes close by",
    "crash": "whether the kernel crashes depends on what lies around it in memory",
}


def folder_name(id: str) -> str:
    """The digest keeps ids apart that differ only in case, in punctuation or far along."""
    return f"{re.sub(r'[^A-Za-z0-9_]+', '-', id).strip('-')[:100]}-{hashlib.sha256(id.encode()).hexdigest()[:8]}"


class DumpDirectory:
    def __init__(self, folder: Path) -> None:
        self.folder, self.count, self.bytes = folder, 0, 0

    def full(self) -> str:
        """Why no further cause gets a dump, if so."""
        if self.count >= MAX_DUMPS:
            return f"the run has made its {MAX_DUMPS} dumps"
        return f"the run's dumps have reached {MAX_RUN_BYTES >> 30} GiB" if self.bytes >= MAX_RUN_BYTES else ""

    def put(
        self, stage: Replayer, example: Example, seen: Result | None, rerun: str, suffix: str = ""
    ) -> dict[str, str]:
        """What the result's `extra` is to say of it. `seen` is the example's failure, if the replay showed one."""
        failure = stage.failure
        target = self.folder / (folder_name(failure.id) + suffix)
        draft = self.folder.absolute() / f".draft-{uuid.uuid4().hex}"
        message = seen.message if seen and suffix else failure.message
        about = {"id": failure.id, "kind": failure.kind, "cause": failure.cause, "message": message, "rerun": rerun}
        setting = {"timeout": stage.timeout, "environment": stage.pool.environment}
        order = Order("save", example, True, draft, {**about, **setting})
        try:
            draft.mkdir()
            saved = stage.run(order._replace(call=failure.kind not in DEADLY))
            if saved.kind in DEADLY:
                saved = stage.run(order._replace(call=False))
            if saved.status != "pass":
                return {"not_dumped": saved.message.partition("\n")[0]}
            caveat = saved.message or _rehearsed(stage, order, seen is not None)
            if stage.pool.interrupted:
                return {}
            _add_caveat(draft, caveat)
            size = sum(file.stat().st_size for file in draft.iterdir())
            if (target / MANIFEST).is_file():
                shutil.rmtree(target)
            draft.rename(target)
        except OSError as error:
            return {"not_dumped": f"cannot write {target}: {error.strerror or error}"}
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        self.count, self.bytes = self.count + 1, self.bytes + size
        return {"dump": str(target), **({"caveat": caveat} if caveat else {})}


def _rehearsed(stage: Replayer, order: Order, repeats: bool) -> str:
    """Run the script, so that none is handed out that would call a wrong kernel right. Gives its caveat."""
    failure = stage.failure
    seconds = None if failure.kind == "timeout" else max(stage.timeout, SCRIPT_SECONDS)
    ended = stage.run(order._replace(task="script"), seconds)
    if ended.status == "pass":
        why = _UNSEEN.get(failure.kind or "", "it takes opspec's own checks to see it")
        return f"this script cannot show the fault: {why if repeats else 'it comes and goes'}"
    if ended.kind == "exception":
        shows = ended.cause in failure.message
    else:
        shows = ended.kind == "mismatch" or (ended.kind in DEADLY and failure.kind in (*DEADLY, *_UNSEEN))
    said = ended.message.partition("\n")[0].removeprefix("the kernel ")
    return "" if shows else f"this script cannot show the fault: when it was saved, it {said}"


def _add_caveat(draft: Path, caveat: str) -> None:
    if caveat:
        script, manifest = draft / SCRIPT, draft / MANIFEST
        told = script.read_text(encoding="utf-8").replace('\nCAVEAT = ""\n', f"\nCAVEAT = {caveat!r}\n", 1)
        script.write_text(told, encoding="utf-8")
        manifest.write_text(json.dumps({**json.loads(manifest.read_bytes()), "caveat": caveat}, indent=1) + "\n")
