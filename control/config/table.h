// A table of the configuration file, read leniently and reported on exactly. Keys and names match
// in any letter case, and a number may be quoted. Every complaint names the file, line and key.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "control/os/files.h"
#include "core/base/errors.h"
#include "core/base/times.h"

namespace snowgun {

class Table {
 public:
  static constexpr std::size_t max_file_size = 1 << 20;
  static constexpr std::size_t max_line_size = 4096;

  // With no file, every key is absent.
  static Table load(const std::optional<Path>& file);

  // Throws for the first key that is not among these, naming the nearest that is.
  void allow(const std::vector<std::string>& keys) const;

  [[nodiscard]] bool has(const std::string& key) const;
  [[nodiscard]] bool has_table(const std::string& key) const;
  // An empty one if the key is absent.
  [[nodiscard]] Table table(const std::string& key) const;
  // Its tables, by their names as written.
  [[nodiscard]] std::vector<std::pair<std::string, Table>> tables() const;

  // Any single value but a fraction, as text.
  [[nodiscard]] std::optional<std::string> text(const std::string& key) const;
  // A list of single values, or one alone.
  [[nodiscard]] std::vector<std::string> list(const std::string& key) const;
  [[nodiscard]] std::optional<std::uint64_t> number(const std::string& key, std::uint64_t least,
                                                    std::uint64_t most) const;
  [[nodiscard]] std::optional<Nanos> duration(const std::string& key, Nanos least,
                                              Nanos most) const;
  // An index into `names`.
  [[nodiscard]] std::optional<std::size_t> choice(const std::string& key,
                                                  const std::vector<std::string>& names) const;
  // Relative to the file's own directory.
  [[nodiscard]] std::optional<Path> path(const std::string& key) const;
  [[nodiscard]] Path resolve(const std::string& path) const;

  // At the key's line, or at the table's if the key is absent or empty.
  [[nodiscard]] ConfigError error(const std::string& key, std::string_view problem) const;

  // Calls `read`, and reports what it throws at the key.
  template <class Read>
  auto at(const std::string& key, Read&& read) const {
    try {
      return read();
    } catch (const Error& problem) {
      throw error(key, problem.what());
    }
  }

 private:
  struct Document;
  struct Node;

  Table(std::shared_ptr<const Document> document, const void* table, std::string name)
      : document_(std::move(document)), table_(table), name_(std::move(name)) {}
  [[nodiscard]] Node find(const std::string& key) const;
  [[nodiscard]] std::optional<std::string> value(const std::string& key) const;

  std::shared_ptr<const Document> document_;
  const void* table_;  // a toml::table, whose header stays out of ours; null if absent
  std::string name_;   // with a trailing dot, unless it is the root
};

}  // namespace snowgun
