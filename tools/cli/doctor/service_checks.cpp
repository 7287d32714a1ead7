// The doctor's checks that the systemd service, and not just whoever asks, may use its driver.
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>

#include <cstdio>
#include <map>

#include "dataplane/host/obstacles.h"
#include "dataplane/host/xdp_needs.h"
#include "tools/cli/doctor/examination.h"
#include "tools/cli/setup/drop_ins.h"

namespace snowgun {
namespace {

using UnitSettings = std::map<std::string, std::string, std::less<>>;

UnitSettings parse_unit_settings(std::string_view text) {
  UnitSettings settings;
  for (const std::string_view line : split(text, "\n")) {
    if (const std::size_t at = line.find('='); at != std::string_view::npos && line[0] != '#')
      settings[std::string(line.substr(0, at))] = line.substr(at + 1);
  }
  return settings;
}

// As systemd has loaded them, with every drop-in. Empty without systemd.
UnitSettings settings_in_force() {
  std::string text;
  if (FILE* pipe = popen("systemctl show snowgund.service 2>/dev/null", "re")) {
    for (int byte = 0; (byte = fgetc(pipe)) != EOF;) text += static_cast<char>(byte);
    pclose(pipe);
  }
  return parse_unit_settings(text);
}

struct Account {
  std::string name;
  uid_t user = 0;
  std::set<gid_t> groups;

  // By the file's mode alone.
  [[nodiscard]] bool may_read_and_write(const std::string& path) const {
    struct stat file {};
    if (stat(path.c_str(), &file) != 0) return false;
    const int shift = file.st_uid == user ? 6 : groups.contains(file.st_gid) ? 3 : 0;
    return (file.st_mode >> shift & 6) == 6;
  }
};

std::optional<Account> account_of(UnitSettings& unit) {
  const std::string name = unit["User"].empty() ? "0" : unit["User"];
  const auto number = to_unsigned(name);
  const passwd* entry = number ? getpwuid(static_cast<uid_t>(*number)) : getpwnam(name.c_str());
  if (entry == nullptr) return std::nullopt;
  Account account{entry->pw_name, entry->pw_uid};
  std::vector<gid_t> groups(1024, entry->pw_gid);
  int count = static_cast<int>(groups.size());
  getgrouplist(account.name.c_str(), entry->pw_gid, groups.data(), &count);
  account.groups.insert(groups.begin(), groups.end());
  const std::string more = unit["Group"] + ' ' + unit["SupplementaryGroups"];
  for (const std::string_view each : split(more, " ")) {
    if (const group* found = getgrnam(std::string(each).c_str()))
      account.groups.insert(found->gr_gid);
  }
  return account;
}

class ServiceCheck {
 public:
  ServiceCheck(Examination& exam, UnitSettings unit, bool runs_this_file)
      : exam_(exam), unit_(std::move(unit)), runs_this_file_(runs_this_file) {}

  void run() {
    account_ = account_of(unit_);
    if (!account_) return report(false, "there is no user " + unit_["User"], "systemd-sysusers");
    const DataplaneSettings& dataplane = exam_.config.dataplane;
    if (exam_.uses_xdp()) return check_drop_in(xdp_drop_in);
    std::set<std::string_view> drop_ins;
    for (const std::string& address : dataplane.pci_devices()) {
      const PciNic nic(exam_.host, address);
      if (nic.access() != NicAccess::none || nic.has_iommu())
        drop_ins.insert(drop_in_for(nic.access()));
      check_vfio_file(nic);
    }
    for (const std::string& device : dataplane.virtual_devices())
      drop_ins.insert(drop_in_for(device));
    drop_ins.erase("");
    for (const std::string_view name : drop_ins) check_drop_in(name);
    if (dataplane.keeps_huge_pages_in_files() && !account_->may_read_and_write("/dev/hugepages")) {
      report(false, account_->name + " may not write to /dev/hugepages",
             "$EDITOR the configuration  # and add \"--in-memory\" to dataplane.eal");
    }
  }

 private:
  // Another file may be meant for a daemon that is started by hand.
  void report(bool holds, std::string text, const std::string& remedy) {
    (exam_.*(runs_this_file_ ? &Examination::need : &Examination::want))(holds, "service",
                                                                         std::move(text), remedy);
  }

  void check_vfio_file(const PciNic& nic) {
    const std::string file = nic.vfio_file();
    if (file.empty()) return;
    const bool is_open = account_->may_read_and_write(file);
    report(is_open, fmt::format("{} may {}open {}", account_->name, is_open ? "" : "not ", file),
           open_vfio_to_the_service(nic));
  }

