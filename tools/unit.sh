#!/usr/bin/env bash
# Builds what an edit has changed, and runs the unit tests. With an argument, it runs only those
# whose names hold that text: `tools/unit.sh Keeper`.
set -euo pipefail
# shellcheck source=tools/prepare.sh
source "$(dirname "$0")/prepare.sh"

build_for_development tests/unit_tests
logs=$(mktemp -d)
trap 'rm -r "$logs"' EXIT

# More shards than cores, since they are uneven and some tests wait for a socket.
shards=$((2 * $(nproc)))
# shellcheck disable=SC2016 # expanded by the inner shell
seq 0 $((shards - 1)) | GTEST_TOTAL_SHARDS=$shards GTEST_FILTER="*${1-}*" xargs -P 0 -n 1 bash -c \
  '{ GTEST_SHARD_INDEX=$2 "$0" || mv "$1/$2.log" "$1/$2.failed"; } >"$1/$2.log" 2>&1' \
  "$root/build/dev/tests/unit_tests" "$logs"

# What failed is shown last, and a test that began and did not pass has failed or crashed.
shopt -s nullglob
broken=("$logs"/*.failed)
awk -v broken=${#broken[@]} '
  $2 == "RUN" { unfinished[$4]; next }
  $2 == "OK" { delete unfinished[$4]; passed++ }
  $2 == "SKIPPED" && ($4 in unfinished) { delete unfinished[$4]; skipped++ }
  !/^(\[(-+|=+| +PASSED +)\]|Note: |Running main|$)/ { print }
  END {
    for (name in unfinished) { print "FAILED: " name; failed++ }
    if (broken && !failed) print "FAILED: the program itself, outside any test"
    printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
    exit broken || !(passed + skipped)
  }' "$logs"/*.log "${broken[@]}"
