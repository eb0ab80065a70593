"""The HTML report, in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from opspec.report import text
from opspec.report.results import Results

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync"
)
NASTY = "</script><!--<script><img src=x onerror=alert(1)>&amp;{{7*7}}\t\x1b\udc80"
# Works the page as a user does, and leaves what it saw in the title.
VISIT = """
const all = (selector) => [...document.querySelectorAll(selector)];
const words = (selector) => all(selector).map((node) => node.textContent);
const set = (name, value) => {
  const field = all(`#filters [name=${name}]`)[0];
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
};
const state = () => ({
  shown: words("#shown")[0], ids: words("#list .line code"),
  matrix: words("#matrix tbody tr:not([hidden]) :is(th, .chip)"),
});
const seen = { start: state(), findings: words(".finding .message"), images: all("img").length };
all("#more")[0].click(); seen.more = state();
set("status", "fail"); set("dtype", "float16"); seen.filtered = state();
all("#list summary")[0].click();
const canvas = all("#list canvas")[0];
seen.detail = {
  heat: [...canvas.getContext("2d").getImageData(0, 0, canvas.width, 1).data].filter((_, n) => n % 4 == 3),
  bars: all("#list .bar").map((bar) => bar.offsetWidth), samples: words("#list .samples td"),
  rerun: words("#list .rerun code"),
};
all("#filters button")[0].click(); seen.cleared = state();
set("text", "BIG /777/"); seen.searched = state();
all("#filters button")[0].click(); all("#matrix .chip.skip").at(-1).click(); seen.clicked = state();
document.title = JSON.stringify(seen);
"""


@pytest.fixture(scope="module")
def page(make):
    statuses = ["pass"] * 97 + ["fail", "skip", "skip"]
    results = Results(
        make.result(statuses[n % 100], op="big", dtype=dtype, shape=(n,), evidence=make.evidence)
        for dtype in ("float32", "float16")
        for n in range(10_000)
    )
    hostile = make.hostile(NASTY)
    results.environment = hostile.environment
    for result in hostile:
        results.add(result)
    return make.text(results, "html")


@pytest.fixture(scope="module")
def seen(page, tmp_path_factory):
    if not BROWSER:
        pytest.skip("needs Chromium")
    folder = tmp_path_factory.mktemp("browser")
    visit = f"<script>try {{ {VISIT} }} catch (error) {{ document.title = error.stack }}</script>"
    (folder / "page.html").write_text(page + visit, encoding="utf-8")
    flags = [*FLAGS.split(), f"--user-data-dir={folder / 'profile'}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    words = [BROWSER, *flags, "--dump-dom", (folder / "page.html").as_uri()]
    dom = subprocess.run(words, capture_output=True, text=True, timeout=180, check=True).stdout
    title = html.unescape(re.search("<title>(.*?)</title>", dom, re.DOTALL)[1])
    assert title.startswith("{"), title
    return json.loads(title)


def test_it_refers_to_nothing_outside(page):
    assert set(re.findall(r'(?:src|href)="([^"]*)"', page)) == {"#cases", "data:,"}
    assert not re.search(r"https?:|url\(|@import", page)


def test_many_cases_come_a_page_at_a_time_with_failures_first(seen):
    assert seen["start"]["shown"] == "20,003 of 20,003"
    assert (len(seen["start"]["ids"]), len(seen["more"]["ids"])) == (200, 400)
    assert seen["start"]["ids"][1:3] == ["big/k/float16/97/base", "big/k/float16/197/base"]
    assert seen["start"]["matrix"][-7:] == ["big/k", *["100 FAIL", "9700 ok", "200 skip"] * 2]


def test_filters_narrow_the_list_and_the_matrix(seen):
    assert (seen["filtered"]["shown"], seen["filtered"]["matrix"]) == ("100 of 20,003", ["big/k", "100 FAIL"])
    assert seen["cleared"] == seen["start"]
    assert seen["searched"]["ids"] == ["big/k/float16/777/base", "big/k/float32/777/base"]
    assert seen["clicked"]["matrix"] == ["big/k", "200 skip"]


def test_a_failure_has_its_heat_map_histogram_and_command(seen):
    detail = seen["detail"]
    assert [alpha > 0 for alpha in detail["heat"]] == [False, False, False, True]
    assert detail["bars"][0] > detail["bars"][2] > detail["bars"][1] == 0
    assert detail["samples"][:5] == ["out[0, 768]", "0.25", "nan", "0.25", "0"]
    assert detail["rerun"] == ["opspec run relu.yaml --case big/k/float16/97/base"]


def test_markup_stays_text(seen):
    assert seen["images"] == 0
    assert seen["findings"] == [text.escaped(NASTY), "it is wrong"]
    assert seen["start"]["matrix"][0] == text.inline(f"{NASTY}/{NASTY}")
