// Resolves the servers' names again and again in a thread of its own, so that nobody waits for DNS.
// It starts no thread if every name is an address. The thread is ours, since in the child of a fork
// getaddrinfo_a may never answer, and c-ares does not ask the system's other sources of names.
#pragma once

#include <memory>
#include <thread>

#include "tools/client/cpp/net/server_names.h"

namespace snowgun {

class Resolver {
 public:
  explicit Resolver(ServerNames names);
  Resolver(const Resolver&) = delete;
  Resolver& operator=(const Resolver&) = delete;
  // It does not wait for a lookup that is under way.
  ~Resolver();

  // Readable while take_change() has something.
  [[nodiscard]] int fd() const noexcept;
  std::optional<ServerNames> take_change();
  // While a server is down, its name may have moved. So names are then resolved every second.
  void hurry(bool on) noexcept;

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace snowgun
