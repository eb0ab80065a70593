import json
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from opspec.report import files, text
from opspec.report.formats import json as jsonfile
from opspec.report.merge import ReportError
from opspec.report.results import Results

STORED = Path(__file__).parent / "version1.json"
NASTY = "</script><b>]]>&amp;\"'|*a* _b_ [c](d) ``` `e` \\ $f$\x00\x1b\ufffe\udc80"
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def strict(source):
    return json.loads(source, parse_constant=pytest.fail)


def test_json_has_the_promised_fields_and_is_strict(make):
    report = strict(make.text(make.mixed(), "json"))
    assert report["version"] == 1
    assert report["summary"] == {"pass": 2, "fail": 1, "error": 1, "skip": 1, "xfail": 1, "xpass": 1}
    assert report["cases"][4]["attrs"] == {"max": "inf", "min": "nan", "dim": [0, 1], "bias": None}
    assert report["cases"][5]["ulps"] == "inf"
    assert report["cases"][5]["evidence"]["samples"][0]["place"] == [0, 768]
    assert set(report["cases"][0]) >= {"id", "op", "kernel", "dtype", "variant", "status", "kind", "message", "seconds"}


@pytest.mark.parametrize(("stored", "read"), [("not_run", "not_run"), ("of_a_later_release", None), ([], None)])
def test_a_code_that_is_missing_or_unknown_reads_as_none(tmp_path, stored, read):
    report = json.loads(STORED.read_text())
    report["cases"][0]["code"] = stored
    (tmp_path / "run.json").write_text(json.dumps(report))
    assert [result.code for result in files.read([tmp_path / "run.json"])] == [read, *[None] * 6]


@pytest.mark.parametrize("name", ["terminal", *files.FORMATS])
def test_reading_back_gives_the_same_reports(make, tmp_path, name):
    for results in (make.mixed(), make.hostile(NASTY)):
        files.write(results, "json", tmp_path / "run.json")
        assert make.text(files.read([tmp_path / "run.json"]), name) == make.text(results, name)


def test_a_file_of_the_first_release_is_still_read(make):
    assert make.text(files.read([STORED]), verbosity=1) == make.text(make.mixed(), verbosity=1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("chunk", [1, 7, 1 << 20])
def test_a_file_that_a_tool_rewrote_reads_the_same(make, tmp_path, monkeypatch, encoding, chunk):
    monkeypatch.setattr(jsonfile, "_CHUNK", chunk)
    report = {**strict(STORED.read_text()), "later": -1.5e-30}
    report["cases"][0]["later"] = True
    (tmp_path / "run.json").write_text(json.dumps(report, indent=2, sort_keys=True), encoding, newline="\r\n")
    assert make.text(files.read([tmp_path / "run.json"])) == make.text(make.mixed())


def test_a_case_needs_only_its_names_and_status(project):
    case = {"id": "a/b", "op": "a", "kernel": "b", "dtype": "int8", "variant": "base", "status": "pass"}
    assert files.read([project.write("run.json", json.dumps({"version": 1, "cases": [case]}))]).exit_code == 0


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"version": 1', '"version": 2', "version 2 report; upgrade"),
        ('"version": 1,', "", 'needs "version"'),
        ('"cases"', '"others"', 'and "cases"'),
        ('"status": "skip"', '"status": "fine"', "case 3: status"),
        ('"op": "abs", ', "", "case 1: op"),
        ('"cases": [', '"cases": [7, ', "case 1 is not an object"),
        ('"shard": null', '"shard": [3, 2]', "no shard 3/2"),
        ('"interrupted": false', '"interrupted": flase', "line 5"),
        (" ]}", "", "ends too early"),
        (" ]}", " ]}{}", "more follows"),
        ('{"version"', '<xml>{"version"', "line 1: expected '{'"),
        ('"shard": null', '"shard": ' + "[" * 100_000, "recursion"),
    ],
    ids=lambda words: words[:20],
)
def test_a_broken_file_is_named(project, old, new, complaint):
    with pytest.raises(ReportError, match=rf"bad\.json: .*{complaint}"):
        files.read([project.write("bad.json", STORED.read_text().replace(old, new))])


