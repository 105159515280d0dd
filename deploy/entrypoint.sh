#!/bin/sh
# numba ignores a cache that it cannot write to, so the image's kernels are copied to one that it can.
set -eu
mkdir -p "$NUMBA_CACHE_DIR"
cp -R "$(dirname "$0")/kernels/." "$NUMBA_CACHE_DIR"
exec prequent "$@"
