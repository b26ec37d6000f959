#!/bin/sh
# Copy the checkout, without what git ignores, into a folder. Times are kept, so that a build there
# compiles only what changed.
set -eu
mkdir -p "$1"
git ls-files --cached --others --exclude-standard |
    tar --create --ignore-failed-read --files-from - |
    tar --extract --directory "$1"
