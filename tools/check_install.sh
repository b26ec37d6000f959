#!/bin/sh
# Install the committed tree from a wheel, from the sdist and from a git URL, each into a fresh
# environment outside the checkout, and run the main job there.
set -eu
python=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
checkout=$(pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet "$checkout" "$scratch/source"
cd "$scratch"
"$python" -m build --quiet --outdir dist source

for source in dist/*.whl dist/*.tar.gz "git+file://$checkout"; do
    echo "Installing from $source"
    "$python" -m venv --clear environment
    environment/bin/pip install --quiet --no-cache-dir "$source" matplotlib
    environment/bin/python source/examples/backtest_eu_stock_markets.py
done
