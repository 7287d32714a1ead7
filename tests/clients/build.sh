#!/usr/bin/env bash
# Packages the Go, Java and Python clients, and builds the drivers against those packages.
set -euo pipefail
# shellcheck source=tools/prepare.sh
source "$(dirname "$0")/../../tools/prepare.sh"

out=$root/build/clients
rm -rf "$out"/{packages,gopath,site,classes}
"$root/tools/client/package.sh" --test "$out/packages"
mkdir -p "$out/gopath/src"
tar -xf "$out"/packages/snowgun-go-*.tar.gz -C "$out/gopath/src"
/usr/bin/python3 -m zipfile -e "$out"/packages/snowgun-*.whl "$out/site"

cd "$root/tests/clients/drivers"
GO111MODULE=off GOPATH=$out/gopath go build -race -o "$out/driver" ./go
javac -cp "$out/packages/*" -d "$out/classes" Driver.java

# JavaScript's real Redis clients, in old and new releases, and Bun. Debian has none of these.
if ! cmp -s ../../system/gateway/node/package-lock.json "$out/node/package-lock.json" ||
  [[ ! -d $out/node/node_modules/redis ]]; then
  mkdir -p "$out/node"
  cp ../../system/gateway/node/package*.json "$out/node"
  npm ci --prefix "$out/node" --ignore-scripts --no-audit --no-fund --loglevel error >&2
fi
