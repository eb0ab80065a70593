"""Scale correct results by a little over 1, on `base` data alone, and see whether `auto` notices."""

import tempfile
from pathlib import Path

import torch
import yaml

import opspec

SCALES = {"float32": 1e-5, "float16": 1.5e-3, "bfloat16": 1e-2}  # twice these for gradients
X = {"x": {"shape": [8, 4096]}}
XW = {**X, "w": {"shape": [4096]}}
OPS = {
    "mul": ("x * w", XW),
    "exp": ("x.exp()", X),
    "gelu": ("F.gelu(x)", X),
    "swiglu": ("F.silu(x) * w", XW),
    "layer_norm": ("F.layer_norm(x, w.shape, w, w)", XW),
    "rms_norm": ("(x.float() * (x.float().square().mean(-1, True) + 1e-6).rsqrt() * w.float()).to(x.dtype)", XW),
    "softmax": ("x.softmax(-1)", X),
    "sum": ("x.sum(-1)", X),
    "matmul": ("x @ w", {**X, "w": {"shape": [4096, 16]}}),
}


class Scaled(torch.autograd.Function):
    """Scales its input on the way forward, and its gradient on the way back."""

    @staticmethod
    def forward(ctx, t, forward, backward):
        ctx.backward_scale = backward
        return t * (1 + forward)

    @staticmethod
    def backward(ctx, upstream):
        return upstream * (1 + ctx.backward_scale), None, None


def scaled(source, forward, backward, **inputs):
    scope = {"torch": torch, "F": torch.nn.functional, **{name: t.float() for name, t in inputs.items()}}
    return Scaled.apply(eval(source, scope), forward, backward).to(inputs["x"].dtype)


def specs():
    for op, (golden, inputs) in OPS.items():
        given = ", ".join(f"{name}={name}" for name in inputs)
        for dtype, scale in SCALES.items():
            scales = {"right": (0, 0), "result": (scale, 0), "gradient": (0, 2 * scale)}
            kernels = {
                name: {"python": f"{__file__}:scaled", "args": f"{golden!r}, {a}, {b}, {given}"}
                for name, (a, b) in scales.items()
            }
            spec = {"golden": golden, "inputs": inputs, "dtypes": [dtype], "variants": ["grad"], "kernels": kernels}
            yield {"op": f"{op}_{dtype}", **spec}


def main(seed=0):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scaled.yaml")
        path.write_text(yaml.safe_dump_all(specs(), sort_keys=False))
        results = opspec.run_specs(opspec.load_specs(path), device="cpu", seed=seed)
        found = {(each.op, each.kernel, each.variant): each for each in results}
    perfect = True
    print(f"resolution of the result / with the gradients\n  {'':12}" + "".join(f"{dtype:>22}" for dtype in SCALES))
    for op in OPS:
        cells = []
        for name in (f"{op}_{dtype}" for dtype in SCALES):
            right = [found[name, "right", variant] for variant in ("base", "grad")]
            wrong = [found[name, "result", "base"], found[name, "gradient", "grad"]]
            good = [each.status for each in right + wrong] == ["pass", "pass", "fail", "fail"]
            cells.append(" / ".join(f"{each.resolution or 0:.1e}" for each in right) + ("" if good else " NO"))
            perfect &= good
        print(f"  {op:12}" + "".join(f"{cell:>22}" for cell in cells))
    return perfect
