"""`--dump`: a failure's data as raw files, with a script that shows the fault without opspec."""

VERSION = 1
MANIFEST, SCRIPT = "manifest.json", "repro.py"
MAX_BYTES = 256 << 20  # of one dump
