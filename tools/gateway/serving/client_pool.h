// The gateway's ids: a client for each stream and tenant in use, and the requests that wait on it.
// A client that is idle is dropped, unless it holds counter values or codes. Then it is kept, and
// goes on checking them, so that they stay ready.
#pragma once

#include <deque>
#include <map>

#include "tools/client/cpp/net/resolver.h"
#include "tools/client/cpp/net/session_pool.h"
#include "tools/gateway/serving/event_loop.h"
#include "tools/gateway/serving/id_request.h"

namespace snowgun {

class ClientPool {
 public:
  using Done = std::function<void(const IdResult&)>;

  ClientPool(EventLoop& loop, const std::vector<std::string>& servers,
             const ClientOptions& options);

  // A number at once, if one is held and nobody waits for it.
  std::optional<std::uint64_t> try_next(std::string_view stream);
  // Calls `done` within the deadline, perhaps before it returns. `done` may not use the pool.
  void take(const IdRequest& request, Done done);

  // Sends, retries and gives up as due.
  void service();
  [[nodiscard]] TimePoint next_deadline() const noexcept { return next_deadline_; }
  void fail_all();

  SessionPool& sessions() noexcept { return sessions_; }
  [[nodiscard]] const SessionPool& sessions() const noexcept { return sessions_; }
  [[nodiscard]] std::size_t size() const noexcept { return sources_.size(); }

  std::uint64_t ids_served = 0;
  std::uint64_t requests_failed = 0;

 private:
  struct Waiter {
    IdRequest request;
    std::uint32_t left;
    TimePoint limit;
    IdResult result;
    Done done;
  };
  struct Source {
    Source(SessionPool& sessions, const IdRequest& request, SessionPool::Caching caching)
        : client(sessions, request.stream, request.tenant, caching) {}
    SessionPool::Member client;
    std::deque<Waiter> waiters;
    TimePoint used_at;
    TimePoint timed_out_at;
    bool touched = false;
    bool put_off = false;  // its waiters were not served, since the loop's time was behind
  };
  using SourceKey = std::tuple<std::string, std::uint64_t, bool>;

  ClientPool(EventLoop& loop, const ServerNames& servers, const ClientOptions& options);
  void follow_names();
  Source& source_for(const IdRequest& request);
  [[nodiscard]] bool is_idle(const Source& source) const noexcept;
  [[nodiscard]] bool is_behind() const noexcept;
  void use(Source& source);
  void touch(Source& source);
  void serve(Source& source);
  void drive(Source& source);
  void fail_first(Source& source, const ClientError& error);
  void drop(std::map<SourceKey, Source, std::less<>>::iterator source);

  EventLoop& loop_;
  SessionPool sessions_;
  Resolver resolver_;
  Watcher replies_{loop_, sessions_.fd(), [this] { sessions_.receive(loop_.now()); }};
  Watcher name_changes_{loop_, resolver_.fd(), [this] { follow_names(); }};
  std::map<SourceKey, Source, std::less<>> sources_;
  std::vector<Source*> touched_;  // since the last service(), so their deadlines may have moved
  TimePoint next_deadline_ = TimePoint::max();
};

}  // namespace snowgun
