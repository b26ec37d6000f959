#!/bin/sh
# Build the kernels with Clang and test them; then cross-compile them for aarch64.
# It needs clang and aarch64-linux-gnu-g++.
set -eu
python=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
isa=$("$python" -c 'from fastcop._core.kernels import ISA; print(ISA)')

sh tools/copy_checkout.sh build/clang
(
    cd build/clang
    FASTCOP_BUILD_ISA=$isa CC=clang CXX=clang++ "$python" setup.py --quiet build_ext --inplace
    "$python" -m pytest -q tests -n auto -m 'not process and not simulation'
)

# The stable ABI's headers are the same on both, so this interpreter's serve.
sh tools/copy_checkout.sh build/aarch64
cd build/aarch64
_PYTHON_HOST_PLATFORM=linux-aarch64 CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ \
    "$python" setup.py --quiet build_ext --inplace
for module in fastcop/_kernels/baseline/*.so; do
    aarch64-linux-gnu-readelf --file-header "$module" | grep --quiet AArch64
done
echo "Cross-compiled for aarch64"
