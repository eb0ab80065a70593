"""The `command` form: a program that reads and writes raw .bin files."""

from __future__ import annotations

import re
import signal
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from opspec.backends import timing
from opspec.backends.native import FIELD, words
from opspec.backends.protocol import Call, Form, Kernel
from opspec.dtypes import Typed, canonical
from opspec.expr.names import names_in
from opspec.expr.runtime import evaluate
from opspec.verdict import stop

Word = list[str | Path]  # its pieces; a Path is a tensor's file, within a folder that each launch makes anew


class _Command:
    def __init__(self, form: Form) -> None:
        self.folder = form.folder
        self.words = words(form.target if isinstance(form.target, str | list | tuple) else [form.target])
        self.names = {name for word in self.words for field in FIELD.findall(word) for name in names_in(field)}

    def bind(self, call: Call) -> Callable[[], None]:
        if unused := sorted(call.config.keys() - self.names):
            raise stop("load", f'the command never gets config {unused[0]}: add "{{{unused[0]}}}" to its words')
        tensors: dict[str, torch.Tensor] = {}
        command = [_expand(word, call, tensors) for word in self.words]
        fresh = call.outputs.keys() - call.inputs.keys()

        def launch() -> None:
            timing.stand_in = "a whole program and its files"
            with tempfile.TemporaryDirectory(prefix="opspec-", ignore_cleanup_errors=True) as scratch:
                files = {name: Path(scratch, f"{name}.bin") for name in tensors}
                sent = {name: _raw(tensor) for name, tensor in tensors.items() if name not in fresh}
                _write({files[name]: content for name, content in sent.items()})
                self._run(["".join(_located(piece, scratch) for piece in word) for word in command])
                for name, tensor in tensors.items():
                    _read_back(files[name], tensor, sent.get(name))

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


def _expand(word: str, call: Call, tensors: dict[str, torch.Tensor]) -> Word:
    pieces: Word = []
    end = 0
    for field in FIELD.finditer(word):
        pieces += [word[end : field.start()], _piece(field, call, tensors)]
        end = field.end()
    return [*pieces, word[end:]]


def _piece(field: re.Match[str], call: Call, tensors: dict[str, torch.Tensor]) -> str | Path:
    if field[1] is None:
        return field[0][0]
    source = field[1].strip()
    value = evaluate(source, call.scope)
    if not isinstance(value, torch.Tensor):
        return as_text(value)
    name = source if source.isidentifier() else f"argument-{len(tensors)}"
    tensors[name] = value
    return Path(f"{name}.bin")


def as_text(value: Any) -> str:
    if isinstance(value, Typed):
        return as_text(value.value)
    if isinstance(value, list | tuple):
        return ",".join(map(as_text, value))
    if isinstance(value, torch.dtype):
        return str(canonical(value))
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)


def _located(piece: str | Path, folder: str) -> str:
    return piece if isinstance(piece, str) else str(folder / piece)


def _raw(tensor: torch.Tensor) -> bytes:
    dense = torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor.detach())
    return dense.view(-1).view(torch.uint8).numpy().tobytes() if dense.numel() else b""


def _write(files: dict[Path, bytes]) -> None:
    try:
        for file, content in files.items():
            file.write_bytes(content)
    except OSError as error:  # a full disk is not the kernel's fault
        raise stop("input", f"cannot write the command's input files: {error}") from None


def _read_back(file: Path, tensor: torch.Tensor, sent: bytes | None) -> None:
    """Into the tensor, inputs too: the runner knows which of them may change."""
    size, wanted = file.stat().st_size if file.is_file() else None, tensor.numel() * tensor.element_size()
    if (size or 0) != wanted:
        kind = "mutated" if sent is not None else "unwritten" if (size or 0) < wanted else "overrun"
        if size is None:
            raise stop(kind, f"the command {'never wrote' if sent is None else 'removed'} {file.name}")
        cause = f"{file.name} is too {'short' if size < wanted else 'long'}"
        layout = f"{list(tensor.shape)} of {canonical(tensor.dtype)}"
        raise stop(kind, f"{cause}: it has {size} bytes, and {layout} takes {wanted}", cause)
    if wanted and (content := file.read_bytes()) != sent:
        tensor.copy_(torch.frombuffer(bytearray(content), dtype=tensor.dtype).view(tensor.shape))


def load(form: Form, device: torch.device) -> Kernel:
    return _Command(form)
