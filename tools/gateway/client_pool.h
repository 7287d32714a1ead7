// The gateway's ids: a client for each stream and tenant in use, and the requests that wait on it.
// A client that is idle is dropped, unless it holds counter values or codes. Then it is kept, and
// goes on checking them, so that an advance reaches it.
#pragma once

#include <snowgun/polling_client.h>

#include <deque>
#include <map>

#include "tools/gateway/event_loop.h"
#include "tools/gateway/id_request.h"
#include "tools/gateway/stream_records.h"

namespace snowgun {

class ClientPool {
 public:
  using Done = std::function<void(const IdResult&)>;

  ClientPool(EventLoop& loop, const std::vector<std::string>& servers, ClientOptions options,
             std::size_t descriptors);

  // A number at once, if one is held and nobody waits for it.
  std::optional<std::uint64_t> try_next(std::string_view stream);
  // Calls `done` within the deadline, perhaps before it returns. `done` may not use the pool.
  void take(const IdRequest& request, Done done);

  // Sends, retries and gives up as due.
  void service();
  [[nodiscard]] TimePoint next_deadline() const noexcept { return next_deadline_; }
  void fail_all();

  [[nodiscard]] const StreamRecords& records() const noexcept { return records_; }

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
  struct SharingClient : PollingClient {
    using PollingClient::gather;
    using PollingClient::holds_values;
    using PollingClient::PollingClient;
    using PollingClient::share_used_clusters;
  };
  struct Source {
    Source(StreamRecords& records, const ClientOptions& options)
        : client(records.servers(), options), record(records.record_for(options.stream)) {
      client.share_used_clusters(record.used);
    }
    SharingClient client;
    StreamRecords::Record& record;
    std::deque<Waiter> waiters;
    TimePoint used_at;
    TimePoint timed_out_at;
    bool touched = false;
  };
  using SourceKey = std::tuple<std::string, std::uint64_t, bool>;

  Source& source_for(const IdRequest& request);
  [[nodiscard]] bool is_idle(const Source& source) const noexcept;
  void use(Source& source);
  void touch(Source& source);
  void serve(Source& source);
  void drive(Source& source);
  void fail_first(Source& source, const ClientError& error);
  void drop(std::map<SourceKey, Source, std::less<>>::iterator source);

  EventLoop& loop_;
  StreamRecords records_;
  ClientOptions options_;
  std::size_t max_sources_;
  std::map<SourceKey, Source, std::less<>> sources_;
  std::vector<Source*> touched_;  // since the last service(), so their deadlines may have moved
  TimePoint next_deadline_ = TimePoint::max();
};

}  // namespace snowgun
