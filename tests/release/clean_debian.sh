#!/usr/bin/env bash
# In a new, minimal Debian: runs the README's commands and tools/package.sh on a fresh clone of the
# last commit. In a second one, installs those packages and uses them. Needs root.
# Usage: clean_debian.sh [12] [13] [packages]
# With no release named, both are run. With "packages", the README's commands are left out.
set -euo pipefail
# shellcheck source=tools/prepare.sh
source "$(dirname "$0")/../../tools/prepare.sh"

releases=() readme=yes
for word in "$@"; do
  case $word in
    12) releases+=(bookworm) ;;
    13) releases+=(trixie) ;;
    packages) readme= ;;
    *) echo "Usage: $0 [12] [13] [packages]" >&2 && exit 2 ;;
  esac
done
[[ ${#releases[@]} -gt 0 ]] || releases=(bookworm trixie)
install_missing debootstrap debian-archive-keyring git

work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT

# make_debian CODENAME DIRECTORY
make_debian() {
  debootstrap --variant=minbase --include=ca-certificates "$1" "$2" "$(debian_mirror)" >/dev/null
  # It reaches the mirror and npm as this machine does, and trusts the same authorities.
  cp /etc/hosts /etc/resolv.conf "$2/etc/"
  if [[ -d /usr/local/share/ca-certificates ]]; then
    cp -rL /usr/local/share/ca-certificates "$2/usr/local/share/"
    chroot "$2" update-ca-certificates >/dev/null
  fi
  apt-config dump | grep -iE '^Acquire::https?::Proxy' >"$2/etc/apt/apt.conf.d/proxy" || true
  install -d "$2/dev/net"
  mknod -m 666 "$2/dev/net/tun" c 10 200 # for the tests of DPDK's tap driver
  cp -a /dev/loop* "$2/dev/"          # for the test of a volume that is mounted again
  echo force-unsafe-io >"$2/etc/dpkg/dpkg.cfg.d/throwaway"
  printf '#!/bin/sh\nexit 101\n' >"$2/usr/sbin/policy-rc.d"
  chmod +x "$2/usr/sbin/policy-rc.d"
}

# inside DIRECTORY: runs standard input there. The mounts end with it. It is entered as a mount
# namespace's root, not by chroot, so that the tests can make namespaces of their own.
inside() {
  # shellcheck disable=SC2016 # expanded by the inner shell
  unshare --mount --propagation private bash -ec 'mount --bind "$0" "$0"; cd "$0"
    mount -t proc proc proc; mount -t sysfs -o ro sysfs sys; mount -t tmpfs tmpfs dev/shm
    pivot_root . mnt; umount -l /mnt; cd /
    exec env -i HOME=/root PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive bash -euo pipefail' "$1"
}

use_packages() {
  inside "$1" <<'END'
apt-get update -qq
install() { apt-get install -qq --no-install-recommends "$@" </dev/null >/dev/null; }
install /tmp/libsnowgun*.deb /tmp/snowgun_*.deb
if dpkg -l 'librte*' | grep '^ii'; then echo "the client or the tools brought DPDK" >&2; exit 1; fi
install /tmp/snowgund_*.deb gcc libc6-dev pkg-config systemd man-db
systemd-analyze verify snowgund.service

mkdir -p /var/lib/snowgun && chown snowgun /var/lib/snowgun
snowgun store init --config /etc/snowgun/snowgun.toml
setpriv --reuid=snowgun --regid=snowgun --clear-groups snowgund --config /etc/snowgun/snowgun.toml &
trap 'kill $!' EXIT
snowgun get -n 1000 | snowgun verify
cc /usr/share/doc/snowgun/examples/take.c $(pkg-config --cflags --libs snowgun) -o /tmp/take
/tmp/take | snowgun verify

install /tmp/postgresql-*.deb postgresql
pg_ctlcluster "$(ls /etc/postgresql)" main start -o '-c listen_addresses=""'
sql() { setpriv --reuid=postgres --regid=postgres --clear-groups psql -XAtq -vON_ERROR_STOP=1 "$@"; }
sql -c 'CREATE EXTENSION snowgun' -c 'SELECT snowgun_next() FROM generate_series(1, 1000)' >/tmp/ids || failed=yes
pg_ctlcluster "$(ls /etc/postgresql)" main stop
[[ ! -v failed ]] && snowgun verify /tmp/ids
END
}

for release in "${releases[@]}"; do
  builder=$work/$release-builder server=$work/$release-server
  make_debian "$release" "$builder"
  cp -a "$builder" "$server"
  git clone -q "$root" "$builder/root/snowgun"
  if [[ -n $readme ]]; then
    inside "$builder" <<<'cd /root/snowgun; tools/run.sh --bench </dev/null; tools/test.sh </dev/null'
    echo "The README's commands work on $release."
  fi
  inside "$builder" <<<'/root/snowgun/tools/package.sh </dev/null'
  cp "$builder"/root/snowgun/build/packages/*.deb "$server/tmp/"
  use_packages "$server"
  echo "The packages work on $release."
  rm -rf --one-file-system "$builder" "$server"
done
