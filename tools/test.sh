#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. Arguments go to pytest, which drives them
# all: `tools/test.sh -k clock`. Tests that need root skip, unless --no-skips is given.
# With --dev first, it updates only the development build, and tests the programs of that.
set -euo pipefail
# shellcheck source=tools/prepare.sh
source "$(dirname "$0")/prepare.sh"

install_missing llvm libclang-rt-dev libgtest-dev libgmock-dev librapidcheck-dev python3-pytest \
  python3-pytest-xdist faketime iproute2 ethtool iputils-ping nftables util-linux mount \
  etcd-server etcd-client prometheus prometheus-alertmanager openssl ksuid postgresql redis-server memcached \
  python3-redis curl libbenchmark-dev uuid-dev tshark systemd man-db golang-github-oklog-ulid-dev \
  git spin dpdk-dev zookeeper python3-kazoo cmake python3-psycopg2 \
  libpq-dev libpostgresql-jdbc-java golang-github-lib-pq-dev python3-pip chromium chromium-driver \
  e2fsprogs python3-selenium fonts-dejavu-core make python3-gevent python3-eventlet
install_missing "$(postgresql_headers)"
for runtime in go:golang-go javac:default-jdk-headless node:nodejs npm:npm; do
  command -v "${runtime%:*}" >/dev/null || install_missing "${runtime#*:}"
done

cd "$root"
if [[ ${1-} == --dev ]]; then
  build_for_development all test-programs
  SNOWGUN_BUILD=build/dev exec /usr/bin/python3 -m pytest -m "not sanitizer" "${@:2}"
fi

build_programs

sanitized=(-Doptimization=1 -Db_lundef=false -Dtests=enabled -Dpostgresql=disabled)
CC=clang CXX=clang++ configure build/asan "${sanitized[@]}" -Db_sanitize=address,undefined -Dfuzzers=true
CC=clang CXX=clang++ configure build/tsan "${sanitized[@]}" -Db_sanitize=thread -Ddpdk=disabled

# GoogleTest, or the headers of ZooKeeper or PostgreSQL, may have come since this build was configured.
{ grep -q zookeeper_tests "$root/build/build.ninja" && grep -q snowgun--1 "$root"/build/meson-info/intro-installed.json; } ||
  meson setup --reconfigure "$root/build" "$root" >&2
build build all test-programs
"$root/tests/clients/build.sh"
"$root/tests/release/build_released.sh"
build build/asan sanitized-tests snowgund snowgun-gateway
build build/tsan tests/threaded_tests snowgund

exec /usr/bin/python3 -m pytest -n 3 "$@"
