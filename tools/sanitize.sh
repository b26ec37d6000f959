#!/bin/sh
# Build a copy of the kernels with bounds checks and sanitizers, and run their tests on it.
# Arguments after the interpreter go to pytest, in place of the usual choice of tests.
set -eu
python=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
shift
sh tools/copy_checkout.sh build/sanitized
isa=$("$python" -c 'from fastcop._core.kernels import ISA; print(ISA)')
cd build/sanitized
FASTCOP_SANITIZE=1 FASTCOP_BUILD_ISA=$isa CC=gcc CXX=g++ "$python" setup.py --quiet build_ext --inplace

# Python itself is not instrumented, so the runtime is loaded first. It frees little at exit.
export LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)"
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
[ $# -gt 0 ] || set -- tests -n auto -m 'not process and not simulation'
# Capturing file descriptors would swallow a sanitizer's report.
"$python" -m pytest -q --capture=sys "$@"
