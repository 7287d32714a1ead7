// Reads a host's /proc, /sys and /usr, or a copy of them. What cannot be read counts as absent.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>

namespace snowgun {

// From a list such as "2-3,8". Empty if it is no such list.
std::set<unsigned> parse_cpus(std::string_view list);

struct HostFiles {
  std::filesystem::path root = "/";

  [[nodiscard]] bool is_this_host() const { return root == "/"; }
  [[nodiscard]] bool has(const std::string& path) const;
  // Trimmed.
  [[nodiscard]] std::string read(const std::string& path) const;
  [[nodiscard]] std::set<unsigned> read_cpus(const std::string& path) const;
  // The last part of what a link points to.
  [[nodiscard]] std::string link_name(const std::string& path) const;
  [[nodiscard]] std::set<std::string> names_in(const std::string& directory) const;
};

}  // namespace snowgun
