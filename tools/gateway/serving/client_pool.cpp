#include "tools/gateway/serving/client_pool.h"

#include "control/os/entropy.h"
#include "control/os/log.h"

namespace snowgun {
namespace {

// After a request has timed out, those right behind it in a pipeline do not each wait as long.
// This ends early if one of them is served.
constexpr Nanos quick_refusals = 100ms;

std::pair<std::string, std::uint64_t> key_of(const Supply& supply) {
  return {supply.record.shape.name, supply.tenant};
}

void log_event(const ClientEvent& event) {
  const bool good = event.kind == EventKind::server_up || event.kind == EventKind::taken_back;
  log_line(good ? LogLevel::info : LogLevel::warning, event.text);
}

}  // namespace

ClientPool::ClientPool(EventLoop& loop, const std::vector<std::string>& servers,
                       const ClientOptions& options)
    : supplies({options, Takers::gateway}, random_seed()),
      loop_(loop),
      transport_(supplies, ServerNames(servers).resolved()),
      logged_key_(supplies.link.keys.current) {
  supplies.link.hook = log_event;
  transport_.on_new_addresses = [this] { log_addresses(); };
  log_addresses();
}

void ClientPool::log_addresses() const {
  std::vector<std::string> texts;
  for (const auto& [name, endpoint] : transport_.names().addresses())
    texts.push_back(endpoint ? name : name + " (which does not resolve yet)");
  log(transport_.names().all_resolve() ? LogLevel::info : LogLevel::warning, "servers: {}",
      join(texts));
}

void ClientPool::set_min_held(const IdRequest& stream) {
  Supplies::Entry& supply = supplies.supply_of(stream.stream, stream.tenant);
  supply.set_min_held(stream.count);
  ++supply.holders;
  supplies.wake(supply);
  named_.push_back(stream);
}

// The loop's time is old if the process has been frozen since the loop woke.
TimePoint ClientPool::now() noexcept {
  if (loop_.catch_up() && wall_offset_.update()) supplies.drop_ids();
  return loop_.now();
}

void ClientPool::service() {
  if (wall_offset_.update()) supplies.drop_ids();
  if (!timed_out_at_.empty())
    std::erase_if(timed_out_at_,
                  [&](const auto& each) { return now() >= each.second + quick_refusals; });
  // So that nothing is retried whose reply is here. What has just been woken is long overdue.
  if (const TimePoint due = transport_.due(); due != long_ago && due <= now())
    transport_.receive(now());
  transport_.send(now());
  if (const auto& key = supplies.link.keys.current; key && std::exchange(logged_key_, key) != key)
    log(LogLevel::info, "signing with key {} from {}", key->number,
        supplies.link.settings.key_file);
}

std::optional<std::uint64_t> ClientPool::try_next(std::string_view stream) {
  Supplies::Entry* supply = supplies.find(stream, 0);
  if (supply == nullptr || supply->has_calls() || supply->record.shape.as<CodeShape>() != nullptr)
    return std::nullopt;
  bool rings = false;
  const Run run = supply->cache.take(1, std::nullopt, now(), rings);
  if (run.count == 0) return std::nullopt;
  if (rings) supplies.wake(*supply);
  note_outcome(*supply, Cause::none);
  ++ids_served;
  return run.first;
}

void ClientPool::take(const IdRequest& request, Done done) {
  begin(request, {request.whole ? Demand::block : Demand::all, request.count, request.after}, false,
        std::move(done));
}

void ClientPool::begin(const IdRequest& request, const Demand& need, bool is_probe, Done done) {
  Supplies::Entry* supply = nullptr;
  try {
    supply = &supplies.supply_of(request.stream, request.tenant);
  } catch (const Error& error) {
    ++requests_failed;
    return done({.error = ClientError(Cause::unavailable, error.what())});
  }
  Waiter& waiter = waiters_.emplace_front(*this, *supply, request, std::move(done));
  waiter.place = waiters_.begin();
  waiter.is_probe = is_probe;
  waiter.result.shape = &supply->record.shape;
  waiter.limit = now() + (!is_probe && timed_out_at_.contains(key_of(*supply))
                              ? 0ns
                              : supplies.link.settings.deadline);
  waiter.need = need;
  supply->begin(waiter, now());
  supplies.wake(*supply);
}

void ClientPool::probe(const Done& done) {
  std::vector<IdRequest> streams = named_;
  // Asking again and again for a forbidden stream would raise an alert. No stream has this name.
  if (streams.empty() && probe_is_forbidden_) streams.push_back({"/readyz"});
  if (streams.empty() && last_asked_ != nullptr)
    streams.push_back({last_asked_->record.shape.name, last_asked_->tenant});
  if (streams.empty()) streams.emplace_back();
  std::vector<std::pair<IdRequest, Demand>> calls;
  for (const IdRequest& stream : streams) {
    const Supply* supply = supplies.find(stream.stream, stream.tenant);
    const bool is_timeless = supply != nullptr && supply->record.shape.is_known() &&
                             supply->record.shape.as<Layout>() == nullptr;
    calls.push_back({stream, {Demand::answer}});
    // A host answers questions even while it has no ids. Without a cache, only taking one shows
    // that, and a counter's is taken only to find out whether a failure has ended.
    if (supplies.link.settings.prefetch) {
      calls.emplace_back(stream, Demand::warmth(stream.count));
    } else if (!is_timeless || last_failed_) {
      calls.back().second = {};
    }
  }
  const auto pending = std::make_shared<std::pair<std::size_t, IdResult>>(calls.size(), IdResult{});
  for (const auto& [stream, need] : calls) {
    begin(stream, need, true, [pending, done](const IdResult& result) {
      auto& [left, all] = *pending;
      if (result.error) all.error = result.error;
      if (--left == 0) done(all);
    });
  }
}

void ClientPool::note_outcome(Supplies::Entry& supply, Cause cause) noexcept {
  if (cause == Cause::none && !timed_out_at_.empty()) timed_out_at_.erase(key_of(supply));
  if (cause == Cause::unavailable) timed_out_at_.emplace(key_of(supply), loop_.now());
  if (cause != Cause::none && (cause != Cause::unavailable || supply.is_disowned())) return;
  last_failed_ = cause == Cause::unavailable;
  probe_is_forbidden_ = false;
  if (last_asked_ != nullptr) --last_asked_->holders;
  ++(last_asked_ = &supply)->holders;
}

// A request that is going to fail takes nothing, since its values would be lost.
const char* ClientPool::Waiter::objection(const UsedClusters& used) noexcept {
  mismatch = request.mismatch_with(used);
  return mismatch ? mismatch->c_str() : nullptr;
}

void ClientPool::Waiter::on_end(Cause cause, const char* misuse) noexcept {
  if (cause != Cause::none)
    result.error = mismatch ? ClientError(cause, *mismatch) : supply.error(cause, misuse);
  if (is_probe) {
    // A server that refuses a stream still shows, by saying so, that it is there. But a stream that
    // the operator has named must be served.
    if (pool.named_.empty() && (cause != Cause::unavailable || supply.is_disowned()))
      result.error.reset();
    if (!result.runs.empty()) pool.last_failed_ = false;
    if (cause == Cause::forbidden) pool.probe_is_forbidden_ = true;
  } else {
    pool.ids_served += cause == Cause::none ? request.count : 0;
    pool.requests_failed += cause == Cause::none ? 0 : 1;
    // A wait for a clock says nothing of other requests.
    if (!request.after || cause == Cause::none) pool.note_outcome(supply, cause);
  }
  done(result);
  pool.waiters_.erase(place);
}

}  // namespace snowgun
