#!/usr/bin/env bash
# In a new, minimal Debian 12: installs the packages and uses them, then runs the README's commands
# from a fresh clone. As root, after tools/package.sh. With "packages", only the first part.
set -euo pipefail
# shellcheck source=tools/prepare.sh
source "$(dirname "$0")/../../tools/prepare.sh"
install_missing debootstrap

# Its mounts belong to a namespace that ends with this script, and its files are removed after that.
if [[ ! -v SNOWGUN_JAIL ]]; then
  SNOWGUN_JAIL=$(mktemp -d)
  trap 'rm -rf --one-file-system "$SNOWGUN_JAIL"' EXIT
  SNOWGUN_JAIL=$SNOWGUN_JAIL unshare --mount --propagation private "$0" "$@"
  exit
fi
jail=$SNOWGUN_JAIL
chmod 755 "$jail"
# shellcheck disable=SC2016 # the field is apt's
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | sed -n 1p)
debootstrap --variant=minbase --include=ca-certificates bookworm "$jail" "$mirror" >/dev/null
# It reaches the mirror as this machine does.
cp /etc/hosts /etc/resolv.conf "$jail/etc/"
apt-config dump | grep -iE '^Acquire::https?::Proxy' >"$jail/etc/apt/apt.conf.d/proxy" || true
printf '#!/bin/sh\nexit 101\n' >"$jail/usr/sbin/policy-rc.d"
chmod +x "$jail/usr/sbin/policy-rc.d"
mount --bind "$jail" "$jail"
mount -t proc proc "$jail/proc"
mount -t sysfs -o ro sysfs "$jail/sys"
mount -t tmpfs tmpfs "$jail/dev/shm"
cp "$root"/build/packages/*.deb "$jail/tmp/"
git clone -q "$root" "$jail/root/snowgun"

# Entered as the namespace's root, not by chroot, so that the tests can make namespaces of their own.
inside() {
  # shellcheck disable=SC2016 # expanded by the inner shell
  unshare --mount bash -ec 'cd "$0"; pivot_root . mnt; umount -l /mnt; cd /
    exec env -i HOME=/root PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive bash -euo pipefail' "$jail"
}

inside <<'END'
apt-get update -qq
install() { apt-get install -qq --no-install-recommends "$@" </dev/null >/dev/null; }
install /tmp/libsnowgun*.deb /tmp/snowgun_*.deb
if dpkg -l 'librte*' | grep '^ii'; then echo "the client or the tools brought DPDK" >&2; exit 1; fi
install /tmp/snowgund_*.deb gcc libc6-dev pkg-config systemd man-db
systemd-analyze verify snowgund.service

mkdir -p /var/lib/snowgun && chown snowgun /var/lib/snowgun
setpriv --reuid=snowgun --regid=snowgun --clear-groups snowgund --config /etc/snowgun/snowgun.toml &
trap 'kill $!' EXIT
snowgun get -n 1000 | snowgun verify
cc /usr/share/doc/snowgun/examples/take.c $(pkg-config --cflags --libs snowgun) -o /tmp/take
/tmp/take | snowgun verify
END
echo "The packages work."
[[ ${1-} == packages ]] && exit

inside <<'END'
cd /root/snowgun
tools/run.sh --bench </dev/null
tools/test.sh </dev/null
END
