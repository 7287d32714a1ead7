#!/usr/bin/env bash
# Deploys the last commit's packages on an emulated server, as docs/deploy.md says, and then breaks
# things. Arguments go to pytest. Needs root. What it builds is kept in build/rack.
set -euo pipefail
# shellcheck source=tools/prepare.sh
source "$(dirname "$0")/../../tools/prepare.sh"
cache=$root/build/rack
last_release=65ba70a4f57e6584b744957fdd87c4a2bbddcfee # 0.2.0

[[ $EUID -eq 0 ]] || { echo "This needs root, to build a guest and its network." >&2 && exit 1; }
install_missing git python3-pytest iproute2 ethtool tshark etcd-server util-linux
mkdir -p "$cache/packages"

# It takes QEMU 9 to emulate both igb and x2APIC. Debian 12 offers that only as a backport.
has_qemu_9() { [[ $(qemu-system-x86_64 --version 2>/dev/null) =~ version\ (9|[1-9][0-9])\. ]]; }

install_qemu() {
  # shellcheck disable=SC1091 # the file is the system's
  if [[ $(source /etc/os-release && echo "$VERSION_CODENAME") != bookworm ]]; then
    install_missing qemu-system-x86 qemu-utils
    return
  fi
  echo "deb $(debian_mirror) bookworm-backports main" >"$cache/backports.list"
  local list=(-o Dir::Etc::SourceList="$cache/backports.list")
  update_package_lists "${list[@]}"
  DEBIAN_FRONTEND=noninteractive apt-get "${list[@]}" -o DPkg::Lock::Timeout=$apt_patience_s \
    install -qq --no-install-recommends \
    -t bookworm-backports qemu-system-x86 qemu-utils
}

# package NAME COMMIT: builds that commit's packages with its own script, unless they are there.
package() {
  local out=$cache/packages/$1 source=$cache/source
  [[ ! -f $out/$2 ]] || return 0
  rm -rf "$out" "$source"
  git clone -q --no-checkout "$root" "$source"
  git -C "$source" checkout -q "$2"
  echo "Building the packages of ${2:0:7}" >&2
  "$source/tools/package.sh" >"$cache/package.log" 2>&1 || { tail "$cache/package.log" && exit 1; }
  install -D -m 644 -t "$out" "$source"/build/packages/snowgun{,d}_*.deb
  rm -rf "$source"
  touch "$out/$2"
}

# All that the guest is made of. Its repository has every DPDK library, whichever we name.
recipe() {
  cat "$root/tests/rack/build_guest.sh" /etc/debian_version
  for file in "$cache"/packages/{previous,current}/*.deb; do
    dpkg-deb --field "$file" Depends Recommends
  done | tr ',' '\n' | sed 's/ *(.*//; /librte/d'
}

has_qemu_9 || install_qemu >&2
has_qemu_9 || { echo "This needs QEMU 9 or later, which this system does not offer." >&2 && exit 1; }
package previous $last_release
package current "$(git -C "$root" rev-parse HEAD)"
if [[ ! -f $cache/guest.img ]] || ! recipe | cmp -s - "$cache/recipe"; then
  echo "Building the guest" >&2
  "$root/tests/rack/build_guest.sh" "$cache/guest.img" "$cache"/packages/{previous,current} >&2
  recipe >"$cache/recipe"
fi

# In namespaces of its own, so that however it ends, no process, interface or mount is left.
cd "$root"
mkdir -p /run/netns
# shellcheck disable=SC2016 # expanded by the inner shell
exec unshare --net --pid --mount-proc --fork --kill-child bash -ec \
  'mount -t tmpfs tmpfs /run/netns; /usr/bin/python3 -m pytest -vv tests/rack "$@"; exit' - "$@"
