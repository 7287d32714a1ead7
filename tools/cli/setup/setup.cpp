#include "tools/cli/setup/setup.h"

#include <fcntl.h>

#include <algorithm>

#include "control/os/files.h"
#include "core/base/text.h"
#include "core/serve/dataplane_settings.h"
#include "tools/cli/setup/plan.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

struct SetupOptions {
  SetupWishes wishes;
  std::string out = "snowgun-setup";
  std::string root = "/";
};

// What is there may have been edited, and what another plan left there would be installed too.
void refuse_other_files(const Path& directory, const std::vector<PlannedFile>& files) {
  const HostFiles present{directory};
  for (const std::string& name : present.names_in(".")) {
    const auto planned = std::ranges::find(files, name, &PlannedFile::name);
    // An empty file is what a full disk leaves.
    if (planned != files.end() && is_regular_file(directory / name) &&
        (present.read(name) == trim(planned->text) || is_empty(directory / name)))
      continue;
    throw Error("{} is not what this command would write; remove it, or choose another --out",
                (directory / name).string());
  }
}

void write_files(const Path& directory, const std::vector<PlannedFile>& files) {
  refuse_other_files(directory, files);
  std::error_code error;
  create_directories(directory, error);
  if (error) throw FileError("make", directory, error.value());
  for (const PlannedFile& each : files) {
    const Path path = directory / each.name;
    const File file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
    if (!file) throw FileError("make", path);
    write_synced(file, path, each.text);
  }
}

void print_steps(const SetupPlan& plan, bool for_xdp, const Path& directory) {
  print("Nothing on this host has changed. Read the files in {}. Then, there and as root:\n\n",
        without_controls(directory.string()));
  if (!for_xdp) print("  apt-get install $(cat packages)\n");
  for (const PlannedFile& file : plan.files) {
    if (!file.directory.empty()) print("  install -D -m 644 -t {} {}\n", file.directory, file.name);
  }
  print("  {}Put the keys of dataplane.toml in the daemon's file. Then:\n\n",
        for_xdp ? "systemctl daemon-reload\n\n" : "update-grub\n\nDrain the daemon, and reboot. ");
  for (const std::string& address : plan.to_bind)
    print("  driverctl set-override {} {}\n", address, plan.driver);
  print(
      "  snowgun doctor --config /etc/snowgun/snowgun.toml\n\n"
      "If that passes, drain the daemon and restart it.\n");
}

int run_setup(const SetupOptions& options) {
  const HostFiles host{options.root};
  if (!host.has("sys")) throw ConfigError("--root: {} has no sys directory", options.root);
  if (options.out.empty()) throw ConfigError("--out: the path is empty");
  const bool for_xdp = lower(options.wishes.driver) == "xdp";
  if (!for_xdp && lower(options.wishes.driver) != "dpdk")
    throw ConfigError("--driver: name xdp or dpdk, and not {}", quote(options.wishes.driver));
  const SetupPlan plan = (for_xdp ? plan_for_xdp : plan_for_dpdk)(options.wishes, host);
  write_files(options.out, plan.files);
  for (const std::string& warning : plan.warnings) complain(warning);
  print_steps(plan, for_xdp, options.out);
  return 0;
}

}  // namespace

void add_setup(Command& program) {
  Command command = program.subcommand(
      "setup", "Write, for review, the files that XDP or DPDK needs; the host is not changed",
      {"snowgun setup --driver xdp --listen 10.0.0.11",
       "snowgun setup --nic 0000:3b:00.0 --listen 10.1.0.11",
       "snowgun setup --nic eth2 --nic eth3 --bond lacp --listen 10.1.0.11 --cores 4"});
  SetupOptions& options = command.keep(run_setup);
  SetupWishes& wishes = options.wishes;
  command
      .option("--driver NAME", wishes.driver,
              "xdp, which shares the host's NIC, or dpdk, which takes one")
      .option("--nic ADDRESS", wishes.nics,
              "An interface, or for DPDK a PCI address; repeat to bond")
      .option("--listen ADDR:PORT", wishes.listen, "The address to serve; may be repeated")
      .option("--bond MODE", wishes.bond, "With several NICs: lacp or active-backup")
      .number("--cores N", wishes.cores, "How many cores poll (default: 2)", 1, max_cores)
      .flag("--no-iommu", wishes.without_iommu, "For a machine that has no IOMMU")
      .option("--out DIR", options.out, "Where to write the files")
      .option("--root DIR", options.root, "Read a copy of /proc and /sys under this directory");
}

}  // namespace snowgun
