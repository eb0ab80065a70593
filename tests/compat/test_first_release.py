"""What the first release gave still holds. A later one may add to it, and may reword messages."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import opspec

HERE = Path(__file__).parent
OLD = HERE / "version1"
SAME_IN_A_CASE = ["op", "kernel", "dtype", "variant", "suite", "source", "shapes", "symbols", "attrs", "config"]


@pytest.fixture(scope="module")
def new(tmp_path_factory, own_cache):
    folder = tmp_path_factory.mktemp("compat") / "new"
    subprocess.run([sys.executable, HERE / "observe.py", folder], check=True)
    return folder


def read(path):
    return json.loads(path.read_text())


def fields(value, path=""):
    """Every field of a JSON value that is not null, with its type."""
    if isinstance(value, dict):
        return {field for key, item in value.items() for field in fields(item, f"{path}.{key}")} | {path}
    if isinstance(value, list):
        return {field for item in value for field in fields(item, f"{path}[]")} | {path}
    return {path} if value is None else {path, f"{path}: {type(value).__name__}"}


def lacking(old, new, path=""):
    """Where `new` is not `old` with some fields added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [at for key in old for at in lacking(old[key], new.get(key, ...), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [at for i, pair in enumerate(zip(old, new, strict=True)) for at in lacking(*pair, f"{path}[{i}]")]
    return [] if old == new else [path]


@pytest.mark.parametrize("name", ["interface.txt", "statuses.txt", "shard.txt", "data.txt"])
def test_no_line_is_lost(new, name):
    before, now = (set((folder / name).read_text().splitlines()) for folder in (OLD, new))
    assert before and sorted(before - now) == []


@pytest.mark.parametrize("name", ["run.json", "bench.json", "audit.json"])
def test_no_json_field_is_lost_or_has_another_type(new, name):
    assert sorted(fields(read(OLD / name)) - fields(read(new / name))) == []


@pytest.mark.parametrize("name", ["run.json", "bench.json"])
def test_each_case_has_its_id_and_its_verdict(new, name):
    keys = [*SAME_IN_A_CASE, "status", "kind"]
    before, now = (
        {case["id"]: {key: case[key] for key in keys} for case in read(folder / name)["cases"]} for folder in (OLD, new)
    )
    assert before == {id: now.get(id) for id in before}


def test_an_audit_finds_the_same(new):
    before, now = (
        {(mutant["kind"], mutant["outcome"]) for mutant in read(folder / "audit.json")["audits"][0]["mutants"]}
        for folder in (OLD, new)
    )
    assert ("copy", "survived") in before and before <= now


@pytest.mark.parametrize("name", ["run.json", "bench.json"])
def test_a_stored_report_is_read_whole(tmp_path, name):
    stored, results = read(OLD / name), opspec.read_results(OLD / name)
    assert (len(results), results.summary) == (len(stored["cases"]), stored["summary"])
    assert results.environment == stored["environment"]
    assert all(results.rerun(result).startswith("opspec run ") for result in results)
    for format in ("json", "junit", "html", "markdown"):
        opspec.write_report(results, format, tmp_path / format)
    assert lacking(stored, read(tmp_path / "json")) == []


def test_a_stored_dump_is_read_and_holds_the_same_data_as_a_new_one(new):
    keys = set()
    for folder in (OLD / "dumps").iterdir():
        if "shrunk" in folder.name:  # shrinking may get better
            assert opspec.read_dump(folder)["inputs"]["x"].numel() <= 3
            continue
        before, now = opspec.read_dump(folder), opspec.read_dump(new / "dumps" / folder.name)
        assert before.keys() <= now.keys()
        assert all(before[key] == now[key] for key in ("id", "kind", "seed", "symbols", "attrs", "config"))
        for key in ("inputs", "output", "golden"):
            torch.testing.assert_close(now[key], before[key], equal_nan=True)
        keys |= before["inputs"].keys()
    assert keys == {"x", "weight:weight", "weight:bias", "upstream gradient:out"}
