#!/usr/bin/env bash
# Builds a meson project that takes the client library from this repository's git URL.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir subprojects
printf '[wrap-git]\nurl = file://%s\nrevision = HEAD\n' "$root" >subprojects/snowgun.wrap
cp "$root/tools/client/examples/epoll_loop.cpp" .
cat >meson.build <<'END'
project('user', 'cpp', default_options: 'cpp_std=c++20')
executable('user', 'epoll_loop.cpp', dependencies: dependency('snowgun'))
END
meson setup build --force-fallback-for=snowgun
ninja -C build
echo "The subproject builds."
