"""Files as people save and type them, and the two commands that only read."""

import json
import re
import subprocess
import sys

import jsonschema
import pytest
import yaml

from opspec.plan import matrix
from opspec.plan.selection import Selection
from opspec.spec.errors import SpecError
from opspec.spec.load import CATALOG, load
from opspec.spec.schema.document import json_schema

CLEAN = """\
op: größe
golden: torch.add
kernel: k.py:f
inputs: [x, y]
shapes: [[37], [4, 8]]
dtypes: [float16]
attrs: {alpha: [0.001]}
variants: [nan]
tolerance: {rtol: 0.001, atol: 0.001}
"""
SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "exponents": CLEAN.replace("0.001", "1e-3").encode(),
    "capitals": CLEAN.replace("float16", "FP16").replace("nan", "NaN").encode(),
    "single values": CLEAN.replace("[float16]", "float16").replace("[nan]", "nan").replace("[0.001]", "0.001").encode(),
    "tuples": CLEAN.replace("[[37], [4, 8]]", "[(37,), (4, 8)]").encode(),
    "empty documents": f"---\n# nothing\n---\n{CLEAN}---\n".encode(),
    "anchors": CLEAN.replace(
        "rtol: 0.001, atol: 0.001", "<<: [{rtol: &e 0.001}, {rtol: 5, atol: 5}], atol: *e"
    ).encode(),
    "JSON": json.dumps(yaml.safe_load(CLEAN), indent="\t").encode(),
}


def meaning(path):
    (spec,) = load([path])
    ids = [case.id for group in matrix.groups([spec], Selection(), "cpu") for case in group.cases]
    return ids, spec.op.kernels["python"].tolerance


@pytest.mark.parametrize("way", SAVED)
def test_it_means_what_the_clean_file_means(loader, way):
    saved = loader.write("mes spécs [1]/k.py", "").with_name("un essai.yaml")
    saved.write_bytes(SAVED[way])
    assert meaning(saved) == meaning(loader.write("clean.yaml", CLEAN))


def test_another_encoding_is_named_as_the_cause(project):
    (project.path / "a.yaml").write_bytes(f"# one\n{CLEAN}".encode("cp1252"))
    with pytest.raises(SpecError, match=r"a.yaml:2:\d+: .*save the file as UTF-8"):
        load([project.path / "a.yaml"])


def test_list(loader, project):
    loader.write("specs/k.py", "raise SystemExit('listing ran the kernel')")
    loader.write("specs/a.yaml", CLEAN + "---\n{op: slow, golden: x, tags: manual}")
    counts = project.opspec("list")
    assert [line.split() for line in counts.out.splitlines()[1:]] == [
        ["größe", "python", "4", "specs/a.yaml"],
        ["slow", "none", "manual", "specs/a.yaml"],
        ["4", "cases", "in", "2", "specs"],
    ]
    cases = project.opspec("list", "--cases", "-k", "größe", "--variant", "nan")
    assert cases.out.split() == [f"gr%C3%B6%C3%9Fe/python/float16/{shape}/alpha=0.001/nan" for shape in ("37", "4x8")]


def test_list_prints_no_id_of_a_bad_spec(loader, project):
    run = project.opspec("list", "--cases", loader.file("shapes: [[2, 2], [3]]\nwhere: x.size(1)").name)
    assert (run.code, run.out) == (2, "")
    assert run.err.startswith("s.yaml:2:8: ")


def test_listing_imports_neither_torch_nor_numpy(root):
    for words in (["list", root / "specs"], ["list", "--catalog"], ["schema"]):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "opspec", *words], capture_output=True, text=True
        )
        modules = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert (done.returncode, "yaml" in modules) == (0, True)
        assert not modules & {"torch", "numpy", "triton"}


def test_the_catalog_shows_how_an_op_is_called(project):
    assert "softmax(x, dim=)" in project.opspec("list", "--catalog", "-k", "softmax").out


def test_the_schema_takes_good_specs_and_refuses_bad_ones(project, root):
    schema = json.loads(project.opspec("schema").out)
    assert schema == json_schema()
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    for path in [*CATALOG.rglob("*.yaml"), *(root / "specs").rglob("*.yaml")]:
        # PyYAML reads 1e-5 as text, where editors follow YAML 1.2.
        text = re.sub(r"(?<![\w.])(\d+)(e-\d+)", r"\1.0\2", path.read_text(encoding="utf-8"))
        for document in yaml.safe_load_all(text):
            assert not [error.message for error in validator.iter_errors(document)], path
    for bad in ("dtype: half", "inputs: {x: {vary: 1}}", "kernel: {triton: k, gird: 1}", "suites: {a: {timeout: 0}}"):
        assert not validator.is_valid(yaml.safe_load(bad))
