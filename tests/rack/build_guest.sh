#!/usr/bin/env bash
# Builds the disk of a bare server with this machine's release of Debian. It boots through GRUB, and
# its apt has a repository on the disk, so that the manual's commands need no network. Needs root.
# Usage: build_guest.sh DISK DIRECTORY...   The repository gets what the packages in each depend on.
set -euo pipefail
# shellcheck source=tools/prepare.sh
source "$(dirname "$0")/../../tools/prepare.sh"
disk=$1
shift
install_missing mmdebstrap debian-archive-keyring apt-utils fdisk e2fsprogs

work=$(mktemp -d "$disk.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT
guest=$work/root

# put FILE: writes standard input to a file that the guest gets.
put() { install -D -m 644 /dev/stdin "$work/files/$1"; }

put etc/hostname <<<a
put etc/hosts <<<'127.0.0.1 localhost a'
put etc/fstab <<END
LABEL=root / ext4 defaults 0 1
packages /mnt 9p trans=virtio,ro,msize=262144 0 0
END
put etc/systemd/network/management.network <<END
[Match]
MACAddress=52:54:00:00:00:01
[Network]
Address=10.0.0.11/24
Gateway=10.0.0.1
END
# Emulation is slow enough without these defences, the HPET as a clock, and drivers to load.
console='console=ttyS0 quiet mitigations=off init_on_alloc=0 apparmor=0 audit=0 tsc=reliable'
console+=' cryptomgr.notests module_blacklist=cfg80211,lpc_ich'
put etc/default/grub.d/console.cfg <<<"GRUB_TIMEOUT=0 GRUB_CMDLINE_LINUX_DEFAULT='$console'"
put etc/initramfs-tools/conf.d/small <<<'MODULES=list COMPRESS=zstd'
put etc/initramfs-tools/modules <<<$'virtio_pci\nvirtio_blk\next4\n9p\n9pnet_virtio'
put boot/grub/grub.cfg <<<"linux /vmlinuz root=LABEL=root $console; initrd /initrd.img; boot"
put etc/systemd/system/etcd.service.d/slow.conf <<<$'[Service]\nEnvironment=GOMAXPROCS=1'
put etc/systemd/system/qemu-guest-agent.service.d/quiet.conf <<<$'[Service]\nLogLevelMax=notice'
put etc/dpkg/dpkg.cfg.d/throwaway <<<force-unsafe-io
put etc/apt/apt.conf.d/yes <<<'APT::Get::Assume-Yes "true";'

# With Recommends, as an operator's apt has them.
put fill_repository <<'END'
set -eu
fetch() { apt-get install -qq --download-only -o Dir::Cache::Archives=/srv/repository "$@"; }
mkdir -p /srv/repository/partial
for release in /wanted/*; do
  fetch -o APT::Install-Recommends=true "$release"/*.deb chrony etcd-server etcd-client dpdk driverctl
done
fetch -o APT::Install-Recommends=false '?name(^librte-)'
rm -r /wanted /fill_repository
END
for release in "$@"; do install -D -t "$work/files/wanted/${release##*/}" "$release"/*.deb; done

apt-config dump | grep -iE '^Acquire::https?::Proxy' >"$work/proxy" || true
# The last --include has what is slow to install under emulation, and no test's concern.
# shellcheck disable=SC2016,SC1091 # mmdebstrap expands its hooks
mmdebstrap --quiet --variant=important --aptopt="$work/proxy" \
  --include=linux-image-amd64,grub-pc-bin,grub2-common,systemd-sysv,udev,dbus,zstd,e2fsprogs \
  --include=qemu-guest-agent,python3,curl,ca-certificates,pciutils,ethtool \
  --include=prometheus,prometheus-alertmanager,rdma-core,python3-pyelftools,ucf \
  --essential-hook="sync-in $work/files /" --customize-hook='chroot "$1" sh /fill_repository' \
  "$(source /etc/os-release && echo "$VERSION_CODENAME")" "$guest" "$(debian_mirror)"

# A new server has neither this machine's name servers nor its mirror.
rm -f "$guest"/etc/{resolv.conf,apt/apt.conf.d/99mmdebstrap}
cp "$work"/files/etc/host{s,name} "$guest/etc/"
echo 'deb [trusted=yes] file:/srv/repository ./' >"$guest/etc/apt/sources.list"
for package in "$guest"/srv/repository/*.deb; do # from xz, which emulation makes very slow
  dpkg-deb --raw-extract "$package" "$work/package"
  dpkg-deb --build -Zzstd -z3 "$work/package" "$package" >/dev/null
  rm -r "$work/package"
done
(cd "$guest/srv/repository" && apt-ftparchive --no-{md5,sha1,sha512} packages . >Packages)
chroot "$guest" apt-get update -qq
chroot "$guest" systemctl --quiet enable systemd-networkd
chroot "$guest" systemctl --quiet disable prometheus prometheus-alertmanager
chroot "$guest" systemctl --quiet mask e2scrub_reap apt-daily{,-upgrade}.timer networking cron \
  systemd-logind getty.target modprobe@ sys-kernel-{debug,tracing}.mount rdma-{ndd,load-modules@}
find "$guest/usr/lib/systemd/system-generators" -type f ! -name '*fstab*' -delete
rm "$guest"/etc/grub.d/[2-4]*
cp "$guest/usr/share/grub/default/grub" "$guest/etc/default/"
cp -r "$guest/usr/lib/grub/i386-pc" "$guest/boot/grub/"

# What grub-install would do, without a loop device: its first stage, then its second at sector 1.
chroot "$guest" grub-mkimage -O i386-pc -o /boot/core.img -p '(hd0,msdos1)/boot/grub' \
  biosdisk part_msdos ext2
truncate -s 6G "$work/disk"
sfdisk --quiet "$work/disk" <<<'2048,,L,*'
dd status=none conv=notrunc of="$work/disk" if="$guest/boot/grub/i386-pc/boot.img" bs=440 count=1
dd status=none conv=notrunc of="$work/disk" if="$guest/boot/core.img" seek=1
mkfs.ext4 -q -L root -E offset=$((2048 * 512)) -d "$guest" "$work/disk" $((6 * 1024 - 1))M
mv "$work/disk" "$disk"
