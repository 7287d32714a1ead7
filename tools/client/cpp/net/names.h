// The servers as the user named them, and the addresses that those names had when last asked.
#pragma once

#include <future>
#include <optional>
#include <string>
#include <vector>

#include "core/protocol/address.h"

namespace snowgun {

// One address; or a name that has none, which fails like a server that is down.
struct ServerAddress {
  std::string name;
  std::optional<Endpoint> endpoint;

  bool operator==(const ServerAddress&) const = default;
};

class ServerNames {
 public:
  // Only addresses are resolved yet. Throws ConfigError for a name that is written wrongly.
  explicit ServerNames(const std::vector<std::string>& names);

  // It may block. A name that does not resolve now keeps the addresses that it had.
  [[nodiscard]] ServerNames resolved() const;
  // The same in a thread of its own, which nobody need wait for. The thread is ours, since in the
  // child of a fork getaddrinfo_a may never answer, and c-ares does not ask the system's other
  // sources of names.
  [[nodiscard]] std::future<ServerNames> resolve_in_a_thread() const;
  // A name that is in both gets the addresses that it has there.
  void learn_from(const ServerNames& known);

  [[nodiscard]] bool has_an_address() const noexcept;
  // Throws Error, with the resolver's reason, if it has none.
  [[nodiscard]] const ServerNames& with_an_address() const;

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
