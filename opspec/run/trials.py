"""A cell's data sets, each with its oracle."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from opspec.dtypes import is_inexact
from opspec.expr.runtime import torch_dtype
from opspec.inputs.make import Edit, make_inputs, make_upstream, seed_of
from opspec.inputs.recipes import Recipe
from opspec.oracle.oracle import Oracle
from opspec.oracle.reference import Golden, Outputs, Reference, run_golden
from opspec.oracle.traits import FanIn, fan_in, rounding_operations
from opspec.plan.case import Cell
from opspec.run import devices
from opspec.run.blame import blamed
from opspec.run.call import UPSTREAM, WEIGHT, Invocation, Loaded, default_form, load, result_names, scope_at
from opspec.run.job import Host
from opspec.shortage import may_lack_memory
from opspec.tensors import CPU, Values, at_precision, inexact, is_staged, leaves, mapped
from opspec.variants.values import ORDINARY, WIDE
from opspec.verdict import Stop, skip

T = TypeVar("T")
JUDGED_ON_HOST = 2**17  # elements
INFLATED = 5  # the size that a probe gives an axis of fewer than two elements


class Trial(NamedTuple):
    recipe: Recipe
    values: Values  # laid out as the kernel gets them
    oracle: Oracle
    device: torch.device  # where the outputs are judged


_traits: dict[tuple[str, ...], Any] = {}


def _remembered(key: tuple[str, ...], find: Callable[[], T]) -> T:
    if key not in _traits:
        if len(_traits) > 4096:
            _traits.clear()
        _traits[key] = find()
    found: T = _traits[key]
    return found


class Trials:
    """Makes each data set when it is first asked for, and keeps it for the cell's other kernels."""

    def __init__(self, cell: Cell, seed: int, device: torch.device, host: Host, edit: Edit | None = None) -> None:
        self.cell, self.seed, self.host, self.edit = cell, seed, host, edit
        self.device = devices.for_golden(device)
        # Workers take turns on a device, so each wait for it is dear. Small results are judged on the host.
        small = sum(map(math.prod, cell.shapes.values())) <= JUDGED_ON_HOST
        self.on_host = self.device == CPU
        self.judged_on = CPU if small else self.device
        self.names = result_names(cell)
        self._made: dict[int, Trial | Stop] = {}
        self._golden: Loaded | None = None

    def get(self, recipe: Recipe) -> Trial:
        if recipe.number not in self._made:
            try:
                self._made[recipe.number] = self._make(recipe)
            except Stop as stopped:
                self._made[recipe.number] = stopped
        made = self._made[recipe.number]
        if isinstance(made, Stop):
            raise Stop(made.verdict)
        return made

    def forget(self) -> None:
        """Oracles refer back to this object, so without this their tensors would wait for the garbage collector."""
        self._made.clear()

    def _make(self, recipe: Recipe) -> Trial:
        cell, op = self.cell, self.cell.op
        self.host.enter("input")
        try:
            values = make_inputs(cell, recipe, self.seed, self.device, self.edit)
        except (Exception, Stop) as error:
            raise self._rejected(error, "input", "the inputs cannot be made", cell.invented) from None
        if op.golden is None or op.raises:
            nothing = Reference(lambda values, precision: {}, self._near(values), {}, promote=False)
            return Trial(recipe, values, Oracle(nothing, {}, frozenset, lambda reference: {}), self.judged_on)
        if self._golden is None:
            self.host.enter("load")
            try:
                self._golden = load(op.key, None, op.golden, self.device)
            except Exception as error:
                raise blamed(error, "golden", "the golden cannot be loaded") from None
        self.host.enter("golden")
        try:
            values = self._completed(cell, recipe, values)
            reference = self._reference(self._near(values))
        except (Exception, Stop) as error:
            raise self._rejected(error, "golden", "the golden failed", cell.invented or bool(cell.values)) from None
        dtypes = {name: self._dtype(name, reference) for name in reference.best}
        for name in cell.shapes.keys() & dtypes.keys() & set(self.names) if cell.invented else ():
            if name in values and reference.best[name].shape != cell.shapes[name]:
                raise skip(f"the result does not fit in {name} at the shapes that `{cell.variant}` made")
        oracle = Oracle(reference, dtypes, partial(self._rounding, reference.giant), self._fan_in)
        return Trial(recipe, values, oracle, self.judged_on)

    def _rejected(self, error: BaseException, kind: str, what: str, invented: bool) -> Stop:
        stopped = blamed(error, kind, what)
        if invented and stopped.verdict.kind == kind and not devices.is_broken(self.device):
            why = stopped.verdict.message.partition("\n")[0].removeprefix(f"{what}: ")
            return skip(f"{'the golden' if kind == 'golden' else 'the spec'} rejects what this variant made: {why}")
        return stopped

    def _near(self, values: Values) -> Values:
        return values if self.on_host else _moved(values, self.judged_on)

    def _completed(self, cell: Cell, recipe: Recipe, values: dict[str, Any]) -> dict[str, Any]:
        """With a module's weights, and the upstream gradients."""
        assert self._golden is not None
        if hasattr(self._golden.kernel, "weights"):
            torch.manual_seed(seed_of(cell.key, self.seed))
            call = self._invocation(cell, dict(values), None).call({}, self.device)
            values |= {WEIGHT + key: t for key, t in self._golden.kernel.weights(call).items()}
        if cell.grad:
            for name, t in run_golden(self.golden(cell), self._near(values), None).items():
                if inexact(t.dtype):
                    values[UPSTREAM + name] = make_upstream(
                        t, recipe, seed_of(cell.key, self.seed, recipe.number, name)
                    )
        return values

    def _reference(self, values: Values) -> Reference:
        golden, promote = self.golden(self.cell), self.cell.op.promote
        try:
            own = run_golden(golden, values, None)
        except RuntimeError as error:
            if may_lack_memory(error):
                raise
            # torch lacks many ops in narrow dtypes, and mixes few dtypes; float64 can still answer.
            told = any(name in self.cell.dtypes and name not in values for name in self.names or ["out"])
            if not (promote and is_inexact(self.cell.dtype) and (told or "not implemented for" in str(error))):
                raise
            own = None
        return Reference(golden, values, own, promote)

    def _dtype(self, name: str, reference: Reference) -> torch.dtype:
        given = name.removesuffix(".grad")
        if given in self.cell.dtypes:
            return torch_dtype(self.cell.dtypes[given])
        dtype = (reference.own or reference.best)[name].dtype
        return dtype if reference.own or not inexact(dtype) else torch_dtype(self.cell.dtype)

    def _invocation(self, cell: Cell, values: Values, precision: torch.dtype | None) -> Invocation:
        assert self._golden is not None
        device = CPU if self._golden.host else self.device

        def allocate(name: str) -> Tensor:
            shape, dtype = default_form(cell, name, values)
            dtype = at_precision(dtype, precision) if precision and inexact(dtype) else dtype
            return torch.zeros(shape, dtype=dtype, device=device)

        given = values if self.on_host else _moved(values, device)
        return Invocation(self._golden, cell, given, scope_at(cell, device, precision), self.names, allocate)

    def golden(self, cell: Cell) -> Golden:
        def run(values: Values, precision: torch.dtype | None) -> Outputs:
            invocation = self._invocation(cell, values, precision)
            host = invocation.loaded.host
            returned = invocation.bind({}, CPU if host else self.device)()
            outputs = invocation.with_gradients(invocation.outputs(returned, golden=True))
            return {name: plain(t, self.judged_on) for name, t in outputs.items()}

        return run

    def _probe(self, cell: Cell, recipe: Recipe) -> Values:
        return self._near(self._completed(cell, recipe, make_inputs(cell, recipe, 0, self.device)))

    def _plain_cell(self) -> Cell:
        """With ordinary float32 values, and a key that all cells of these shapes and attrs share."""

        def full(dtype: str) -> str:
            return dtype if not is_inexact(dtype) else "complex64" if dtype.startswith("complex") else "float32"

        cell = self.cell
        dtypes = {name: full(dtype) for name, dtype in cell.dtypes.items()}
        key = repr((cell.op.name, dtypes, cell.shapes, cell.symbols, cell.attrs, cell.grad))
        return cell._replace(key=key, dtype=full(cell.dtype), dtypes=dtypes, values=None, layout=None, variant="base")

    def _fan_in(self, reference: Reference) -> dict[str, FanIn]:
        cell = self._plain_cell()

        def find() -> dict[str, FanIn]:
            try:
                return fan_in(reference, self._probe(cell, Recipe(0)))
            except (Exception, Stop) as error:
                if may_lack_memory(error) and not reference.giant:
                    raise
            return fan_in(reference, {})  # outside the handler, whose error would cast doubt on the golden's next

        # Where indices or masks steer the sums, or the golden's precision limits the probe, the data counts.
        if not reference.precision or any(not inexact(t.dtype) for _, t in leaves(reference.values)):
            return find()
        return _remembered(("fan-in", cell.op.key, cell.key), find)

    def _rounding(self, giant: bool) -> frozenset[Any]:
        cell = self._plain_cell()
        key = "giant rounding" if giant else "rounding", cell.op.key, cell.key
        return _remembered(key, lambda: rounding_operations(self._probes(_inflated(cell)), cell.op.promote, giant))

    def _probes(self, cell: Cell) -> Iterator[tuple[Golden, Callable[[], Values]]]:
        for number, style in enumerate((ORDINARY, WIDE)):
            yield self.golden(cell), partial(self._probe, cell, Recipe(number, style))


def _moved(values: Values, device: torch.device) -> Values:
    moved: Values = mapped(lambda t: t.to(device, non_blocking=is_staged(t, device)), values)
    return moved


def _inflated(cell: Cell) -> Cell:
    """A softmax over one element is exact by luck, which says nothing of the op."""
    shapes = dict(cell.shapes)
    for spec in cell.op.inputs:
        sizes = shapes[spec.name] or (() if spec.shape is not None else (1,))
        fixed = [isinstance(size, int) for size in spec.shape] if spec.shape else []
        fixed = fixed if len(fixed) == len(sizes) else [False] * len(sizes)
        shapes[spec.name] = tuple(n if n > 1 or kept else INFLATED for n, kept in zip(sizes, fixed, strict=True))
    return cell._replace(shapes=shapes)


def plain(t: Tensor, device: torch.device) -> Tensor:
    """A result as the judge needs it: on its device, with no autograd and no lazy conjugate."""
    if t.requires_grad or t.is_conj() or t.is_neg() or t.layout != torch.strided:
        t = t.detach().to_dense().resolve_conj().resolve_neg()
    return t if t.device == device else t.to(device)
