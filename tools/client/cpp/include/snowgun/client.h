// A client that any number of threads may share. It starts a thread only if it is asked to.
#pragma once

#include <snowgun/polling_client.h>

namespace snowgun {
class Engine;
}

#pragma GCC visibility push(default)
namespace snowgun {

struct RefillOptions {
  // From the first call on, a thread keeps ids ready between calls, and names resolved.
  bool background = false;
  // How long the ids held should last: at most half of max_age. Zero is a quarter, up to 250 ms.
  std::chrono::nanoseconds cushion{};
};

class Client {
 public:
  // Each server is "host:port". Names are resolved now. Throws std::runtime_error for bad options,
  // or if no name resolves and no background thread will try again.
  explicit Client(const std::vector<std::string>& servers, const ClientOptions& options = {});
  Client(const std::vector<std::string>& servers, const ClientOptions& options,
         const RefillOptions& refill);
  Client(std::initializer_list<std::string> servers, const ClientOptions& options = {},
         const RefillOptions& refill = {})
      : Client(std::vector<std::string>(servers), options, refill) {}
  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();

  // A client of another stream, or of a tenant's counter, with the same sockets, thread and
  // options. It is cheap to make, and may outlive this one. Two for the same ids hold them
  // together.
  [[nodiscard]] Client stream(const std::string& name, std::uint64_t tenant = 0) const;
  [[nodiscard]] Client stream(const std::string& name, const std::string& tenant) const {
    return stream(name, tenant_number(tenant));
  }

  // Each blocks for at most the deadline, and then throws ClientError.
  std::uint64_t next();
  // 1 to `count` ids.
  Run take(std::uint32_t count);
  // Exactly `count` values of a counter, with no gap among them.
  Run take_block(std::uint32_t count);
  // A Snowflake id above that one, which may come from another process.
  std::uint64_t next_after(std::uint64_t id);

  // Keeps at least that many of this stream's ids ready, however idle the caller is: at most
  // 1,000,000. It turns `background` on. Throws std::runtime_error without prefetching.
  void set_min_held(std::uint32_t count);
  // Returns once they are held, or one if there is no min_held. It takes none. For a client that
  // stream() has made, it first sets the min_held of the client that made it.
  void warm_up();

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

  // As Session's. The first call may wait for a server to give the stream's layout.
  WallTime time_of(std::uint64_t id);
  std::uint64_t first_id_at(WallTime time);

  // The servers whose ids are not used for this stream, and why.
  [[nodiscard]] std::vector<SetAsideServer> set_aside() const;

  // The rest are for all the streams that share the sockets.
  [[nodiscard]] ClientStatistics statistics() const;
  // Both keep the ids held. If one throws, nothing has changed. An empty path means no key.
  void set_servers(const std::vector<std::string>& servers);
  void set_key_file(const std::string& path);
  // The hook is called by the background thread if there is one, and otherwise at the end of a
  // call. It may use this client, but must not destroy it. It ends when it is replaced, or when
  // this client is destroyed. Both wait for a call of it that is under way.
  void on_event(EventHook hook);
  // A call that waits asks this at least every 100 ms, and fails at once if it returns true.
  // It must not use the client. With it, a slow name server holds up no call for long.
  void interrupt_when(std::function<bool()> interrupted);

 private:
  struct State;
  friend class Engine;

  explicit Client(std::unique_ptr<State> state) noexcept;

  std::unique_ptr<State> state_;
};

// A 128-bit id from this machine's clock and random bits, with no server: unique by chance, not by
// construction. One thread's ids rise, except in UUID versions 1 and 4.
IdValue new_id(Format format);

}  // namespace snowgun
#pragma GCC visibility pop
