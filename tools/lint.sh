#!/usr/bin/env bash
# Checks the format and the style of all code. Run tools/test.sh first: it configures the build.
set -euo pipefail
# shellcheck source=tools/prepare.sh
source "$(dirname "$0")/prepare.sh"
install_missing git clang-format clang-tidy shellcheck flake8 mypy black go-staticcheck checkstyle
cd "$root"

git ls-files -z '*.cpp' '*.h' '*.c' '*.java' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck -x
git ls-files -z '*.py' | xargs -0 /usr/bin/python3 -m flake8
git ls-files -z '*.py' ':!tests' | xargs -0 /usr/bin/python3 -m mypy --strict
git ls-files -z '*.go' | xargs -0 gofmt -d | diff /dev/null -
black --quiet --check --diff tools/client/python
export GO111MODULE=off GOPATH=$root/build/clients/gopath:/usr/share/gocode
mapfile -t go_folders < <(git ls-files '*.go' | sed 's,^\(.*\)/.*,./\1,' | sort -u)
go vet "${go_folders[@]}"
go-staticcheck "${go_folders[@]}"
mapfile -t java_files < <(git ls-files '*.java')
javac -Xlint:all,-path -Xdoclint:all,-missing -Werror -cp /usr/share/java/junit4.jar -d build/java-lint "${java_files[@]}"
# Google's rules are all warnings, which would not fail.
if checkstyle -c /google_checks.xml "${java_files[@]}" 2>&1 | grep -E '^\[(WARN|ERROR)|Exception'; then exit 1; fi

mkdir -p build/page-lint
cp tools/page_lint/* control/pages/home/page.js build/page-lint
npm ci --prefix build/page-lint --ignore-scripts --no-audit --no-fund --loglevel error >&2
git ls-files -z control/pages/home '*.mjs' '*.grafana.json' |
  xargs -0 build/page-lint/node_modules/.bin/prettier --check --print-width 100 --log-level warn
(cd build/page-lint && node_modules/.bin/eslint --max-warnings 0 page.js &&
  node_modules/.bin/tsc --noEmit --allowJs --checkJs --strict --target es2022 --moduleResolution bundler --module es2022 page.js)

# A unity build hides missing includes, so here each file is compiled alone.
build_for_development all test-programs bench/snowgun-micro

# The files that depend on the optional drivers must also compile without them.
configure build/no-drivers -Dunity=off -Doptimization=0 -Ddpdk=disabled -Dio_uring=disabled \
  -Dxdp=disabled -Dzookeeper=disabled
mapfile -t optional < <(git grep -lE 'SNOWGUN_HAS_|serve_queue\.h' '*.cpp' | sed 's,.*,../../&^,')
build build/no-drivers "${optional[@]}"

# A build that is only described, but for one header: it has every driver, test and fuzzer.
CC=clang CXX=clang++ configure build/lint -Ddpdk=enabled -Dio_uring=enabled -Dxdp=enabled \
  -Dtests=enabled -Dfuzzers=true
build build/lint dataplane/filter.inc
run-clang-tidy -quiet -p build/lint -j "$(nproc)" >build/lint/tidy.log 2>&1 || {
  grep -A3 -E 'error:|warning:' build/lint/tidy.log
  exit 1
}
echo "Lint: clean"
