#include "control/store/zookeeper/paths.h"

#include <fmt/core.h>

#include "core/base/crc32c.h"
#include "core/base/text.h"

namespace snowgun::zk {
namespace {

constexpr char record_mark = '=';
constexpr char bucket_mark = '+';
// A directory then has at most 21,110 children, whose names take 190 kB of a reply.
constexpr std::size_t digits_per_bucket = 4;
constexpr std::uint32_t deletion_counts = 1024;

// ZooKeeper refuses "." and "..", an empty name, and many bytes.
std::string escaped(std::string_view piece) {
  std::string name = piece.empty() ? "%" : "";
  for (const char byte : piece) {
    const bool plain = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
                       (byte >= '0' && byte <= '9') || byte == '_' || byte == '-' || byte == ':' ||
                       (byte == '.' && !name.empty());
    name += plain ? std::string(1, byte) : fmt::format("%{:02X}", static_cast<std::uint8_t>(byte));
  }
  return name;
}

std::string unescaped(std::string_view name) {
  std::string piece;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (name[at] != '%') {
      piece += name[at];
    } else if (const auto byte = to_unsigned(name.substr(at + 1, 2), 16)) {
      piece += static_cast<char>(*byte);
      at += 2;
    }
  }
  return piece;
}

}  // namespace

std::string Paths::of(const Entry& entry) const {
  std::string path = root_ + "/records";
  std::string_view rest = entry.key;
  const bool is_counter = rest.starts_with("counters/");
  for (std::size_t depth = 0; !entry.is_directory || !rest.empty(); ++depth) {
    const std::string_view piece =
        rest.substr(0, is_counter && depth >= 2 ? digits_per_bucket : rest.size());
    if (const std::size_t slash = piece.find('/'); slash != std::string_view::npos) {
      path += '/' + escaped(piece.substr(0, slash));
      rest.remove_prefix(slash + 1);
      continue;
    }
    path += '/' + escaped(piece);
    rest.remove_prefix(piece.size());
    if (rest.empty() && !entry.is_directory) return path + record_mark;
    path += bucket_mark;
  }
  return path;
}

std::string Paths::of(SessionId session) const {
  return fmt::format("{}/sessions/{:016x}", root_, static_cast<std::uint64_t>(session));
}

// By the key's first part, so that deleting many counters disturbs nothing in the ledger.
std::string Paths::deletions_of(const std::string& key) const {
  return fmt::format("{}/deletions/{}-{:03x}", root_, escaped(key.substr(0, key.find('/'))),
                     crc32c(key) % deletion_counts);
}

std::optional<Entry> Paths::child_of(const Entry& directory, std::string_view name) const {
  const bool is_record = name.ends_with(record_mark);
  Entry child{directory.key, !is_record};
  child.key += is_record || name.ends_with(bucket_mark) ? unescaped(name.substr(0, name.size() - 1))
                                                        : unescaped(name) + '/';
  if (of(child) != fmt::format("{}/{}", of(directory), name)) return std::nullopt;
  return child;
}

}  // namespace snowgun::zk
