"""Compiles one CUDA kernel with NVRTC, into a cached cubin. It needs no GPU."""

from __future__ import annotations

import json
import os
import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from cuda.bindings import nvrtc
from cuda.pathfinder import find_nvidia_header_directory

from opspec.backends.c.arguments import KINDS
from opspec.backends.c.build import SourceFile, compile_error
from opspec.backends.c.shim import CALLER, TYPES, traits
from opspec.cache import built, digest

DEVICE_TYPES = {**TYPES, "__half": "float16", "__nv_bfloat16": "bfloat16"}
_INCLUDE = re.compile(rb'^\s*#\s*include\s*(?:["<]([^">\n]+)|\w)', re.MULTILINE)
_HEADERS = (".h", ".hpp", ".cuh", ".inc")
# NVRTC has no host headers, though most kernels include one. This file is given under each of these names.
HOST_HEADER = Path(__file__).with_name("cuda_host.h")
HOST_HEADER_NAMES = ("stdint", "stddef", "math", "float", "limits", "stdio", "assert")


class Cubin(NamedTuple):
    image: bytes
    name: str  # mangled
    kinds: list[str]


def checked(result: tuple[Any, ...]) -> Any:
    """The value of a call of CUDA's bindings, which return a status first."""
    if result[0]:
        raise RuntimeError(result[0].name)
    return result[-1]


def own_flags(source: SourceFile) -> list[str]:
    """All but the include folders. NVRTC always optimises, and rejects the -O3 that users of nvcc add by habit."""
    return [flag for before, flag in pairwise(("", *source.flags)) if before != "-I" and not re.match(r"-I|-O\d", flag)]


def cubin(source: SourceFile, symbol: str, architecture: str) -> Cubin:
    near = [source.path.parent, *source.folders("-I")]
    flags = [*own_flags(source), *(f"-I{folder}" for folder in (*near, *_toolkit())), "-default-device"]
    flags.append("-lineinfo")  # so that compute-sanitizer can name lines; it changes no instruction
    if not any(flag.startswith(("-arch", "--gpu-architecture")) for flag in flags):
        flags.append(f"-arch={architecture}")
    # The parameters' kinds are read from the mangled name of a template, so that they are known without a device.
    kernel, marker = f"&{symbol}", f"&opspec_marker<decltype(opspec_describe(&{symbol}))>"
    text = source.path.read_text(encoding="utf-8-sig", errors="replace") + _epilogue(symbol)

    def build(folder: Path) -> None:
        image, (name, marked) = _compile(source.path, text, flags, [kernel, marker])
        kinds = [KINDS[int(index)] for index in re.findall(r"Li(\d+)E", marked)]
        (folder / "kernel.cubin").write_bytes(image)
        (folder / "kernel.json").write_text(json.dumps([name, kinds]), encoding="utf-8")

    included = [(path.name, digest(path.read_bytes())) for path in (HOST_HEADER, *_local_headers(source.path, near))]
    folder = built("cuda", (text, flags, included, nvrtc.nvrtcVersion()[1:]), build)
    return Cubin((folder / "kernel.cubin").read_bytes(), *json.loads((folder / "kernel.json").read_bytes()))


def _epilogue(symbol: str) -> str:
    return f"""
#line 1 "{CALLER}"
struct __half;
struct __nv_bfloat16;
{traits(DEVICE_TYPES)}
template <class opspec_T> __global__ void opspec_marker() {{}}
typedef decltype(opspec_describe(&{symbol})) opspec_described;
"""


@cache
def _toolkit() -> list[str]:
    return [folder for folder in map(find_nvidia_header_directory, ("cudart", "nvcc", "cccl")) if folder]


def _local_headers(path: Path, folders: list[Path]) -> list[Path]:
    """Every file that an #include could mean, since NVRTC does not say which it read."""
    found = [path.resolve()]
    for file in found:
        for name in _INCLUDE.findall(file.read_bytes()):
            for folder in (file.parent, *folders):
                # Where a macro gives the name, it could be any header there.
                meant = [folder / os.fsdecode(name)] if name else [h for s in _HEADERS for h in folder.rglob(f"*{s}")]
                found += sorted({header.resolve() for header in meant if header.is_file()} - {*found})
    return found[1:]


def _compile(path: Path, text: str, flags: list[str], names: list[str]) -> tuple[bytes, list[str]]:
    headers = [form.format(name).encode() for name in HOST_HEADER_NAMES for form in ("{}.h", "c{}")]
    contents = [HOST_HEADER.read_bytes()] * len(headers)
    program = checked(nvrtc.nvrtcCreateProgram(text.encode(), bytes(path), len(headers), contents, headers))
    try:
        for name in names:
            checked(nvrtc.nvrtcAddNameExpression(program, name.encode()))
        (status,) = nvrtc.nvrtcCompileProgram(program, len(flags), [os.fsencode(flag) for flag in flags])
        if status:
            log = bytes(checked(nvrtc.nvrtcGetProgramLogSize(program)))
            checked(nvrtc.nvrtcGetProgramLog(program, log))
            raise compile_error(path, log.rstrip(b"\0").decode(errors="replace") or status.name)
        image = bytes(checked(nvrtc.nvrtcGetCUBINSize(program)))
        checked(nvrtc.nvrtcGetCUBIN(program, image))
        return image, [checked(nvrtc.nvrtcGetLoweredName(program, name.encode())).decode() for name in names]
    finally:
        nvrtc.nvrtcDestroyProgram(program)
