# shellcheck shell=bash
# Sourced by the other scripts: installs missing Debian packages, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Without dpkg-dev, Meson installs libraries in lib64, where Debian does not look for them.
build_packages=(g++ meson ninja-build pkg-config libdpdk-dev liburing-dev libtomlplusplus-dev
  libcli11-dev libfmt-dev nlohmann-json3-dev prometheus-cpp-dev libsodium-dev
  libssl-dev libsystemd-dev libmicrohttpd-dev libcurl4-openssl-dev libhowardhinnant-date-dev python3
  libzookeeper-mt-dev libcsv-dev libicu-dev libev-dev libspdlog-dev dpkg-dev libxdp-dev libbpf-dev
  libmnl-dev clang)

as_root() {
  if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
}

apt_patience_s=600

# update_package_lists [APT OPTION]...
# Unlike `install`, `update` has no option to wait for another apt that holds the lock.
# shellcheck disable=SC2120 # the rack gives it options
update_package_lists() {
  local said deadline=$((SECONDS + apt_patience_s))
  until said=$(as_root env LC_ALL=C apt-get "$@" update -qq 2>&1); do
    if [[ $said != *"Could not get lock"* || $SECONDS -ge $deadline ]]; then
      echo "$said" >&2
      return 1
    fi
    sleep 1
  done
}

install_missing() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian. If the build fails, install your equivalents of: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0
  if [[ $EUID -ne 0 ]] && ! command -v sudo >/dev/null; then
    echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  echo "Installing ${missing[*]}" >&2
  update_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=$apt_patience_s \
    install -qq --no-install-recommends "${missing[@]}" >&2

  # Debian starts the servers that it installs. The tests start their own, so these are not wanted.
  [[ -d /run/systemd/system ]] || return 0
  for package in "${missing[@]}"; do
    case $package in
      etcd-server) as_root systemctl disable --now etcd ;;
      prometheus* | postgresql | redis-server | memcached) as_root systemctl disable --now "$package" ;;
    esac
  done
}

# Where this machine gets Debian's packages.
debian_mirror() {
  # shellcheck disable=SC2016 # the field is apt's
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# The headers of the PostgreSQL that this Debian has.
postgresql_headers() {
  install_missing postgresql-common
  echo "postgresql-server-dev-$(/usr/share/postgresql-common/supported-versions | tail -1)"
}

# configure DIRECTORY [MESON OPTION]...
configure() {
  local directory=$root/$1
  shift
  [[ -f $directory/build.ninja ]] || meson setup "$directory" "$root" "$@" >&2
  # CI sets this. A user's newer compiler may warn of more, and must still build.
  [[ ! -v SNOWGUN_WERROR ]] || meson configure "$directory" -Dwerror=true >&2
}

# build DIRECTORY [TARGET]...
build() {
  local directory=$root/$1
  shift
  ninja -C "$directory" -j "$(nproc)" "$@" >&2
}

build_programs() {
  install_missing "${build_packages[@]}"
  configure build
  build build
}

# build_for_development TARGET...
# Each file is compiled alone and without optimisation, so an edit costs seconds.
build_for_development() {
  install_missing "${build_packages[@]}" libclang-rt-dev mold \
    libgtest-dev libgmock-dev librapidcheck-dev
  CC=clang CXX=clang++ CC_LD=mold CXX_LD=mold \
    configure build/dev -Dunity=off -Doptimization=0 -Dtests=enabled
  build build/dev "$@"
}
