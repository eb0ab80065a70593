"""Call a loaded kernel or golden on one sample, and name what it gave."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from opspec.backends.protocol import Call
from opspec.containers import Values, leaves
from opspec.execute.arrays import as_shared_tensors, with_own_arrays
from opspec.execute.loading import Loaded
from opspec.execute.seeds import SEED, seed_generators, with_seed
from opspec.expr.runtime import realised, torch_dtype
from opspec.inputs.generate import workload_scope
from opspec.memory.poison import is_blank
from opspec.oracle.reference import Outputs
from opspec.plan.case import Case, Workload
from opspec.spec.op import is_passed
from opspec.tensors import at_precision, inexact, name_of
from opspec.verdict import stop

# Values that are no inputs of the spec travel with the inputs, under these prefixes.
WEIGHT, UPSTREAM = "weight:", "upstream gradient:"
BUFFER = "module."  # the prefix of the outputs that are a module's buffers
IN_OBJECT = "a tensor inside an object is not compared"


def result_names(workload: Workload) -> list[str]:
    return [output.name for output in workload.op.outputs if not output.name.endswith(".grad")]


def default_form(workload: Workload, name: str, values: Values) -> tuple[tuple[int, ...], torch.dtype]:
    """An output's shape and dtype where no golden has said."""
    shapes = [t.shape for key, t in leaves(values) if ":" not in key]
    try:
        shape = (
            workload.shapes[name] if name in workload.shapes else np.broadcast_shapes(*shapes)
        )  # torch's imports sympy
    except ValueError:
        raise stop("golden", f"nothing tells the shape of {name}: give that output a `shape`") from None
    return shape, torch_dtype(workload.dtypes.get(name, workload.dtype))


def results_of(returned: Any, names: Sequence[str] = (), golden: bool = False) -> Outputs:
    """By path, such as `out[1]['lse']`. An object's attributes are no results: it may be a workspace or a context."""
    by_name = names and isinstance(returned, dict) and returned.keys() >= {*names}
    by_name = by_name and (golden or len(returned) == len(names))
    results: dict[str, Tensor] = {}
    for path, t in leaves([returned[name] for name in names] if by_name else returned, "out", objects=False):
        results[f"{path}#{len(results)}" if path in results else path] = t  # two keys of a dict may print alike
    return results


def in_objects(returned: Any) -> tuple[str, ...]:
    """A note on the tensors that a golden returns where they are no results, if there are any."""
    results = set(map(id, results_of(returned).values()))
    paths = [path for path, t in leaves(returned, "out") if id(t) not in results]
    return (f"{IN_OBJECT}, such as the golden's {paths[0]}: return it in a tuple or a dict",) if paths else ()


class _Loss(torch.autograd.Function):
    """A scalar with the given gradients. Handing them to `grad` itself would cost each worker an import of sympy."""

    @staticmethod
    def forward(ctx: Any, gradients: list[Tensor], *outputs: Tensor) -> Tensor:
        ctx.gradients = gradients
        return torch.zeros((), device=outputs[0].device)

    @staticmethod
    def backward(ctx: Any, *ones: Tensor) -> tuple[Tensor | None, ...]:
        return None, *ctx.gradients


