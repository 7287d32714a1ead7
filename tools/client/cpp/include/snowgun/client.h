// A client that any number of threads may share. It starts no thread: callers do its work.
#pragma once

#include <snowgun/polling_client.h>

#pragma GCC visibility push(default)
namespace snowgun {

class Client {
 public:
  // Each server is "host:port". Names are resolved now, once.
  // Throws std::runtime_error if none resolves.
  explicit Client(const std::vector<std::string>& servers, const ClientOptions& options = {});
  Client(std::initializer_list<std::string> servers, const ClientOptions& options = {})
      : Client(std::vector<std::string>(servers), options) {}
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // Each blocks for at most the deadline, and then throws ClientError.
  std::uint64_t next();
  // 1 to `count` ids.
  Run take(std::uint32_t count);
  // Exactly `count` values of a counter, with no gap among them.
  Run take_block(std::uint32_t count);

  IdValue next(Format format);
  template <class Typed>
  Typed next() {
    return Typed(next(Typed::format));
  }
  // With no format, a code in its alphabet, or any other id in decimal.
  std::string next_text(std::optional<Format> format = {}, std::string_view prefix = {});
  // The same for an id that this client has returned.
  [[nodiscard]] std::string spell(std::uint64_t id, std::optional<Format> format = {},
                                  std::string_view prefix = {}) const;

  // The servers whose ids are not used, and why. It waits for any call that is asking the servers.
  [[nodiscard]] std::vector<SetAsideServer> set_aside() const;

 private:
  struct State;

  std::uint64_t next_slowly();
  void put_back_shared() noexcept;
  std::optional<Run> take_shared(std::uint32_t most) noexcept;

  std::unique_ptr<State> state_;
};

// A 128-bit id from this machine's clock and random bits, with no server: unique by chance, not by
// construction. One thread's ids rise, except in UUID versions 1 and 4.
IdValue new_id(Format format);

}  // namespace snowgun
#pragma GCC visibility pop
