#!/bin/bash
# Everything that needs an NVIDIA GPU. CI has none, so run this before a release.
#
#     scripts/gpu.sh [STEP...]      steps: liger, forward, backward, backends, other, speed; by default all
#
# It needs opspec's dependencies, pytest, pytest-xdist, Triton, cuda-bindings, CuPy, JAX and Liger-Kernel.
set -u
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}" PYTHONUNBUFFERED=1

liger() { python3 -m opspec run specs/liger --device cuda; }
gpu_tests() { python3 -m pytest -v -m gpu -k "$1" -n 5 --dist loadfile; }
# These four share out the tests marked `gpu`. `other` takes all that the first three leave.
forward() { gpu_tests "catalog and not backward"; }
backward() { gpu_tests "catalog and backward"; }
backends() { gpu_tests "backends and not catalog"; }
other() { gpu_tests "not backends and not catalog"; }
speed() { python3 benchmarks/speed/run.py compile large timer; }

[ $# -gt 0 ] || set -- liger forward backward backends other speed
failed=0
for step; do
    SECONDS=0
    "$step" || failed=1
    echo "== $step: $SECONDS s"
done
exit $failed
