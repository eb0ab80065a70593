"""Runs dumps' scripts where opspec cannot be imported, each in a fork that shares one import of torch.

Prints, for each folder, the exit status and output as the kernel is, and with MENDED set.
"""

import json
import os
import runpy
import sys
import tempfile
from pathlib import Path

import torch  # noqa: F401


def run(folder, mended):
    with tempfile.TemporaryFile("w+") as said:
        if pid := os.fork():
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            said.seek(0)
            return status, said.read()
        os.dup2(said.fileno(), 1)
        os.dup2(said.fileno(), 2)
        os.environ.update({"MENDED": "1"} if mended else {})
        status = 1
        try:
            runpy.run_path(str(Path(folder, "repro.py")), run_name="__main__")
        except SystemExit as ended:
            print(ended.code)
            status = ended.code if isinstance(ended.code, int) else 1
        except Exception as error:
            print(repr(error))
        finally:
            os._exit(status)


sys.modules["opspec"] = None
folders, sys.argv[1:] = sys.argv[1:], []
print(json.dumps({folder: [run(folder, False), run(folder, True)] for folder in folders}))
