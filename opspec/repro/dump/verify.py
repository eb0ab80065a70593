"""Runs a dump's script in a fresh worker, which saves it the import of torch."""

from __future__ import annotations

import runpy
import sys
from pathlib import Path

from opspec.job import WorkerContext
from opspec.repro.dump import SCRIPT
from opspec.verdict import Verdict


def verify_script(folder: Path, ctx: WorkerContext) -> Verdict:
    """`mismatch` if the script says that the kernel is wrong, and `exception` if it raises."""
    # The script will meet Triton as it comes, not as opspec adapts it.
    sys.meta_path[:] = [finder for finder in sys.meta_path if not type(finder).__module__.startswith("opspec.")]
    sys.argv[1:] = []
    ctx.enter("kernel")
    try:
        runpy.run_path(str(folder / SCRIPT), run_name="__main__")
    except SystemExit as ended:
        if ended.code:
            return Verdict("fail", "mismatch", str(ended.code))
    except Exception as error:
        return Verdict("fail", "exception", f"raised {type(error).__name__}: {error}", type(error).__name__)
    return Verdict("pass")
