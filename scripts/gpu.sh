#!/bin/bash
# Everything that needs an NVIDIA GPU. CI has none, so run this before a release.
#
#     scripts/gpu.sh [STEP...]      by default all steps
#
# liger, attention, matmul, fla, conch and torchao run that folder of specs/.
# deep:PATH runs specs/PATH with --deep, as in deep:liger or deep:liger/rope.yaml.
# If REPORTS names a folder, each of those writes a JSON report there. JOBS sets their number of workers.
# faults shows the faults of those libraries without opspec.
# forward, backward, backends and other run tests.
# compile, library, large and timer run that benchmark, and speed runs all four. SPEED holds options for their runner.
#
# It needs opspec's dependencies, pytest, pytest-xdist, Triton, cuda-bindings, CuPy, JAX, Liger-Kernel, fla-core,
# conch-triton-kernels, torchao, and FlagGems with SQLAlchemy.
set -u
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}" PYTHONUNBUFFERED=1

specs() { python3 -m opspec run "$@" --device cuda ${JOBS:+-j "$JOBS"} ${REPORTS:+--json "$REPORTS/${step//[:\/]/-}.json"}; }
gpu_tests() { python3 -m pytest -v -m gpu -k "$1" -n 5 --dist loadfile --ignore tests/spec; }
benchmarks() { python3 benchmarks/speed/run.py "$@" --device cuda ${SPEED:-}; }

run_step() {
    case $step in
    liger | attention | matmul | fla | conch | torchao) specs "specs/$step" ;;
    deep:*) specs "specs/${step#deep:}" --deep ;;
    faults) printf "%s\n" specs/*/faults/*.py | xargs -t -n 1 python3 ;;
    # These four share out the tests marked `gpu`. `other` takes all that the first three leave.
    forward) gpu_tests "catalog and not backward" ;;
    backward) gpu_tests "catalog and backward" ;;
    backends) gpu_tests "backends and not catalog" ;;
    other) gpu_tests "not backends and not catalog" ;;
    compile | library | large | timer) benchmarks "$step" ;;
    speed) benchmarks compile library large timer ;;
    *) echo "there is no step called '$step'" >&2 && false ;;
    esac
}

[ $# -gt 0 ] || set -- liger attention matmul fla conch torchao deep:liger faults forward backward backends other speed
failed=0
for step; do
    SECONDS=0
    run_step || failed=1
    echo "== $step: $SECONDS s"
done
exit $failed
