#!/bin/sh
# Test a wheel outside the checkout: on each interpreter given after it; on the first of those with
# the oldest dependencies that we declare; and under QEMU, on a CPU without AVX.
set -eu
wheel=$(realpath "$1")
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
sh tools/copy_checkout.sh "$scratch"
cd "$scratch"
rm -r fastcop csrc

test_on() {
    python=$1
    shift
    echo "Testing on $python $*"
    "$python" -m venv --clear environment
    environment/bin/pip install --quiet 'pip>=25.1'
    environment/bin/pip install --quiet --group test "$wheel[plot]" "$@"
    environment/bin/python -c 'import fastcop; fastcop.show_config()'
    environment/bin/python -m pytest -q tests -n auto -m 'not simulation'
}

for each in "$@"; do
    test_on "$each"
done
oldest=$(sed -n 's/^dependencies = //p' pyproject.toml | tr -d '[]",' | sed 's/>=/==/g')
test_on "$1" $oldest

# The tests import polars, whose default build needs AVX2.
environment/bin/pip install --quiet 'polars[rtcompat]'
emulated="qemu-x86_64 -cpu Nehalem environment/bin/python"
$emulated -c 'import fastcop; fastcop.show_config()' | grep 'this CPU runs baseline)'
$emulated -m pytest -q tests/special tests/storage/test_round_trip.py -k 'special or frozen_files'
