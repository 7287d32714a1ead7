#!/usr/bin/env bash
# Builds what an edit has changed, and runs the unit tests. With an argument, it runs only those
# whose names hold that text: `tools/unit.sh Keeper`.
set -euo pipefail
# shellcheck source=tools/prepare.sh
source "$(dirname "$0")/prepare.sh"

build_for_development tests/unit_tests
exec "$root/build/dev/tests/unit_tests" --gtest_filter="*${1-}*"
