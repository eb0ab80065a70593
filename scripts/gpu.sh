#!/bin/bash
# Everything that needs an NVIDIA GPU. CI has none, so run this before a release.
#
#     scripts/gpu.sh [STEP...]      by default all steps
#
# liger, attention, matmul, fla, conch and torchao run that folder of specs/. If REPORTS names a folder, each writes STEP.json there.
# faults shows the faults of those libraries without opspec.
# forward, backward, backends and other run tests, and speed runs benchmarks.
#
# It needs opspec's dependencies, pytest, pytest-xdist, Triton, cuda-bindings, CuPy, JAX, Liger-Kernel, fla-core,
# conch-triton-kernels and torchao.
set -u
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}" PYTHONUNBUFFERED=1

specs() { python3 -m opspec run "specs/$1" --device cuda ${REPORTS:+--json "$REPORTS/$1.json"}; }
liger() { specs liger; }
attention() { specs attention; }
matmul() { specs matmul; }
fla() { specs fla; }
conch() { specs conch; }
torchao() { specs torchao; }
faults() { printf "%s\n" specs/*/faults/*.py | xargs -t -n 1 python3; }
gpu_tests() { python3 -m pytest -v -m gpu -k "$1" -n 5 --dist loadfile --ignore tests/spec; }
# These four share out the tests marked `gpu`. `other` takes all that the first three leave.
forward() { gpu_tests "catalog and not backward"; }
backward() { gpu_tests "catalog and backward"; }
backends() { gpu_tests "backends and not catalog"; }
other() { gpu_tests "not backends and not catalog"; }
speed() { python3 benchmarks/speed/run.py compile large timer; }

[ $# -gt 0 ] || set -- liger attention matmul fla conch torchao faults forward backward backends other speed
failed=0
for step; do
    SECONDS=0
    "$step" || failed=1
    echo "== $step: $SECONDS s"
done
exit $failed
