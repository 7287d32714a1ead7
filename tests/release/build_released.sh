#!/usr/bin/env bash
# Builds the first release's daemon and library from the repository's history, in build/released.
# The tests run them beside today's. Without that history it builds nothing, and they skip.
set -euo pipefail
# shellcheck source=tools/prepare.sh
source "$(dirname "$0")/../../tools/prepare.sh"

commit=c9b15dc67df4ff9d3ebe158be97646d4db49d7e8
tree=$root/build/released-source

if ! git -C "$root" cat-file -e "$commit" 2>/dev/null; then
  echo "The first release is not in this copy's history, so it is not built." >&2
  exit
fi
install_missing libspdlog-dev # only the first release needs it
if [[ ! -f $root/build/released/build.ninja ]]; then
  mkdir -p "$tree"
  git -C "$root" archive "$commit" | tar -x -C "$tree"
  meson setup "$root/build/released" "$tree" -Doptimization=0 -Dwerror=false -Ddpdk=disabled \
    -Dio_uring=disabled -Dtests=disabled >&2
fi
build build/released snowgund tools/client/libsnowgun.so.0.1.0
