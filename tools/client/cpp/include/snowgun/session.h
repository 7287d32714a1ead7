// A client's protocol logic, with no I/O: you carry its datagrams, and tell it the time. For one
// thread. After construction it allocates only for text, and to change its servers.
#pragma once

#include <snowgun/id.h>
#include <snowgun/report.h>

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

namespace snowgun {
class Supplies;
}  // namespace snowgun

#pragma GCC visibility push(default)
namespace snowgun {

using TimePoint = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::sys_time<std::chrono::nanoseconds>;

// The ids `first + i * step`, for `i` below `count`.
struct Run {
  std::uint64_t first = 0;
  std::uint32_t count = 0;
  std::uint32_t step = 1;

  [[nodiscard]] std::uint64_t operator[](std::uint32_t i) const noexcept {
    return first + std::uint64_t{i} * step;
  }
};

struct ClientOptions {
  std::string stream = "default";
  std::uint64_t tenant = 0;  // of a counter; see tenant_number()
  std::string key_file;
  // How long a call of Client may block.
  std::chrono::nanoseconds deadline = std::chrono::seconds(5);
  // A held id is handed out only this long after a server last confirmed it. A Snowflake id is
  // thrown away this long after it was asked for. `snowgun advance` outwaits the default.
  std::chrono::nanoseconds max_age = std::chrono::seconds(1);
  bool prefetch = true;
  // Every Snowflake id exceeds the one before, whichever server it came from.
  bool ordered = false;
  // Source ports for each server, used in turn, so that requests spread over its cores.
  unsigned flows = 4;
};

// Why there are no ids. The numbers are the C API's results.
enum class Cause : std::uint8_t {
  none,
  unavailable,
  unknown_stream,
  too_many,
  exhausted,
  bad_request,
  forbidden
};

class ClientError : public std::runtime_error {
 public:
  ClientError(Cause cause, const std::string& message) : runtime_error(message), cause_(cause) {}
  [[nodiscard]] Cause cause() const noexcept { return cause_; }

 private:
  Cause cause_;
};

// A server whose ids are not used, since they could repeat those of the servers that were, or
// since it cannot identify itself.
struct SetAsideServer {
  std::string server;
  std::string reason;
};

class Session {
 public:
  // Send `bytes` to that server from that flow's source port. They last until the next call.
  struct Datagram {
    std::size_t server;
    std::size_t flow;
    std::span<const std::uint8_t> bytes;
  };

  // The names are only for messages; the first healthy server is the one used. A seed makes tags
  // and jitter repeat, and is for tests. Throws std::runtime_error for bad options.
  Session(std::vector<std::string> servers, const ClientOptions& options,
          std::optional<std::uint64_t> seed = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // In a PollingClient these read the clock. In a bare Session they go by the time last
  // given, so give it after every wait.
  // When they come back empty, the next datagram asks for what they lacked.
  std::optional<std::uint64_t> try_next() noexcept {
    Run& run = *current_;
    if (run.count == 0 && !advance(1, false)) [[unlikely]]
      return std::nullopt;
    --run.count;
    run.first += run.step;
    return run.first - run.step;
  }
  // 1 to `count` ids.
  std::optional<Run> try_take(std::uint32_t count) noexcept;
  // Exactly `count` values of a counter, with no gap among them.
  std::optional<Run> try_take_block(std::uint32_t count) noexcept;
  // A Snowflake id above that one, which may come from another process.
  std::optional<std::uint64_t> try_next_after(std::uint64_t id) noexcept;
  // True once min_held ids are ready, or one if that is 0. It takes none.
  bool try_warm_up() noexcept;

  // The caller no longer wants what it lacked. Without prefetching, a late reply is then not kept.
  void give_up() noexcept;
  // Drops the ids held, and those on their way. Call it if the process may have been restored from
  // a snapshot, or its machine suspended. Client and PollingClient do when the wall clock jumps.
  void drop_ids() noexcept;

  // Call this until it returns nothing: after on_datagram, and by next_deadline().
  // It also discards old ids, and holds back those that are overdue for a check.
  std::optional<Datagram> next_datagram(TimePoint now) noexcept;
  // Pass only what came from that server's address and port.
  void on_datagram(std::size_t server, std::span<const std::uint8_t> bytes, TimePoint now) noexcept;
  // `error` is an errno, such as ECONNREFUSED.
  void on_unreachable(std::size_t server, int error, TimePoint now) noexcept;
  // Taking ids can bring it forward, so ask just before you wait. It may be in the past.
  [[nodiscard]] TimePoint next_deadline() const noexcept;

  // A reason that waiting will not mend, if one has come up since the last call.
  Cause take_refusal() noexcept;
  // Names the stream, and how each server last answered.
  [[nodiscard]] ClientError error(Cause cause) const;

  // A server is judged when it is first asked for ids, so one that never was is not listed.
  [[nodiscard]] std::vector<SetAsideServer> set_aside() const;

  // A call counts as a wait when it comes back empty, and the one before it did not.
  [[nodiscard]] ClientStatistics statistics() const;
  // The hook is called from inside the session's other calls, so it must not use the session.
  void on_event(EventHook hook);

  // These four keep the ids held. If one throws std::runtime_error, nothing has changed.
  // A server that keeps its name keeps its health, but takes its number from the new list.
  void set_servers(std::vector<std::string> servers);
  // Reads the file now. An empty path means no key.
  void set_key_file(const std::string& path);
  // How long the ids held should last: at most half of max_age. Zero is a quarter, up to 250 ms.
  void set_cushion(std::chrono::nanoseconds cushion);
  // Keeps at least that many ids ready, however idle the caller is: at most 1,000,000.
  void set_min_held(std::uint32_t count);

  // The rest need the session to have had an id.
  // A 128-bit format throws InvalidId unless the stream is a Snowflake one.
  void check_format(Format format) const;
  [[nodiscard]] IdValue widen(std::uint64_t id, Format format) const;
  // With no format, a code is written in its alphabet and any other id in decimal.
  [[nodiscard]] std::string spell(std::uint64_t id, std::optional<Format> format = {},
                                  std::string_view prefix = {}) const;
  [[nodiscard]] bool is_code() const noexcept;
  // These two throw InvalidId for another kind of stream, or outside its layout.
  // When a Snowflake id was issued. It also throws if that would be in the epoch's first second,
  // or more than a day from now, since such a number is not an id of this stream.
  [[nodiscard]] WallTime time_of(std::uint64_t id) const;
  // The lowest id that could have been issued then. Every later id is above it.
  [[nodiscard]] std::uint64_t first_id_at(WallTime time) const;

 protected:
  // From the first call on, the clocks are read before each id is handed out. Returns the time to
  // pass to the supplies in place of `given`.
  TimePoint keep_time(TimePoint given) noexcept;
  Supplies& supplies() noexcept;
  // Puts ids in `current_`, if any are ready. Only try_next calls it.
  bool advance(std::uint32_t count, bool whole) noexcept;

 private:
  struct State;

  std::unique_ptr<State> state_;
  Run* current_;  // in memory that a fork leaves zeroed
};

}  // namespace snowgun
#pragma GCC visibility pop
