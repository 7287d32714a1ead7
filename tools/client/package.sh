#!/usr/bin/env bash
# Builds the Go, Java and Python clients' packages into DIRECTORY (default: build/packages), with
# Debian's tools and no download. With --test, Maven also runs the Java client's own tests.
# Usage: tools/client/package.sh [--test] [DIRECTORY]
set -euo pipefail
# shellcheck source=tools/prepare.sh
source "$(dirname "$0")/../prepare.sh"

skip_tests=true
[[ ${1-} != --test ]] || { skip_tests=false && shift; }
out=$(realpath -m "${1-$root/build/packages}")
command -v javac >/dev/null || install_missing default-jdk-headless
install_missing maven libmaven-{compiler,jar,resources}-plugin-java libsurefire-java junit4 \
  python3-build python3-setuptools python3-wheel python3-venv

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"
cd "$root/tools/client"
version=$(grep -oPm1 "^  version: '\K[^']+" "$root/meson.build")

tar -czf "$out/snowgun-go-$version.tar.gz" --transform 's,^go,snowgun,' --exclude '*_test.go' go

cp -r python "$work"
/usr/bin/python3 -m build --wheel --no-isolation --outdir "$out" "$work/python" &>"$work/log" ||
  { cat "$work/log" >&2 && exit 1; }

# Maven writes to its repository, so it gets a copy of Debian's, and the plugins' versions in that.
cp -rsL /usr/share/maven-repo "$work/repository"
versions=()
for plugin in compiler jar resources surefire; do
  newest=$(find "$work/repository/org/apache/maven/plugins/maven-$plugin-plugin" -name '*.jar' |
    awk -F/ '{print $(NF-1)}' | sort -V | tail -1)
  versions+=("-D$plugin.version=$newest")
done
mvn --offline --quiet --batch-mode --file java/pom.xml -Dmaven.repo.local="$work/repository" \
  "${versions[@]}" -Djunit.version=4.x -Doutput="$work/java" -Dmaven.test.skip=$skip_tests package >&2
cp "$work/java/snowgun-$version.jar" "$out"
cp java/pom.xml "$out/snowgun-$version.pom"
