"""Makes pytest collect specs. Every pytest run imports this file, so the work is in `pytest_items`."""

from __future__ import annotations

from pathlib import Path

import pytest

SUFFIXES = (".yaml", ".yml")
_FOLDERS = pytest.StashKey[list[Path]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("opspec_paths", "Folders and files in which all YAML is opspec specs.", type="paths", default=[])
    group = parser.getgroup("opspec")
    group.addoption("--opspec-device", metavar="NAME", help="A torch device. Default: the accelerator, or else cpu.")
    group.addoption("--opspec-seed", metavar="N", type=int, default=0, help="Changes the inputs of all cases.")
    group.addoption("--opspec-deep", action="store_true", help="Add the variants and checks of `opspec run --deep`.")
    severities = ("high", "medium", "low")
    group.addoption("--opspec-fail-on", type=str.lower, choices=severities, help="Less severe failures are xfails.")
    known = "The failures of this JSON report are xfails, unless they got worse."
    group.addoption("--opspec-known", metavar="FILE", type=Path, action="append", default=[], help=known)


def pytest_configure(config: pytest.Config) -> None:
    folders = config.stash[_FOLDERS] = [path.resolve() for path in config.getini("opspec_paths")]
    if missing := [str(folder) for folder in folders if not folder.exists()]:
        raise pytest.UsageError(f"opspec_paths: there is no {', '.join(missing)}")
    if config.getoption("opspec_known"):
        from opspec.pytest_items import gate_of

        gate_of(config)  # so that a bad file is refused before anything is collected
    # A bare `pytest` looks at `testpaths` alone, and would pass over the specs in silence.
    if folders and config.args_source is pytest.Config.ArgsSource.TESTPATHS:
        seen = [Path(arg).resolve() for arg in config.args]
        config.args += [str(folder) for folder in folders if not any(map(folder.is_relative_to, seen))]


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    if config.getoption("opspec_known"):
        from opspec.pytest_items import baseline_line

        terminalreporter.write_line(baseline_line(terminalreporter))


def _is_spec(path: Path, folders: list[Path]) -> bool:
    if path.suffix not in SUFFIXES:
        return False
    if path.stem.endswith(".opspec"):
        return not path.name.startswith(("_", "."))
    path = path.parent.resolve() / path.name
    return any(
        path.is_relative_to(folder) and not any(part.startswith(("_", ".")) for part in path.relative_to(folder).parts)
        for folder in folders
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not _is_spec(file_path, parent.config.stash[_FOLDERS]):
        return None
    from opspec.pytest_items import SpecFile

    return SpecFile.from_parent(parent, path=file_path)
