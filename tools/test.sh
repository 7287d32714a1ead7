#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. Arguments go to pytest, which drives them
# all: `tools/test.sh -k clock`. Tests that need root skip, unless --no-skips is given.
set -euo pipefail
# shellcheck source=tools/prepare.sh
source "$(dirname "$0")/prepare.sh"

build_programs clang libclang-rt-dev libgtest-dev libgmock-dev librapidcheck-dev python3-pytest \
  python3-pytest-xdist faketime iproute2 ethtool iputils-ping nftables util-linux mount \
  etcd-server etcd-client prometheus prometheus-alertmanager openssl

sanitized=(-Doptimization=1 -Db_lundef=false -Ddpdk=disabled -Dtests=enabled)
CC=clang CXX=clang++ configure build/asan "${sanitized[@]}" -Db_sanitize=address,undefined -Dfuzzers=true
CC=clang CXX=clang++ configure build/tsan "${sanitized[@]}" -Db_sanitize=thread
build build test-programs
build build/asan sanitized-tests
build build/tsan tests/threaded_tests

cd "$root"
exec /usr/bin/python3 -m pytest -n 3 "$@"