@settings(derandomize=True, deadline=None, max_examples=150)
@given(data=st.data())
def test_any_damage_gives_reports_or_a_complaint(make, tmp_path_factory, data):
    report = strict(STORED.read_text())
    parent = data.draw(st.sampled_from([report, report["run"], report["cases"][5], report["cases"][5]["extra"]]))
    value = st.sampled_from([None, True, -1, 1.5, "", "nan", [], [0], ["a", "b"], {}, {"shapes": 1}, {"x": [-1]}])
    parent[data.draw(st.sampled_from(sorted(parent)))] = data.draw(value)
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps(report))
    try:
        results = files.read([path])
    except ReportError as error:
        assert "damaged.json" in str(error)
    else:
        assert all(make.text(results, name) for name in ("terminal", "json", "junit", "markdown"))


def test_junit_maps_each_status(make):
    root = ElementTree.fromstring(make.text(make.mixed(), "junit"))
    assert [[(child.tag, child.get("type")) for child in case] for case in root.iter("testcase")] == [
        [("error", "load")],
        [("skipped", None)],
        [("skipped", None)],
        [("failure", "xpass")],
        [],
        [("failure", "unwritten"), ("system-out", None)],
        [],
    ]
    for node in (root, *root):
        for attribute, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
            assert int(node.get(attribute)) == len(list(node.iter(tag)))
    assert [suite.get("skipped") for suite in root] == ["0", "2", "0"]
    assert shlex.split(root.find(".//error").text.splitlines()[-1])[:4] == ["opspec", "run", "relu.yaml", "--case"]


def test_junit_of_an_interrupted_run_is_not_green(make):
    results = Results([make.result()])
    assert ElementTree.fromstring(make.text(results, "junit")).get("errors") == "0"
    results.interrupted = True
    root = ElementTree.fromstring(make.text(results, "junit"))
    assert root.get("errors") == "1"
    assert "Interrupted" in root.find(".//error").get("message")


def test_markdown_has_the_table_and_the_failures(make):
    page = MARKDOWN.render(make.text(make.mixed(), "markdown"))
    for part in (
        "<h2>❌ opspec: 1 failed",
        "❌ 1 FAIL<br>✅ 1 ok</td>",
        "<h3>FAIL relu/k (high)</h3>",
        "needs cuda (add/k)</td>",
    ):
        assert part in page
    assert "✅" not in make.text(Results([make.result("skip")]), "markdown")


def test_markdown_stays_within_a_job_summary(make):
    printed = ("é" * 2000 + "\n") * 40
    results = Results(make.result("fail", op=f"op{n}", printed=printed) for n in range(110))
    summary = make.text(results, "markdown")
    assert len(summary.encode()) < 1 << 20
    assert "Further failures are left out" in summary
    assert "Not shown: 10 less urgent causes" in summary


def outline(source):
    """The structure of a Markdown text, without its words."""
    tokens = [child for token in MARKDOWN.parse(source) for child in token.children or [token]]
    return [token.type for token in tokens if token.type != "text"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from([*NASTY, *NASTY.split(), "\n", "\r", "\t", "\n# ", "1.", "😀"]), max_size=8))
def test_any_text_stays_text(make, parts):
    nasty = f"a{''.join(parts)}z"
    results = make.hostile(nasty)
    assert strict(make.text(results, "json").encode())["cases"][0]["op"] == nasty
    root = ElementTree.fromstring(make.text(results, "junit").encode())
    assert root[0].get("name") == text.inline(f"{nasty}/{nasty}")
    summary = make.text(results, "markdown").encode().decode()
    assert outline(summary) == outline(make.text(make.hostile("az"), "markdown"))
