// What the doctor's checks share: the configuration, a way to read the host, and their findings.
#pragma once

#include <fstream>
#include <set>

#include "control/config/config.h"
#include "core/base/text.h"

namespace snowgun {

struct Finding {
  // A warning costs speed or safety of timestamps; a failure stops the daemon from serving.
  enum class Level : std::uint8_t { ok, warning, failure };

  Level level;
  std::string topic;
  std::string text;
  std::string remedy;
};

struct Examination {
  const Config& config;
  Path root;  // "/", or a copy of another host's /proc and /sys
  std::vector<Finding> findings;

  // Trimmed; empty if there is no such file.
  [[nodiscard]] std::string read(const Path& path) const {
    std::string text;
    std::getline(std::ifstream(root / path), text, '\0');
    return std::string(trim(text));
  }

  // From a list such as "2-3,8".
  [[nodiscard]] std::set<unsigned> read_cpus(const Path& path) const {
    std::set<unsigned> cpus;
    try {
      for (const WorkerRange range : parse_worker_pool(read(path), 1 << 16)) {
        for (unsigned cpu = range.first; cpu < range.end(); ++cpu) cpus.insert(cpu);
      }
    } catch (const ConfigError&) {
      return {};
    }
    return cpus;
  }

  [[nodiscard]] bool uses_dpdk() const { return config.dataplane.driver == Driver::dpdk; }
  [[nodiscard]] bool has_eal_flag(std::string_view flag) const {
    return std::ranges::any_of(config.dataplane.eal,
                               [&](const std::string& each) { return each.starts_with(flag); });
  }

  void want(bool holds, std::string topic, std::string text, const std::string& remedy) {
    findings.push_back({holds ? Finding::Level::ok : Finding::Level::warning, std::move(topic),
                        std::move(text), holds ? "" : remedy});
  }
  void need(bool holds, std::string topic, std::string text, const std::string& remedy) {
    want(holds, std::move(topic), std::move(text), remedy);
    if (!holds) findings.back().level = Finding::Level::failure;
  }
};

inline std::string add_kernel_arguments(const std::string& arguments) {
  return fmt::format(
      "echo 'GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX {}\"' >> /etc/default/grub && "
      "update-grub && reboot",
      arguments);
}

void check_host(Examination& exam);
void check_nics(Examination& exam);
void check_the_store(Examination& exam);

}  // namespace snowgun
