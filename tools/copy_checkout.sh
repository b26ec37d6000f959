#!/bin/sh
# Copy the checkout, without what git ignores, into a folder. Times are kept, so that a build there
# compiles only what changed.
set -eu
mkdir -p "$1"
find "$1" -path "$1/build" -prune -o -type f ! -name '*.so' -exec rm {} +
git ls-files --cached --others --exclude-standard |
    while read -r file; do [ ! -e "$file" ] || echo "$file"; done |
    tar -cf - -T - | tar -xf - -C "$1"
