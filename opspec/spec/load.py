"""From paths and catalog names to Specs."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from opspec.spec.build import build
from opspec.spec.errors import MAX_PROBLEMS, Place, Problem, Problems, SpecError, mistake, quoted, unknown
from opspec.spec.expression import Expr, expression
from opspec.spec.lint import warnings_of
from opspec.spec.schema import rules
from opspec.spec.schema.document import Layer, laid_over, read_layer
from opspec.spec.schema.kernels import ParsedKernel, bare
from opspec.spec.spec import Spec
from opspec.spec.yaml_nodes import Entries, Node, Scalar, documents, parsed

__all__ = ["Spec", "Text", "catalog", "load", "load_catalog_op", "load_texts"]

CATALOG = Path(__file__).parent.parent / "catalog"
SUFFIXES = (".yaml", ".yml")
MAX_EXTENDS = 32
MAX_SPECS = 1_000  # of one file, a suite counting as one
MAX_INHERITED = 1_000_000  # values that the specs of one file get from `extends` and from above their suite


def _collected(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise mistake(Place(str(error.filename)), f"cannot be read: {error.strerror}")

    seen: set[str] = set()  # links may lead in a circle
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(("_", ".")))
        for name in sorted(files):
            if name.lower().endswith(SUFFIXES) and not name.startswith(("_", ".")):
                yield Path(parent, name)


def _op_of(node: Node) -> str:
    name = node.values.get("op") if isinstance(node, Entries) else None
    return name.text if isinstance(name, Scalar) else ""


class _Loader:
    def __init__(self, kernel: str | None = None) -> None:
        self.problems = Problems()
        self.warnings: set[Problem] = set()
        self.files: dict[str, list[Node]] = {}
        self.layers: dict[Node, Layer] = {}
        self.kernel: ParsedKernel | None = None
        if kernel is not None:
            with self.problems.caught():
                self.kernel = bare(kernel.strip(), Place("kernel"), Path.cwd())

    def documents(self, path: Path) -> list[Node]:
        key = os.path.realpath(path)
        if key not in self.files:
            self.files[key] = documents(str(path), self.problems)
        return self.files[key]

    def catalog(self, mentioning: str = "") -> Iterator[Node]:
        for path in sorted(CATALOG.rglob("*.yaml")):
            if mentioning in path.read_text(encoding="utf-8"):  # much quicker than parsing every file
                yield from self.documents(path)

    def catalog_op(self, name: str, place: Place, *, families: bool) -> Node:
        if families or not name.startswith("_"):
            for node in self.catalog(name):
                if _op_of(node) == name:
                    return node
        ops = [op for op in map(_op_of, self.catalog()) if not op.startswith("_")]
        raise mistake(place, unknown("catalog op", name, ops, "`opspec list --catalog` shows them"))

    def parent(self, name: str, place: Place) -> Node:
        if not name.lower().endswith(SUFFIXES) and "/" not in name:
            return self.catalog_op(name, place, families=True)
        path = Path(place.file).parent / name
        if not rules.is_file(path):
            raise mistake(place, rules.no_file(path))
        found = self.documents(path)
        if len(found) != 1:
            raise mistake(place, f"{quoted(name)} holds {len(found)} specs, and `extends` needs exactly one")
        return found[0]

    def layer(self, node: Node, children: tuple[Node, ...] = ()) -> Layer:
        """A document with all that it inherits."""
        if node in self.layers:
            return self.layers[node]
        top = read_layer(node, self.problems)
        below, chain = Layer(top.place), (*children, node)
        if name := top.values.pop("extends", None):
            place = top.places["extends"]
            try:
                parent = self.parent(name, place)
                if parent in chain:
                    circle = " -> ".join(each.place.file for each in (*chain[chain.index(parent) :], parent))
                    raise mistake(place, f"`extends` makes a cycle: {circle}")
                if len(chain) > MAX_EXTENDS:
                    raise mistake(place, f"`extends` is chained more than the limit of {MAX_EXTENDS} deep")
                below = self.layer(parent, chain)
            except SpecError as error:
                self.problems.extend(error.problems)
                top.broken.add("extends")
        self.layers[node] = laid_over(below, top, self.problems)
        return self.layers[node]

    def within_limits(self, nodes: list[Node]) -> list[Node]:
        """Each suite is built and checked with all that it inherits, so a small file can cause much work."""
        specs = inherited = 0
        for node in nodes:
            whole = self.layer(node)
            suites = whole.values.get("suites", {None: Layer(whole.place)}).values()
            shared = {key: size for key, size in whole.sizes.items() if key != "suites"}
            specs += len(suites)
            if specs > MAX_SPECS:
                raise node.mistake(f"the file has more than the limit of {MAX_SPECS:,} specs and suites")
            held = sum(size for suite in suites for key, size in shared.items() if key not in suite.sizes)
            inherited += max(held - node.size, 0)
            if inherited > MAX_INHERITED:
                raise node.mistake(f"suites and `extends` repeat more than the limit of {MAX_INHERITED:,} values")
        return nodes

    def specs(self, whole: Layer, source: tuple[str, ...]) -> Iterator[Spec]:
        if "suites" in whole.broken:
            return
        for suite, overrides in whole.values.get("suites", {None: Layer(whole.place)}).items():
            if self.problems.full:
                return
            layer = replace(laid_over(whole, overrides, self.problems), place=whole.place)
            spec = build(layer, suite, source, self.kernel, self.problems)
            self.warnings.update(() if self.problems else warnings_of(spec, layer.places))
            yield spec

    def done(self, specs: list[Spec]) -> list[Spec]:
        self.problems.check()
        for place, message in sorted(self.warnings)[:MAX_PROBLEMS]:
            # A project's filters may turn Python's own warnings into errors.
            logging.getLogger("opspec").warning("%s", Problem(place, f"warning: {message}"))
        return specs


def load(paths: Sequence[Path], *, kernel: str | None = None) -> list[Spec]:
    """The specs in these files and folders, one for each suite. `kernel` replaces their kernels."""
    loader = _Loader(kernel)
    files: dict[str, Path] = {}
    specs: list[Spec] = []
    for path in map(Path, paths):
        with loader.problems.caught():
            if not rules.is_file(path, Path.exists):
                raise mistake(Place(str(path)), "there is no such file or folder")
            for file in _collected(path) if path.is_dir() else [path]:
                files.setdefault(os.path.realpath(file), file)
    for file in files.values():
        with loader.problems.caught():
            nodes = loader.within_limits(loader.documents(file))
            source = ("run", str(file), "--kernel", kernel) if kernel else ("run", str(file))
            specs += [spec for node in nodes for spec in loader.specs(loader.layer(node), source)]
    return loader.done(specs)


class Text(NamedTuple):
    """A spec that is in no file."""

    path: Path  # where it would lie
    text: str
    source: tuple[str, ...]  # see Result.source


def load_texts(texts: Iterable[Text]) -> list[Spec]:
    loader = _Loader()
    specs: list[Spec] = []
    for path, text, source in texts:
        with loader.problems.caught():
            for node in parsed(str(path), text.encode(), loader.problems):
                specs += loader.specs(loader.layer(node), source)
    return loader.done(specs)


def load_catalog_op(
    name: str, *, kernel: str | None = None, args: str | None = None, where: str | None = None
) -> list[Spec]:
    """`args` says how to call the kernel. `where` holds besides the op's own."""
    loader = _Loader(kernel)
    specs: list[Spec] = []
    source: tuple[str, ...] = ("check", name, kernel) if kernel else ("check", name)
    with loader.problems.caught():
        whole = loader.layer(loader.catalog_op(name, Place("op"), families=False))
        if args is not None and loader.kernel:
            listed = expression(args, Place("--args"), arguments=True)
            form = replace(loader.kernel.form, args=listed.source)
            loader.kernel = loader.kernel._replace(form=form, lists={"args": listed})
            source += ("--args", args)
        if where is not None:
            rule = rules.as_condition(expression(where, Place("--where"), static=True))
            suites = {key: _narrowed(each, rule) for key, each in whole.values.get("suites", {}).items()}
            whole = replace(whole, values={"where": None, **whole.values, **({"suites": suites} if suites else {})})
            whole = _narrowed(whole, rule)
            source += ("--where", where)
        specs += loader.specs(whole, source)
    return loader.done(specs)


def _narrowed(layer: Layer, rule: Expr) -> Layer:
    """A suite without a `where` inherits one that is narrowed already."""
    if "where" not in layer.values:
        return layer
    own = layer.values["where"]
    both = expression(f"({own.source}) and ({rule.source}\n)", rule.place, static=True) if own else rule
    return replace(layer, values={**layer.values, "where": both})


def catalog() -> list[Spec]:
    loader = _Loader()
    ops = [node for node in loader.catalog() if not _op_of(node).startswith("_")]
    return loader.done([spec for node in ops for spec in loader.specs(loader.layer(node), ("check", _op_of(node)))])
