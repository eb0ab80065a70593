"""The folder of a run's dumps, which workers fill. A dump appears in it whole or not at all."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import uuid
from functools import partial
from pathlib import Path

from opspec.repro.dump import MANIFEST, SCRIPT
from opspec.repro.example import Example
from opspec.repro.replayer import SAVE, VERIFY, Replayer
from opspec.verdict import Result

MAX_DUMPS, MAX_RUN_BYTES = 200, 2 << 30
SCRIPT_SECONDS = 120.0  # it may have to compile
ENDS_PROCESS = ("crash", "timeout")
# Why a script may find nothing wrong, by the failure's kind.
_UNSEEN = {
    "overread": "opspec saw a read outside a tensor, and a script sees that only if the value reaches the output",
    "overrun": "opspec saw a write outside a tensor, and a script sees that only if it changes the bytes close by",
    "crash": "whether the kernel crashes depends on what lies around it in memory",
}


def folder_name(id: str) -> str:
    """The digest keeps ids apart that differ only in case, in punctuation or after the first 100 characters."""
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
        self, replayer: Replayer, example: Example, seen: Result | None, rerun: str, suffix: str = ""
    ) -> dict[str, str]:
        """Save a dump, and return entries for the result's `extra`. `seen` is the replay's failure, if it had one."""
        failure = replayer.failure
        target = self.folder / (folder_name(failure.id) + suffix)
        draft = self.folder.absolute() / f".draft-{uuid.uuid4().hex}"
        message = seen.message if seen and suffix else failure.message
        about = {"id": failure.id, "kind": failure.kind, "cause": failure.cause, "message": message, "rerun": rerun}
        setting = {"code": failure.code, "timeout": replayer.timeout, "environment": replayer.executor.environment}
        save = partial(replayer.run, SAVE, example, fresh=True, folder=draft, about={**about, **setting})
        try:
            draft.mkdir()
            saved = save(call_kernel=failure.kind not in ENDS_PROCESS)
            if saved.kind in ENDS_PROCESS:
                saved = save(call_kernel=False)
            if saved.status != "pass":
                return {"not_dumped": saved.message.partition("\n")[0]}
            caveat = saved.message or _verified(replayer, example, draft, seen is not None)
            if replayer.executor.interrupted:
                return {}
            if caveat:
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


def _verified(replayer: Replayer, example: Example, folder: Path, repeats: bool) -> str:
    """Run the script, so that one that calls a wrong kernel right gets a caveat. Returns the caveat, if any."""
    failure = replayer.failure
    seconds = 0 if failure.kind == "timeout" else max(replayer.timeout, SCRIPT_SECONDS)
    ended = replayer.run(VERIFY, example, fresh=True, timeout=seconds, folder=folder)
    if ended.status == "pass":
        why = _UNSEEN.get(failure.kind or "", "it takes opspec's own checks to see it")
        return f"this script cannot show the fault: {why if repeats else 'it comes and goes'}"
    if ended.kind == "exception":
        shows = ended.exception == failure.exception
    else:
        shows = ended.kind == "mismatch" or (ended.kind in ENDS_PROCESS and failure.kind in (*ENDS_PROCESS, *_UNSEEN))
    said = ended.message.partition("\n")[0]
    return "" if shows else f"this script cannot show the fault: when it was saved, {said}"


def _add_caveat(draft: Path, caveat: str) -> None:
    script, manifest = draft / SCRIPT, draft / MANIFEST
    source = script.read_text(encoding="utf-8").replace('\nCAVEAT = ""\n', f"\nCAVEAT = {caveat!r}\n", 1)
    script.write_text(source, encoding="utf-8")
    manifest.write_text(json.dumps({**json.loads(manifest.read_bytes()), "caveat": caveat}, indent=1) + "\n")
