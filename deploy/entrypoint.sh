#!/bin/sh
# numba ignores a cache that it cannot write to, so the image's kernels are copied to one that it can.
set -eu
mkdir -p "$NUMBA_CACHE_DIR"
cp -R "$(dirname "$0")/kernels/." "$NUMBA_CACHE_DIR"
# Those kernels would crash an x86 without AVX2, which therefore compiles its own.
if [ "${NUMBA_CPU_NAME:-}" = x86-64-v3 ] && ! grep -qw avx2 /proc/cpuinfo; then
    export NUMBA_CPU_NAME=generic
fi
exec prequent "$@"
