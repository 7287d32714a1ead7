#include "tools/cli/doctor/doctor.h"

#include "control/commands/state_place.h"
#include "tools/cli/doctor/examination.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

struct DoctorOptions {
  ConfigSource source;
  std::string root = "/";
};

int run_doctor(const DoctorOptions& options) {
  Config config = load_config_to_serve(options.source);
  config.state_dir = find_state_dir(options.source).path;
  Examination exam{config, {options.root}};
  if (!exam.host.has("sys")) throw ConfigError("--root: {} has no sys directory", options.root);
  check_host(exam);
  check_nics(exam);
  check_service(exam, options.source.file.value_or(""));
  check_the_store(exam);
  constexpr std::array<const char*, 3> labels{"ok", "warn", "FAIL"};
  for (const Finding& finding : exam.findings) {
    print("{:4}  {}: {}\n", labels.at(static_cast<std::size_t>(finding.level)), finding.topic,
          printable(finding.text));
    const bool fleeting = finding.remedy.find("> /sys/") != std::string::npos;
    if (!finding.remedy.empty()) {
      print("      fix: {}{}\n", printable(finding.remedy),
            fleeting ? "  # until a reboot; sysfsutils' /etc/sysfs.d keeps it" : "");
    }
  }
  return std::ranges::count(exam.findings, Finding::Level::failure, &Finding::level) > 0 ? 1 : 0;
}

}  // namespace

void add_doctor(Command& program) {
  Command command = program.subcommand(
      "doctor",
      "Check this host against a configuration, changing nothing; exit 1 if it cannot serve",
      {"snowgun doctor --config /etc/snowgun/snowgun.toml"});
  DoctorOptions& options = command.keep(run_doctor);
  command.option("--config FILE", options.source.file, "The daemon's configuration")
      .option("--state-dir DIR", options.source.state_dir, "The daemon's state directory")
      .option("--root DIR", options.root, "Read a copy of /proc and /sys under this directory");
}

}  // namespace snowgun
