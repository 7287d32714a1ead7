// The kinds of store, and what the rest of control may need to know of each.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "control/os/http_client.h"
#include "core/base/match.h"
#include "core/records/host_state.h"

namespace snowgun {

// It lives in the state directory, and so has nothing to set.
struct FileStoreSettings {
  static constexpr std::string_view kind = "file";
  static constexpr bool shared = false;

  [[nodiscard]] static std::string name() { return file_store_name; }
  bool operator==(const FileStoreSettings&) const = default;
};

struct EtcdSettings {
  static constexpr std::string_view kind = "etcd";
  static constexpr bool shared = true;

  std::vector<std::string> endpoints;
  std::string name_space = "snowgun";
  TlsFiles tls;
  std::string user;
  std::string password_file;
  std::string password;
  Nanos timeout = 5s;  // the longest: see CallTimeout

  [[nodiscard]] std::string name() const { return "etcd:" + name_space; }
  bool operator==(const EtcdSettings&) const = default;
};

struct ZooKeeperSettings {
  static constexpr std::string_view kind = "zookeeper";
  static constexpr bool shared = true;
  static constexpr std::string_view not_built =
      "this build has no ZooKeeper store; install libzookeeper-mt-dev, and build again with "
      "-Dzookeeper=enabled";

  std::vector<std::string> servers;  // "host:port"
  std::string chroot;                // empty, or as "/apps/ids"
  std::string name_space = "snowgun";
  std::string user;
  std::string password_file;
  std::string password;
  Nanos timeout = 5s;  // the longest: see CallTimeout

  [[nodiscard]] std::string root() const { return chroot + '/' + name_space; }
  // With the chroot, or a mistake in that would pass for a wipe.
  [[nodiscard]] std::string name() const { return "zookeeper:" + root(); }
  bool operator==(const ZooKeeperSettings&) const = default;
};

// Throws Error.
std::string read_password(const std::string& path);

using StoreSettings = std::variant<FileStoreSettings, EtcdSettings, ZooKeeperSettings>;

inline std::string_view kind_of(const StoreSettings& store) {
  return match(store, [](const auto& each) { return each.kind; });
}

// Tells one store from another. State directories remember it, so it must never change.
inline std::string name_of(const StoreSettings& store) {
  return match(store, [](const auto& each) { return each.name(); });
}

// What a state directory remembers, so that `store adopt` can reach the store that it comes from.
StoreAddress address_of(const StoreSettings& store);
// Throws Error if the state does not say how to reach its store.
StoreSettings remembered_store(const HostState& host_state);

// Whether other hosts use it too, so that it keeps their ids apart from ours.
inline bool is_shared(const StoreSettings& store) {
  return match(store, [](const auto& each) { return each.shared; });
}

}  // namespace snowgun
