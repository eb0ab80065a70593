"""Imported before workers fork for an accelerator: what each would otherwise do before its first compilation."""

import os

os.environ["TRITON_INTERPRET"] = "0"  # read as Triton is imported

from triton.runtime.cache import triton_key

import opspec.backends.triton.kernel  # noqa: F401

triton_key()  # hashes all of Triton, once for each process
