// Where keys lie in ZooKeeper's tree. This is a stored format (docs/formats.md).
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace snowgun::zk {

enum class SessionId : std::int64_t { none = 0 };

// A record's node, or a directory. Entries that do not contain each other sort as their keys do.
struct Entry {
  std::string key;  // of a directory, what every key under it starts with
  bool is_directory = false;

  bool operator==(const Entry&) const = default;
  std::strong_ordering operator<=>(const Entry&) const = default;
};

class Paths {
 public:
  explicit Paths(std::string root) : root_(std::move(root)) {}

  [[nodiscard]] const std::string& root() const noexcept { return root_; }
  [[nodiscard]] std::string of(const Entry& entry) const;
  // Ephemeral, so it is there for as long as the session is.
  [[nodiscard]] std::string of(SessionId session) const;
  // Its version rises whenever this key, or one of the few that share it, is deleted.
  [[nodiscard]] std::string deletions_of(const std::string& key) const;

  // Nothing for a node that no key would have made.
  [[nodiscard]] std::optional<Entry> child_of(const Entry& directory, std::string_view name) const;

 private:
  std::string root_;
};

// Empty for a node at the top.
inline std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

}  // namespace snowgun::zk
