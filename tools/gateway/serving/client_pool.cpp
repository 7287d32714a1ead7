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
  readiness_.depend_on(stream);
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
  const auto calls = readiness_.calls(supplies);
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
  readiness_.note_request(supply, cause);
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
    if (pool.readiness_.note_call(supply, cause, !result.runs.empty())) result.error.reset();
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