  // An operator's own drop-in will do as well as ours.
  void check_drop_in(std::string_view name) {
    std::vector<std::string> lacking;
    for (const auto& [key, wanted] : parse_unit_settings(text_of_drop_in(name))) {
      if (!grants(key, wanted)) lacking.push_back(key);
    }
    report(lacking.empty(),
           lacking.empty()
               ? fmt::format("has what the drop-in {} grants", name)
               : fmt::format("lacks the drop-in {}, which sets {}", name, join(lacking)),
           install_drop_in(name));
  }

  bool grants(const std::string& key, const std::string& wanted) {
    const std::string actual = lower(unit_[key]);
    if (key == "AmbientCapabilities" && account_->user == 0) return true;
    if (key == "LimitMEMLOCK") {
      return to_unsigned(unit_["LimitMEMLOCKSoft"]).value_or(UINT64_MAX) >> 20 >=
             megabytes_needed(exam_.config.dataplane.core_count());
    }
    // After a tilde comes what is refused.
    const bool refuses = actual.starts_with('~');
    const auto listed = split(actual, "~ ");
    return std::ranges::all_of(split(wanted, " "), [&](std::string_view word) {
      return (std::ranges::count(listed, lower(word)) > 0) != refuses;
    });
  }

  Examination& exam_;
  UnitSettings unit_;
  bool runs_this_file_;
  std::optional<Account> account_;
};

bool is_run_with(const std::string& exec_start, const Path& file) {
  const auto words = split(exec_start, " =");
  const auto flag = std::ranges::find(words, "--config");
  std::error_code absent;
  return words.end() - flag > 1 && equivalent(Path(flag[1]), file, absent);
}

// These two are for a daemon that is started from this shell.
void check_own_rights_to_xdp(Examination& exam) {
  if (!exam.host.is_this_host()) return;
  const bool may = obstacle_to_xdp().empty();
  exam.want(may, "rights", may ? "this shell may use XDP" : "this shell may not use XDP",
            install_drop_in(xdp_drop_in) + "  # and run the daemon as the service");
}

void check_own_locked_memory(Examination& exam) {
  const std::string limits = exam.host.read("proc/self/limits");
  const auto words = split(
      std::string_view(limits).substr(std::min(limits.find("Max locked memory"), limits.size())),
      " ");
  if (words.size() < 4) return;
  const std::uint64_t megabytes = to_unsigned(words[3]).value_or(UINT64_MAX) >> 20;
  exam.want(megabytes >= megabytes_needed(exam.config.dataplane.core_count()), "locked memory",
            words[3] == "unlimited" ? "unlimited"
                                    : fmt::format("limited to {} MiB in this shell", megabytes),
            "ulimit -l unlimited  # the service's drop-ins for DPDK set it themselves");
}

// A rule that tests for no device also opens a virtual machine's.
void check_udev_rules(Examination& exam) {
  const std::string rules = exam.host.read(std::string(udev_rules_file.substr(1)));
  constexpr std::string_view wide = R"(SUBSYSTEM=="vfio", GROUP=)";
  if (std::ranges::none_of(split(rules, "\n"), [&](auto line) { return line.starts_with(wide); }))
    return;
  std::string remedy = fmt::format("sed -i '/^{}/d' {}", wide, udev_rules_file);
  for (const std::string& address : exam.config.dataplane.pci_devices()) {
    const PciNic nic(exam.host, address);
    if (!nic.vfio_file().empty()) remedy += " && " + open_vfio_to_the_service(nic);
  }
  exam.want(false, "service", fmt::format("{} opens every VFIO device to it", udev_rules_file),
            remedy + "  # the others close at the next boot");
}

}  // namespace

void check_service(Examination& exam, const Path& file) {
  check_udev_rules(exam);
  if (!exam.uses_dpdk() && !exam.uses_xdp()) return;
  UnitSettings unit = exam.host.is_this_host() ? settings_in_force() : UnitSettings{};
  const bool runs_this_file = is_run_with(unit["ExecStart"], file);
  if (!runs_this_file) (exam.uses_xdp() ? check_own_rights_to_xdp : check_own_locked_memory)(exam);
  if (unit["LoadState"] == "loaded") ServiceCheck(exam, std::move(unit), runs_this_file).run();
}

}  // namespace snowgun
