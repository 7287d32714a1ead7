#include "dataplane/host/host_files.h"

#include <fstream>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/ids/workers.h"

namespace snowgun {

std::set<unsigned> parse_cpus(std::string_view list) {
  std::set<unsigned> cpus;
  try {
    for (const WorkerRange range : parse_worker_pool(list, 1 << 16)) {
      for (unsigned cpu = range.first; cpu < range.end(); ++cpu) cpus.insert(cpu);
    }
  } catch (const ConfigError&) {
    return {};
  }
  return cpus;
}

bool HostFiles::has(const std::string& path) const {
  std::error_code unseen;
  return exists(root / path, unseen);
}

std::string HostFiles::read(const std::string& path) const {
  std::string text;
  std::getline(std::ifstream(root / path), text, '\0');
  return std::string(trim(text));
}

std::set<unsigned> HostFiles::read_cpus(const std::string& path) const {
  return parse_cpus(read(path));
}

std::string HostFiles::link_name(const std::string& path) const {
  std::error_code absent;
  return read_symlink(root / path, absent).filename();
}

std::set<std::string> HostFiles::names_in(const std::string& directory) const {
  std::set<std::string> names;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(root / directory, absent))
    names.insert(entry.path().filename());
  return names;
}

}  // namespace snowgun
