"""Uses the opspec that Python finds as a user would, and saves what it gave: `python observe.py FOLDER`.

`version1/` is what the first release, commit 4661f6e, gave. After a change here or in `project/`, make it again with
an export of that commit on PYTHONPATH.
"""

import dataclasses
import importlib
import inspect
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click

import opspec
from opspec.cli import group

HERE = Path(__file__).resolve().parent
FOR_FORMS = [
    *(f"opspec.backends.protocol:{name}" for name in ("Backend", "Call", "Form", "Kernel")),
    *("opspec.backends.timing:stand_in", "opspec.verdict:skip", "opspec.verdict:Stop"),
]
COMMANDS = [
    "run language.yaml data.yaml faults.yaml --device cpu -j 1 --seed 7 --json run.json --shrink --dump dumps",
    "bench timed.yaml --device cpu -j 1 --json bench.json",
    "audit blind.yaml -j 1 --json audit.json",
    "report run.json",
    "report bench.json",
    "report audit.json",
    "list data.yaml --cases --shard 2/3",
    "list data.yaml -k nothing",
    "list missing.yaml",
    "new relu --output new.yaml",
    "new relu --output new.yaml",
    "list --catalog",
    "schema",
]


def options():
    for name in group.list_commands(None):
        for option in group.get_command(None, name).params:
            takes = "" if getattr(option, "is_flag", False) else " VALUE"
            repeats = "..." if option.multiple or option.nargs == -1 else ""
            for spelling in option.opts if isinstance(option, click.Option) else ["ARGUMENT"]:
                yield f"opspec {name} {spelling}{takes}{repeats}"
                yield from (f"opspec {name} {spelling} {each}" for each in getattr(option.type, "choices", ()))


def parameters(name, value):
    """Each with its place and default. Those that a caller must give share a line, so that a new one shows."""
    listed = inspect.signature(value).parameters.values()
    yield f"{name} needs {[each.name for each in listed if each.default is each.empty]}"
    for place, each in enumerate(listed):
        plain = isinstance(each.default, str | int | float | tuple | None)
        where = place if each.kind is each.POSITIONAL_OR_KEYWORD else each.kind.description
        yield f"{name}({where}: {each.name}{f'={each.default!r}' if plain else ''})"


def python_names():
    for reference in [*(f"opspec:{name}" for name in opspec.__all__), *FOR_FORMS]:
        module, name = reference.split(":")
        if name == "assert_matches":  # it would import torch, and the first release lacks it
            continue
        value = getattr(importlib.import_module(module), name)
        yield reference
        has_fields = dataclasses.is_dataclass(value) or hasattr(value, "_fields")
        if inspect.isfunction(value) or (has_fields and name != "Spec"):  # most fields of a Spec are internal
            yield from parameters(reference, value)


def keys(node, path):
    """The keys and the fixed words that a part of a JSON Schema allows."""
    if not isinstance(node, dict):
        return
    yield from (f"spec {path} = {word}" for word in node.get("enum", ()))
    for key, child in node.get("properties", {}).items():
        yield f"spec {path}.{key}"
        yield from keys(child, f"{path}.{key}")
    for child in [*node.get("anyOf", ()), node.get("items"), node.get("additionalProperties")]:
        yield from keys(child, path)


def spec_keys(schema):
    yield from (f"spec {key}" for key in schema["properties"])
    for key in schema["properties"]:
        for line in keys(schema["definitions"][key], key):
            # A kernel's tolerance has the spec's keys, and each dtype's has those of any other.
            if ".tolerance." not in line and not (key == "tolerance" and line.count(".") > 1):
                yield line


def observe(project, folder):
    path = os.pathsep.join([str(project), *filter(None, [os.environ.get("PYTHONPATH")])])
    statuses, printed = [], {}
    for command in COMMANDS:
        words = [sys.executable, "-m", "opspec", *command.split()]
        done = subprocess.run(words, cwd=project, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
        statuses.append(f"{done.returncode} from opspec {command}")
        printed[command] = done.stdout
    catalog = [f"catalog {line.partition('  ')[0]}" for line in printed["list --catalog"].splitlines()]
    lines = {
        "interface": [*options(), *python_names(), *spec_keys(json.loads(printed["schema"])), *catalog],
        "statuses": statuses,
        "shard": printed["list data.yaml --cases --shard 2/3"].splitlines(),
        "data": (project / "data.txt").read_text().splitlines(),
    }
    folder.mkdir()
    for name, listed in lines.items():
        (folder / f"{name}.txt").write_text("".join(f"{line}\n" for line in sorted(set(listed))))
    for name in ("run.json", "bench.json", "audit.json"):
        (folder / name).write_text((project / name).read_text().replace(str(project), "."))
    shutil.copytree(project / "dumps", folder / "dumps", ignore=shutil.ignore_patterns("repro.py"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        observe(shutil.copytree(HERE / "project", Path(scratch, "project")), Path(sys.argv[1]))
