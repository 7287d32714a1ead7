#!/usr/bin/env bash
# Builds the Debian packages and the clients' from the last commit, into build/packages.
set -euo pipefail
# shellcheck source=tools/prepare.sh
source "$(dirname "$0")/prepare.sh"
install_missing "${build_packages[@]}" git build-essential debhelper
headers=$(postgresql_headers)
install_missing "$headers"

out=$root/build/packages
rm -rf "$out"
mkdir -p "$out/source"
git -C "$root" archive HEAD | tar -x -C "$out/source"
cd "$out/source"
cp -r tools/deploy/debian .
sed -i "s/PGVERSION/${headers##*-}/" debian/control
mv debian/postgresql-{PGVERSION,"${headers##*-}"}-snowgun.install

# The count of commits makes each later build an upgrade.
version=$(grep -oPm1 "^  version: '\K[^']+" meson.build)+$(git -C "$root" rev-list --count HEAD)
cat >debian/changelog <<END
snowgun ($version) stable; urgency=medium

  * Built from commit $(git -C "$root" rev-parse --short HEAD).

 -- $(grep -oP '^Maintainer: \K.*' debian/control)  $(git -C "$root" log -1 --format=%cD)
END
DEB_BUILD_OPTIONS="noautodbgsym nocheck" dpkg-buildpackage --build=binary --no-sign >&2
tools/client/package.sh "$out"
cd "$out"
rm -rf source
ls "$out"/*.{deb,gz,jar,whl}
