"""Fixtures that drive the real command line, and one that loads specs in this process."""

import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from opspec.plan import matrix
from opspec.plan.selection import Selection
from opspec.spec.errors import SpecError
from opspec.spec.load import load

ROOT = Path(__file__).parent.parent
# Tests run side by side, where torch's idle threads would spin and make small operations many times as slow.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@dataclass
class Run:
    code: int
    out: str
    err: str
    report: dict

    @property
    def cases(self):
        assert self.report, f"no report was written (exit {self.code}):\n{self.out}{self.err}"
        return self.report["cases"]

    def where(self, **fields):
        return [case for case in self.cases if all(case.get(key) == value for key, value in fields.items())]

    def statuses(self, **fields):
        return {case["status"] for case in self.where(**fields)}

    def kinds(self, **fields):
        return {case["kind"] for case in self.where(**fields) if case["status"] in ("fail", "error")}


@dataclass
class Project:
    """A user's folder."""

    path: Path

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return file

    def opspec(self, *words, env=None, timeout=600):
        done = subprocess.run(
            [sys.executable, "-m", "opspec", *map(str, words)],
            cwd=self.path,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        return Run(done.returncode, done.stdout, done.stderr, {})

    def run(self, *words, device="cpu", command="run", **options):
        """`opspec run`, with its JSON report read back."""
        report = self.path / "_report.json"
        report.unlink(missing_ok=True)
        run = self.opspec(command, *(words or ["."]), "--device", device, "--json", report, **options)
        if report.exists():
            run.report = json.loads(report.read_text(encoding="utf-8"))
        return run


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    """For one run that many tests read: each run pays for an import of torch."""
    return Project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """One for all of xdist's workers, so that PyPTO's calculator is built once."""
    folder = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "OPSPEC_CACHE_DIR", str((folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "cache")
        )
        yield


@pytest.fixture(scope="session")
def write_spec():
    """Writes NAME.yaml: negation at sizes 2 to 4, by the named functions of misbehaving_kernels.py."""

    def write(project, name, *kernels, shapes="[[2], [3], [4]]", golden="torch.neg", more="", file=None):
        project.write("k.py", (ROOT / "tests/misbehaving_kernels.py").read_text(encoding="utf-8"))
        listed = ", ".join(f"{kernel}: {project.path / 'k.py'}:{kernel}" for kernel in kernels)
        head = f"op: {name}\ngolden: {golden}\nshapes: {shapes}\ndtypes: [int32]\nvariants: []\n"
        return project.write(file or f"{name}.yaml", f"{head}kernels: {{{listed}}}\n{textwrap.dedent(more)}")

    return write


def heed_signals():
    """Tests started by `nohup` or with `&` would hand these on as ignored."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Watcher:
    """Starts runs, and watches their processes from outside."""

    def __init__(self):
        self.started = []

    def start(self, project, *words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "preexec_fn": heed_signals, **options}
        command = [sys.executable, "-m", "opspec", *map(str, words), "--device", "cpu"]
        self.started.append(subprocess.Popen(command, cwd=project.path, text=True, start_new_session=True, **options))
        return self.started[-1]

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not (found := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)
        return found

    def pids(self, path):
        return [int(line) for line in self.until(lambda: path.exists() and path.read_text().split())]

    def alive(self, pids):
        return [pid for pid in pids if is_alive(pid)]

    def descendants(self, pid=None):
        return [child.pid for child in psutil.Process(pid or os.getpid()).children(recursive=True)]


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(scope="module")
def watcher():
    watcher = Watcher()
    yield watcher
    for process in watcher.started:
        process.kill()
        process.wait()


# Keys that a test's text does not give.
DEFAULTS = {"op": "t", "golden": "torch.relu", "variants": "[]", "shapes": "[[4]]"}


class Loader:
    """Loads and plans specs in this process, without torch."""

    def __init__(self, project):
        self.write = project.write

    def file(self, text):
        text = textwrap.dedent(text).strip("\n") + "\n"
        given = {line.partition(":")[0] for line in text.splitlines()}
        defaults = {} if "extends" in given else DEFAULTS
        return self.write("s.yaml", text + "".join(f"{k}: {v}\n" for k, v in defaults.items() if k not in given))

    def specs(self, text, /, **options):
        return load([self.file(text).name], **options)

    def op(self, text):
        return self.specs(text)[0].op

    def groups(self, text, /, device="cpu", **selection):
        specs = self.specs(text)
        count = matrix.count(specs, Selection(**selection), device)
        groups = list(matrix.groups(specs, Selection(**selection), device))
        assert count == sum(len(group.cases) for group in groups)
        return groups

    def cases(self, text, /, **options):
        return [case for group in self.groups(text, **options) for case in group.cases]

    def ids(self, text, /, **options):
        return [case.id for case in self.cases(text, **options)]

    def tails(self, text, /, **options):
        """Ids from the shape on, for a spec with one dtype and no suite."""
        return [each.split("/", 3)[3] for each in self.ids(text, **options)]

    def mistakes(self, text, /, **options):
        with pytest.raises(SpecError) as caught:
            self.groups(text, **options)
        return str(caught.value).splitlines()


@pytest.fixture
def loader(project, monkeypatch):
    monkeypatch.chdir(project.path)
    for name in ("k.py", "k.c"):
        project.write(name, "TUNED = 1")
    return Loader(project)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not shutil.which("nvidia-smi"):
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture
def oracle_of():
    """The oracle of a function of one result, without a spec."""

    # Imported here, since most tests need no torch in this process.
    import torch

    from opspec.containers import mapped_floats
    from opspec.oracle.build import build_oracle
    from opspec.oracle.op_traits import Probes

    def make(function, *inputs, name="out", promote=True):
        values, traits = dict(zip("xyzw", inputs, strict=False)), {}

        def golden(values, precision):
            return {name: function(*values.values())}

        def draw(scale=1.0):
            generator = torch.Generator().manual_seed(0)
            return mapped_floats(lambda t: torch.rand(t.shape, generator=generator) * scale, values)

        probes = Probes(draw, lambda: [(golden, draw), (golden, lambda: draw(-4.0))], lambda: traits)
        return build_oracle(golden, values, promote=promote, probes=probes)

    return make


@pytest.fixture
def compare(oracle_of):
    """Compares two functions in this process. Gives the counts of a pass, or the message of a mismatch."""
    from opspec.compare.outputs import Counts, compare_outputs
    from opspec.spec.op import Tolerance
    from opspec.verdict import Stop

    def run(golden, kernel, inputs, name="out", promote=True, **settings):
        oracle, counts = oracle_of(golden, *inputs, name=name, promote=promote), Counts(True)
        try:
            compare_outputs({name: kernel(*inputs)}, oracle, {}, {"default": Tolerance(**settings)}, dict, counts)
        except Stop as stopped:
            assert stopped.verdict.kind == "mismatch"
            return stopped.verdict.message
        return counts

    return run


@pytest.fixture
def passes(compare):
    return lambda *args, **options: not isinstance(compare(*args, **options), str)
