"""Runs a program on files that hold the inputs, and reads its outputs from files."""

from __future__ import annotations

import signal
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch

from opspec.backends import timing
from opspec.backends.command import FIELD
from opspec.backends.native import words
from opspec.backends.protocol import Call, Form
from opspec.dtypes import Typed, canonical
from opspec.expr.names import names_in
from opspec.expr.runtime import evaluate
from opspec.verdict import stop


class TensorField(NamedTuple):
    """A `{...}` of a command that gives a tensor. It stands for the path of the tensor's file."""

    source: str
    tensor: torch.Tensor


class CommandKernel:
    def __init__(self, form: Form, device: torch.device) -> None:
        self.folder, self.words = form.folder, words(form.target)
        self.names = {name for word in self.words for field in FIELD.findall(word) for name in names_in(field)}

    def bind(self, call: Call) -> Callable[[], None]:
        if unused := sorted(call.config.keys() - self.names):
            raise stop("load", f'the command never gets config {unused[0]}: add "{{{unused[0]}}}" to its words')
        tensors: dict[str, torch.Tensor] = {}  # by the name of the file

        def file_of(field: TensorField) -> Path:
            name = f"{field.source}.bin" if field.source.isidentifier() else f"argument-{len(tensors)}.bin"
            tensors[name] = field.tensor
            return Path(name)

        command = [[p if isinstance(p, str) else file_of(p) for p in expand(word, call)] for word in self.words]
        fresh = {f"{name}.bin" for name in call.outputs.keys() - call.inputs.keys()}

        def launch() -> None:
            timing.stand_in = "a whole program and its files"
            with tempfile.TemporaryDirectory(prefix="opspec-", ignore_cleanup_errors=True) as scratch:
                sent = {name: _raw(tensor) for name, tensor in tensors.items() if name not in fresh}
                try:
                    for name, content in sent.items():
                        Path(scratch, name).write_bytes(content)
                except OSError as error:  # a full disk is not the kernel's fault
                    raise stop("input", f"cannot write the command's input files: {error}") from None
                self._run(["".join(p if isinstance(p, str) else str(scratch / p) for p in word) for word in command])
                for name, tensor in tensors.items():
                    _read_back(Path(scratch, name), tensor, sent.get(name))

        return launch

    def _run(self, command: list[str]) -> None:
        # It writes to the worker's own streams, so its output survives a hang, and a child left behind blocks no pipe.
        try:
            status = subprocess.run(command, cwd=self.folder, stdin=subprocess.DEVNULL).returncode
        except OSError as error:
            beside = (self.folder / command[0]).is_file() and "/" not in command[0]
            hint = f"; write ./{command[0]} for the file beside the spec" if beside else ""
            raise stop("load", f"cannot start {command[0]}: {error.strerror}{hint}") from None
        if status < 0:
            raise stop("crash", f"{command[0]} was killed by signal {-status} ({signal.strsignal(-status)})")
        if status:
            raise RuntimeError(f"{command[0]} ended with exit status {status}")


def expand(word: str, call: Call) -> list[str | TensorField]:
    """The pieces of a word: text, with its fields filled in, and the tensors whose paths go in between."""
    pieces: list[str | TensorField] = []
    end = 0
    for field in FIELD.finditer(word):
        value = field[0][0] if field[1] is None else evaluate(field[1].strip(), call.scope)
        piece = TensorField(field[1].strip(), value) if isinstance(value, torch.Tensor) else _as_text(value)
        pieces += [word[end : field.start()], piece]
        end = field.end()
    return [*pieces, word[end:]]


def _as_text(value: Any) -> str:
    if isinstance(value, Typed):
        return _as_text(value.value)
    if isinstance(value, list | tuple):
        return ",".join(map(_as_text, value))
    if isinstance(value, torch.dtype):
        return str(canonical(value))
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)


def _raw(tensor: torch.Tensor) -> bytes:
    dense = torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor.detach())
    return dense.view(-1).view(torch.uint8).numpy().tobytes() if dense.numel() else b""


def _read_back(file: Path, tensor: torch.Tensor, sent: bytes | None) -> None:
    """Copy the file into the tensor. Inputs are read back too, so that the usual check sees a changed input."""
    size, expected = file.stat().st_size if file.is_file() else None, tensor.nbytes
    if (size or 0) != expected:
        kind = "mutated" if sent is not None else "unwritten" if (size or 0) < expected else "overrun"
        if size is None:
            raise stop(kind, f"the command {'never wrote' if sent is None else 'removed'} {file.name}")
        cause = f"{file.name} is too {'short' if size < expected else 'long'}"
        layout = f"{list(tensor.shape)} of {canonical(tensor.dtype)}"
        raise stop(kind, f"{cause}: it has {size} bytes, and {layout} takes {expected}", cause)
    if expected and (content := file.read_bytes()) != sent:
        tensor.copy_(torch.frombuffer(bytearray(content), dtype=tensor.dtype).view(tensor.shape))
