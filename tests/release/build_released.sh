#!/usr/bin/env bash
# Builds earlier releases from the repository's history, in build/released and build/previous. The
# tests run them beside today's. Without that history it builds nothing, and they skip.
set -euo pipefail
# shellcheck source=tools/prepare.sh
source "$(dirname "$0")/../../tools/prepare.sh"

# build_release COMMIT DIRECTORY TARGET...
build_release() {
  local commit=$1 directory=$2 tree=$root/$2-source
  shift 2
  if ! git -C "$root" cat-file -e "$commit" 2>/dev/null; then
    echo "Commit $commit is not in this copy's history, so $directory is not built." >&2
    return
  fi
  if [[ ! -f $root/$directory/build.ninja ]]; then
    mkdir -p "$tree"
    git -C "$root" archive "$commit" | tar -x -C "$tree"
    meson setup "$root/$directory" "$tree" -Doptimization=0 -Dwerror=false -Ddpdk=disabled \
      -Dio_uring=disabled -Dtests=disabled >&2
  fi
  build "$directory" "$@"
}

build_release c9b15dc67df4ff9d3ebe158be97646d4db49d7e8 build/released snowgund
build_release 65ba70a4f57e6584b744957fdd87c4a2bbddcfee build/previous snowgund
