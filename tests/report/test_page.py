"""The HTML report, in a real browser, worked with its mouse and keyboard."""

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
    " --disable-component-update --disable-sync --remote-debugging-pipe"
)
NASTY = "</script><!--<script><img src=x onerror=alert(1)>&amp;{{7*7}}$&\t\x1b\udc80"
KEYS = {"Tab": {"windowsVirtualKeyCode": 9}, "Enter": {"windowsVirtualKeyCode": 13, "text": "\r"}}
SETTLED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


class Browser:
    """One tab of Chromium, through the DevTools protocol on a pair of pipes."""

    def __init__(self, profile):
        flags = [*FLAGS.split(), f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        words = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", BROWSER, *flags]
        self.process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.session, self.held, self.events = {}, b"", []
        target = self.send("Target.createTarget", url="about:blank")
        self.send("Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
        self.session = self.send("Target.attachToTarget", **target, flatten=True)
        for method in ("Page.enable", "Runtime.enable"):
            self.send(method)

    def close(self):
        self.process.terminate()
        self.process.communicate()

    def receive(self):
        while b"\0" not in self.held:
            self.held += self.process.stdout.read1() or pytest.fail("the browser has ended")
        message, _, self.held = self.held.partition(b"\0")
        self.events.append(json.loads(message))
        assert self.events[-1].get("method") != "Runtime.exceptionThrown", self.events[-1]
        return self.events[-1]

    def send(self, method, **params):
        self.process.stdin.write(json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode())
        self.process.stdin.write(b"\0")
        self.process.stdin.flush()
        while "id" not in (message := self.receive()):
            pass
        assert "result" in message, message
        return message["result"]

    def open(self, url, width=1200, dark=False):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.send("Emulation.setEmulatedMedia", features=[scheme])
        for each in ("about:blank", url):
            self.events.clear()
            self.send("Page.navigate", url=each)
            while not any(event.get("method") == "Page.loadEventFired" for event in self.events):
                self.receive()

    def ask(self, expression):
        found = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in found, found
        return found["result"].get("value")

    def visible(self, selector):
        return f"[...document.querySelectorAll({json.dumps(selector)})].filter((node) => node.checkVisibility())"

    def words(self, selector):
        return self.ask(f"{self.visible(selector)}.map((node) => node.textContent)")

    def click(self, selector, index=0):
        centre = "(node.scrollIntoView({block: 'center', inline: 'end'}), node.getClientRects()[0].toJSON())"
        box = self.ask(f"((node) => {centre})({self.visible(selector)}.at({index}))")
        for kind in ("mousePressed", "mouseReleased"):
            self.send(
                "Input.dispatchMouseEvent", type=kind, x=box["x"] + 4, y=box["y"] + 4, button="left", clickCount=1
            )
        self.ask(SETTLED)

    def press(self, key):
        self.send("Input.dispatchKeyEvent", type="keyDown", key=key, **KEYS[key])
        self.send("Input.dispatchKeyEvent", type="keyUp", key=key)
        self.ask(SETTLED)

    def type(self, words):
        self.send("Input.insertText", text=words)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not BROWSER:
        pytest.skip("needs Chromium")
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


def saved(make, results, folder):
    (folder / "page.html").write_text(make.text(results, "html"), encoding="utf-8")
    return folder / "page.html"


@pytest.fixture(scope="module")
def library(make, tmp_path_factory):
    refusal = {"kind": "exception", "message": "the kernel raised an exception: ValueError: empty", "variant": "empty"}
    shrunk = {"shrunk": {"shapes": {"x": [1]}, "inputs": {"x": "[7]"}, "message": "out is wrong"}}
    source = ("run", "a long folder/" * 12 + "tail.yaml")
    results = Results(
        [
            *(make.result("fail", op=f"op{n}", shape=(0,), **refusal) for n in range(5)),
            *(make.result(op=f"op{n}", resolution=0.004, judged=90, unjudged=10) for n in range(5)),
            make.result("fail", op="nan", variant="nan", message="out loses NaN"),
            make.result("fail", op="tail", shape=(4, 781), source=source, evidence=make.evidence, extra=shrunk),
            make.result("skip", op="tail", dtype="bfloat16", message="needs cuda"),
        ]
    )
    return saved(make, results, tmp_path_factory.mktemp("library"))


@pytest.fixture
def page(browser, library):
    browser.open(library.as_uri())
    return browser


def test_it_refers_to_nothing_outside(library):
    source = library.read_text(encoding="utf-8")
    assert all(each.startswith(("#", "data:,")) for each in re.findall(r'(?:src|href)="([^"]*)"', source))
    assert not re.search(r"https?:|url\(|@import", source)


def test_the_verdict_and_the_worst_causes_come_first(page):
    assert page.words("h1") == ["Failed 3 causes: 1 high, 1 medium, 1 low"]
    assert page.words(".cause > summary b") == ["tail/k", "nan/k", "5 kernels"]
    assert "Never judged: 1 of 13 cases; 10.0% of the elements." in page.words("header p")


def test_a_cause_opens_to_its_evidence_and_a_command_that_copies_whole(page):
    page.click(".cause > summary")
    assert page.words(".samples td")[:5] == ["out[0, 768]", "0.25", "nan", "0.25", "0"]
    assert "x = [7]" in page.words(".extras")[0]
    alphas = page.ask("[...document.querySelector('canvas').getContext('2d').getImageData(0, 0, 4, 1).data]")[3::4]
    assert [alpha > 0 for alpha in alphas] == [False, False, False, True]
    bars = page.ask("[...document.querySelectorAll('.bar')].map((bar) => bar.offsetWidth)")
    assert bars[0] > bars[2] > bars[1] == 0
    page.click(".copyable button")
    command = f"opspec run '{'a long folder/' * 12}tail.yaml' --case tail/k/float32/4x781/base"
    assert page.ask("navigator.clipboard.readText()") == command


def test_a_shared_cause_lists_its_kernels_and_the_line_for_the_spec(page):
    page.click(".cause > summary", -1)
    assert page.words(".members .what code") == [f"op{n}/k" for n in range(5)]
    assert page.words(".hint code") == ["where: x.numel() > 0"]
    page.click(".members summary", -1)
    assert page.words(".members .copyable code") == ["opspec run relu.yaml --case op4/k/float32/0/empty"]
    page.click(".body a")
    assert len(page.words("#list summary")) == 5


def test_skips_resolution_and_elements_not_judged_are_there(page):
    page.click("nav [data-view=kernels]")
    assert page.words("#matrix tbody tr:nth-child(2) td")[-2:] == ["0.4%", "10.0%"]
    page.click("#matrix .chip.pass")
    page.click("#list summary")
    assert page.words("#list .detail .faint") == ["resolution: 0.4%, elements judged: 90, not judged: 10"]
    page.click("nav [data-view=unjudged]")
    assert page.words(".remarks td") == ["1", "needs cuda (tail/k)"]
    page.click(".remarks a")
    assert page.words("#list .what code") == ["tail/k/bfloat16/8/base"]


def test_the_view_lives_in_the_url(page):
    page.click("#totals .fail")
    page.click("#filters input")
    page.type("OP3")
    page.click("#list summary")
    seen = page.words("#shown, #list code")
    assert seen[:2] == ["1 of 13 cases", "op3/k/float32/0/empty"]
    page.open(page.ask("location.href"))
    assert page.words("#shown, #list code") == seen
    page.click("#clear")
    assert page.words("#shown") == ["13 of 13 cases"]
    page.ask("new Promise((done) => { addEventListener('hashchange', done); history.back(); }).then(() => 0)")
    assert page.words("#shown, #list code") == seen


def test_a_url_that_names_nothing_shows_that(browser, library):
    browser.open(library.as_uri() + '#view=constructor&cause=99"]&open=%')
    assert browser.words("#shown, #clear") == ["0 of 3 causes", "Clear the filters"]


def test_the_keyboard_alone_reaches_a_command(page):
    for focused in (".cause > summary", ".copyable button"):
        assert any(page.press("Tab") or page.ask(f"document.activeElement.matches('{focused}')") for _ in range(20))
        page.press("Enter")
    assert page.words(".copyable button") == ["Copied"]


@pytest.mark.parametrize("view", ["causes&open=1", "kernels", "cases&open=tail/k/float32/4x781/base", "unjudged"])
def test_a_narrow_dark_screen_does_not_scroll_sideways(browser, library, view):
    browser.open(f"{library.as_uri()}#view={view}", width=320, dark=True)
    assert browser.ask("document.documentElement.scrollWidth") <= 320
    assert browser.ask("getComputedStyle(document.body).backgroundColor") == "rgb(18, 22, 28)"


def test_20_000_cases_come_a_page_at_a_time_with_failures_first(browser, make, tmp_path):
    statuses = ["pass"] * 97 + ["fail", "skip", "skip"]
    results = Results(
        make.result(
            statuses[n % 100], op="big", dtype=dtype, shape=(n,), evidence=make.evidence if n % 100 == 97 else None
        )
        for dtype in ("float32", "float16")
        for n in range(10_000)
    )
    browser.open(saved(make, results, tmp_path).as_uri() + "#view=cases&open=big/k/float32/9000/base")
    assert browser.words("#shown") == ["20,000 of 20,000 cases"]
    assert browser.words("#list .what code")[:2] == ["big/k/float32/9000/base", "big/k/float16/97/base"]
    assert browser.ask("document.querySelectorAll('*').length") < 2000
    browser.click("#more")
    assert len(browser.words("#list summary")) == 400
    browser.click("nav [data-view=kernels]")
    assert browser.words("#matrix .chip") == ["100 FAIL", "9,700 ok", "200 skip"] * 2


def test_markup_stays_text(browser, make, tmp_path):
    results = make.hostile(NASTY)
    browser.open(saved(make, results, tmp_path).as_uri())
    assert browser.words(".cause .message") == [f"mismatch: {text.inline(NASTY)}"]
    assert browser.words(".copyable code") == [results.rerun(results.groups()[0].result)]
    browser.click("nav [data-view=kernels]")
    assert browser.words("#matrix tbody th") == [text.inline(f"{NASTY}/{NASTY}")]
    browser.click("#matrix .chip.fail")
    assert browser.words("#shown") == ["1 of 3 cases"]
    assert browser.ask("document.images.length + document.scripts.length") == 2