class Invocation:
    """One call, from its arguments to its outputs and gradients."""

    def __init__(
        self,
        loaded: Loaded,
        workload: Workload,
        values: Values,
        scope: dict[str, Any],
        names: list[str],
        allocate: Callable[[str], Tensor],
        paths: Sequence[str] = (),
    ) -> None:
        """`names` are the outputs to expect; none: as many as are returned. `paths` are those of the golden's."""
        self.loaded, self.workload, self.scope, self.names, self.paths = loaded, workload, scope, names, paths
        self.values = with_own_arrays(values)
        self.has_arrays, values = self.values is not values, self.values
        self.leaves: dict[str, Tensor] = {}
        if workload.grad and any(key.startswith(UPSTREAM) for key in values):
            torch.set_grad_enabled(True)  # a file of inference kernels may have turned it off
            self.values = values = {key: self._tracked(key, value) for key, value in values.items()}
        self.filled = {
            name: allocate(name)
            for name in names or ["out"]
            if (loaded.pointers or name in loaded.named) and name not in values
        }
        # Found before the call, since to put other tensors into a list updates nothing.
        self.updated = self._lists() if workload.op.outputs else {}

    def _lists(self) -> dict[str, Outputs]:
        """The tensors of each list that is updated in place."""
        lists = (name for name in self.names if isinstance(self.values.get(name), list | tuple | dict))
        return {name: dict(leaves(as_shared_tensors(self.values[name]), name)) for name in lists}

    def _tracked(self, key: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            items = [self._leaf(key, i, item) if isinstance(item, Tensor) else item for i, item in enumerate(value)]
            return value._make(items) if hasattr(value, "_make") else items
        return self._leaf(key, None, value) if isinstance(value, Tensor) else value

    def _leaf(self, key: str, index: int | None, t: Tensor) -> Tensor:
        spec = next((spec for spec in self.workload.op.inputs if spec.name == key), None)
        wanted = spec.grad and is_passed(key) if spec else key.startswith(WEIGHT)
        if not (wanted and inexact(t.dtype)):
            return t
        name = key.removeprefix(WEIGHT) + ("" if index is None else f"[{index}]")
        if key in self.names:  # autograd lets no leaf be changed in place
            self.leaves[name] = t.detach().clone().requires_grad_()
            return t.detach().copy_(self.leaves[name])
        self.leaves[name] = t.detach().requires_grad_()
        return self.leaves[name]

    def bind(self, config: Mapping[str, Any], device: torch.device) -> Callable[[], Any]:
        self._launch = self.loaded.kernel.bind(self.call(config, device))
        if SEED in self.values:
            seed_generators(self.values[SEED], device)
        return self._launch

    def call(self, config: Mapping[str, Any], device: torch.device) -> Call:
        workload, values = self.workload, self.values
        inputs = {name: values[name] for name in workload.op.passed}
        weights = {}
        if len(values) > len(workload.op.inputs):
            weights = {key.removeprefix(WEIGHT): t for key, t in values.items() if key.startswith(WEIGHT)}
        config, attrs = config and realised(config), workload.attrs and realised(workload.attrs)
        scope = {**self.scope, **config, **values, **self.filled}
        if workload.op.training:
            scope["__training"] = True
        if (seed := values.get(SEED)) is not None:
            attrs, config = with_seed(attrs, seed), with_seed(config, seed)
            scope = {"seed": seed, **with_seed(scope, seed), **values}
        return Call(inputs, self.filled, attrs, config, scope, device, name_of(scope["__precision"]), weights, is_blank)

    def outputs(self, returned: Any, golden: bool) -> Outputs:
        results = self._named(returned, golden)
        if self.workload.op.training and (buffers := getattr(self._launch, "buffers", None)):
            results |= {BUFFER + name: t for name, t in buffers().items()}
        return results

    def _in_order(self, returned: Any, golden: bool) -> list[Tensor]:
        """The golden's order, if the paths are the same: a dict may have its keys in any."""
        results = results_of(returned, self.names, golden)
        return [results[path] for path in (self.paths if results.keys() == {*self.paths} else results)]

    def _named(self, returned: Any, golden: bool) -> Outputs:
        """A golden may return what a kernel has to leave in an input or in a tensor that it was handed."""
        given = [returned] if isinstance(returned, Tensor) else self._in_order(returned, golden)
        if not self.names and not self.filled:
            if not given:
                raise TypeError(f"it returned {type(returned).__name__}, not a tensor")
            return {"out": given[0]} if len(given) == 1 else {f"out{i}": t for i, t in enumerate(given)}
        names = self.names or ["out"]
        if len(names) == len(given) == 1 and not self.filled and names[0] not in self.values:
            return {names[0]: given[0]}
        found = {name: self.filled.get(name, self.values.get(name)) for name in names}
        if self.updated:
            lists = self._lists() if golden else self.updated
            found = {key: t for name in names for key, t in lists.get(name, {name: found[name]}).items()}
            names = [*found]
        open_names = [name for name in names if found[name] is None]
        if len(given) == len(names):
            taken = names if golden and not self.filled else open_names
            found.update((name, t) for name, t in zip(names, given, strict=True) if name in taken)
        elif len(given) == len(open_names):
            found.update(zip(open_names, given, strict=True))
        elif open_names:
            gave = f"{len(given)} tensors" if given else f"{type(returned).__name__}, not a tensor"
            who, kind = ("golden", "golden") if golden else ("kernel", "shape")
            raise stop(kind, f"the {who} returned {gave}, where the outputs are {', '.join(names)}", "count")
        return found  # type: ignore[return-value]

    def with_gradients(self, outputs: Outputs) -> Outputs:
        if not self.leaves:
            return outputs
        upstream = {name: self.values[UPSTREAM + name] for name in outputs if UPSTREAM + name in self.values}
        tracked = [name for name in upstream if outputs[name].requires_grad]
        if not tracked:
            raise RuntimeError("its result has no backward: it does not require grad")
        # Copied, since some backward passes reuse the memory of the forward result.
        results = {name: t.detach().clone() for name, t in outputs.items()}
        if any(outputs[name].shape != upstream[name].shape for name in tracked):
            return results  # the shape is the fault to report
        given = [upstream[name].to(outputs[name].dtype) for name in tracked]
        loss = _Loss.apply(given, *(outputs[name] for name in tracked))  # type: ignore[no-untyped-call]
        grads = torch.autograd.grad(loss, list(self.leaves.values()), allow_unused=True)
        for (name, leaf), grad in zip(self.leaves.items(), grads, strict=True):
            results[f"{name}.grad"] = torch.zeros_like(leaf) if grad is None else grad.to_dense()
        return results


def check_scope(workload: Workload, case: Case, values: Values, device: torch.device) -> Values:
    """The names that an output's `check` sees, besides the outputs."""
    return {"kernel": case.kernel, **scope_at(workload, device), **realised(case.config), **values}


def scope_at(workload: Workload, device: torch.device, precision: torch.dtype | None = None) -> dict[str, Any]:
    """A workload's names, with `dtype` following the precision at which a golden is run."""
    dtype = torch_dtype(workload.dtype)
    dtype = at_precision(dtype, precision) if precision and inexact(dtype) else dtype
    return workload_scope(workload, device, dtype)
