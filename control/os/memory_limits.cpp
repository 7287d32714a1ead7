#include "control/os/memory_limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

namespace snowgun {
namespace {

std::uint64_t page_size() { return static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE)); }

// The least of its control group's and of those above. A file that says "max" holds no number.
std::optional<std::uint64_t> limit_of_control_group() {
  std::ifstream groups("/proc/self/cgroup");
  std::optional<std::uint64_t> least;
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
      std::uint64_t bytes = 0;
      if (std::ifstream("/sys/fs/cgroup" / group / "memory.max") >> bytes)
        least = std::min(least.value_or(bytes), bytes);
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

}  // namespace

MemoryUse memory_use() {
  std::array<std::uint64_t, 6> pages{};
  std::ifstream statm("/proc/self/statm");
  for (std::uint64_t& each : pages) statm >> each;
  const auto [mapped, resident, shared, text, unused, data] = pages;
  return {mapped * page_size(), data * page_size(), resident * page_size()};
}

std::vector<MemoryLimit> memory_limits() {
  std::vector<MemoryLimit> limits;
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    limits.push_back({"ulimit -v", limit.rlim_cur, &MemoryUse::mapped});
  if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    limits.push_back({"ulimit -d", limit.rlim_cur, &MemoryUse::data});
  if (const auto bytes = limit_of_control_group())
    limits.push_back({"its control group", *bytes, &MemoryUse::resident});
  limits.push_back({"the machine's memory",
                    static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * page_size(),
                    &MemoryUse::resident});
  return limits;
}

}  // namespace snowgun
