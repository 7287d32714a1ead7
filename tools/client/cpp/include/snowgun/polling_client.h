// A client for a service with its own event loop: a Session with sockets. For one thread. After
// construction it does not block, lock or allocate, except where a call says so, or to read a key
// file that has been replaced.
#pragma once

#include <snowgun/session.h>

#pragma GCC visibility push(default)
namespace snowgun {

class PollingClient : public Session {
 public:
  // Each server is "host:port". Names are resolved now.
  // Throws std::runtime_error if none resolves.
  explicit PollingClient(const std::vector<std::string>& servers,
                         const ClientOptions& options = {});
  PollingClient(const PollingClient&) = delete;
  PollingClient& operator=(const PollingClient&) = delete;
  ~PollingClient();

  // Readable when poll() has replies to read. The child of a fork must ask again.
  int fd() noexcept;
  // Reads replies and sends requests. Call it when fd() is readable, and by next_deadline().
  // Held ids grow old by `now` or by the machine's clock, whichever runs faster.
  void poll(TimePoint now) noexcept;
  // Polls until try_warm_up() is true, so it blocks. Throws ClientError at the deadline.
  void warm_up();
  // Resolves the names, so it may block. It keeps the ids held, and fd() stays the same.
  void set_servers(const std::vector<std::string>& servers);

 private:
  struct Sockets;

  PollingClient(std::unique_ptr<Sockets> sockets, const ClientOptions& options);

  std::unique_ptr<Sockets> sockets_;
};

}  // namespace snowgun
#pragma GCC visibility pop
