// The servers as the user named them, and the addresses that those names had when last asked.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/protocol/address.h"

namespace snowgun {

// One address; or a name that has none, which fails like a server that is down.
struct ServerAddress {
  std::string name;
  std::optional<Endpoint> endpoint;
};

class ServerNames {
 public:
  // Resolves them, which may block. Throws ConfigError for a name that is written wrongly.
  explicit ServerNames(const std::vector<std::string>& names);

  // True if an address has changed. A name that does not resolve now keeps those that it had.
  bool resolve_again();
  // Throws Error, with the resolver's reason, if no name has an address.
  const ServerNames& with_an_address() const;

  // Whether any is a host's name, and not an address.
  [[nodiscard]] bool can_change() const;
  [[nodiscard]] bool all_resolve() const noexcept;
  // In order, and each once.
  [[nodiscard]] std::vector<ServerAddress> addresses() const;
  [[nodiscard]] std::vector<std::string> texts() const;

 private:
  struct Entry {
    HostAndPort name;
    std::vector<Endpoint> endpoints;
  };

  std::vector<Entry> entries_;
  std::string failure_;
};

}  // namespace snowgun
