"""The recorded program's process: `python -m opspec.record.main FOLDER WORD...`."""

from __future__ import annotations

import atexit
import json
import runpy
import sys
from pathlib import Path
from typing import NoReturn

from opspec.spec.catalog_calls import CatalogCall

BAD_USAGE = 2


def _refuse(folder: Path, why: str) -> NoReturn:
    (folder / "refusal").write_text(why, encoding="utf-8")
    sys.exit(BAD_USAGE)


def main() -> None:
    folder = Path(sys.argv[1])
    try:
        from opspec.record.recorder import Recorder
    except Exception as error:
        _refuse(folder, f"{sys.executable} cannot import torch: {type(error).__name__}: {error}")
    options = json.loads((folder / "options.json").read_text(encoding="utf-8"))
    module, sys.argv = options["module"], sys.argv[2:]
    if not module:
        sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
    recorder = Recorder(folder, {op: CatalogCall(*call) for op, call in options["catalog"].items()}, options["values"])
    atexit.register(recorder.close)
    recorder.targets.note_definitions()
    for reference in options["functions"]:
        try:
            recorder.watch(reference)
        except Exception as error:
            _refuse(folder, f"--function {reference}: {error}")
    recorder.start()
    if module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
