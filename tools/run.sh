#!/usr/bin/env bash
# Installs what is missing, builds, and serves ids on loopback until interrupted.
set -euo pipefail
# shellcheck source=tools/prepare.sh
source "$(dirname "$0")/prepare.sh"

if [[ ${1-} == --help || ${1-} == -h ]]; then
  cat <<'END'
Usage: tools/run.sh [snowgund flags]   build, and serve until interrupted
       tools/run.sh --bench            build, measure one core and a round trip, and exit

Examples:
  tools/run.sh
  tools/run.sh --listen 127.0.0.1:7470 --admin 127.0.0.1:7471 --state-dir ./state
END
  exit
fi

build_programs
bin=$root/build
if [[ ${1-} == --bench ]]; then
  shift
  if (install_missing dpdk-dev) && command -v dpdk-testpmd >/dev/null; then
    /usr/bin/python3 "$root/bench/replay.py" --rounds 1 --seconds 1
  else
    echo "Left out: one core against DPDK's own forwarder, which needs dpdk-testpmd." >&2
  fi
  exec /usr/bin/python3 "$root/bench/compare.py" --quick "$@"
fi
for flag in "$@"; do
  case $flag in --check | --version | --help) exec "$bin/snowgund" "$@" ;; esac
done

# The daemon's own log says where it serves, whatever the flags and the configuration chose.
greet() {
  local line server stream
  while IFS= read -r line; do
    echo "$line" >&2
    [[ $line =~ serving\ on\ ([^ ,]+).*\ with\ (io_uring|socket).*first\ stream:\ ([^;]+) ]] ||
      continue
    server=${BASH_REMATCH[1]} stream=${BASH_REMATCH[3]}
    local get=("${bin#"$PWD"/}/snowgun" get --server "$server" --stream "$stream" -n 5)
    if "${get[@]}"; then echo "For more, in another terminal: ${get[*]}" >&2; fi
    echo "Ctrl-C stops the server." >&2
  done
}
exec "$bin/snowgund" "$@" 2> >(trap '' INT; greet)
