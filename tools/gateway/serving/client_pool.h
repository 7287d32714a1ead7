// The gateway's ids: a client's supplies, driven by the event loop, with a call for each request.
#pragma once

#include <list>

#include "tools/client/cpp/net/transport.h"
#include "tools/gateway/serving/event_loop.h"
#include "tools/gateway/serving/readiness.h"

namespace snowgun {

class ClientPool {
 public:
  using Done = std::function<void(const IdResult&)>;

  ClientPool(EventLoop& loop, const std::vector<std::string>& servers,
             const ClientOptions& options);

  // Readiness then depends on that stream or tenant. Throws ConfigError.
  void set_min_held(const IdRequest& stream);

  // A number at once, if one is held and nobody waits for it.
  std::optional<std::uint64_t> try_next(std::string_view stream);
  // Each calls `done` within the deadline, perhaps before it returns. `done` may not use the pool.
  void take(const IdRequest& request, Done done);
  // The result has an error if requests would fail for want of a server. It uses up no counter.
  void probe(const Done& done);

  // Sends, retries and gives up as due.
  void service();
  [[nodiscard]] TimePoint next_deadline() const noexcept { return transport_.due(); }
  // Readable when a reply has come.
  int fd() noexcept { return transport_.fd(); }
  [[nodiscard]] std::size_t streams_in_use() const { return supplies.in_use(loop_.now()); }
  void fail_all() { supplies.fail_all("the gateway is stopping"); }

  Supplies supplies;
  std::uint64_t ids_served = 0;
  std::uint64_t requests_failed = 0;

 private:
  struct Waiter final : Call {
    Waiter(ClientPool& of, Supplies::Entry& from, IdRequest asked, Done on_done)
        : pool(of), supply(from), request(std::move(asked)), done(std::move(on_done)) {}

    const char* objection(const UsedClusters& used) noexcept override;
    void on_ids(const Run& run) noexcept override { result.runs.push_back(run); }
    void on_end(Cause cause, const char* misuse) noexcept override;

    ClientPool& pool;
    Supplies::Entry& supply;
    IdRequest request;
    Done done;
    bool is_probe = false;
    IdResult result;
    std::optional<std::string> mismatch;
    std::list<Waiter>::iterator place;
  };

  TimePoint now() noexcept;
  void begin(const IdRequest& request, const Demand& need, bool is_probe, Done done);
  void note_outcome(Supplies::Entry& supply, Cause cause) noexcept;
  void log_addresses() const;

  EventLoop& loop_;
  Transport transport_;
  Watcher replies_{loop_, fd(), [this] { transport_.receive(now()); }};
  WallOffset wall_offset_ = WallOffset::now();
  std::optional<Key> logged_key_;
  std::list<Waiter> waiters_;
  std::map<std::pair<std::string, std::uint64_t>, TimePoint> timed_out_at_;  // lately
  Readiness readiness_;
};

}  // namespace snowgun
