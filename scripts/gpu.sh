#!/bin/bash
# Everything that needs an NVIDIA GPU. CI has none, so run this before a release.
#
#     scripts/gpu.sh [STEP...]      steps: liger, tests, speed; by default all
#
# It needs opspec's dependencies, pytest, pytest-xdist, Triton, cuda-bindings, CuPy, JAX and Liger-Kernel.
set -u
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}" PYTHONUNBUFFERED=1

liger() { python3 -m opspec run specs/liger --device cuda; }
tests() { python3 -m pytest -v -m gpu -n 5 --dist loadfile tests/{catalog,e2e,memory,backends,bench,repro}; }
speed() { python3 benchmarks/speed/run.py compile large timer; }

[ $# -gt 0 ] || set -- liger tests speed
failed=0
for step; do
    SECONDS=0
    "$step" || failed=1
    echo "== $step: $SECONDS s"
done
exit $failed
