#include "tools/gateway/serving/client_pool.h"

#include "control/os/log.h"
#include "core/base/text.h"
#include "core/base/times.h"

namespace snowgun {
namespace {

constexpr std::size_t most_sources = 256;
// After a request has timed out, those right behind it in a pipeline do not each wait as long.
// This ends early if one of them is served.
constexpr Nanos quick_refusals = 100ms;
// A client that is polled goes on asking: for checks, for new Snowflake ids, or for a stream that
// does not exist.
constexpr Nanos idle_after = 60s;
// It fits in what `snowgun advance` waits beyond the default max_age.
constexpr Nanos longest_turn = 50ms;

void log_event(const ClientEvent& event) {
  const bool good = event.kind == EventKind::server_up || event.kind == EventKind::taken_back;
  log_line(good ? LogLevel::info : LogLevel::warning, event.text);
}

void log_addresses(const ServerNames& names) {
  std::vector<std::string> texts;
  for (const auto& [name, endpoint] : names.addresses())
    texts.push_back(endpoint ? name : name + " (which does not resolve yet)");
  log(names.all_resolve() ? LogLevel::info : LogLevel::warning, "servers: {}", join(texts));
}

}  // namespace

ClientPool::ClientPool(EventLoop& loop, const std::vector<std::string>& servers,
                       const ClientOptions& options)
    : ClientPool(loop, ServerNames(servers), options) {}

ClientPool::ClientPool(EventLoop& loop, const ServerNames& servers, const ClientOptions& options)
    : loop_(loop), sessions_(servers, options), resolver_(servers) {
  log_addresses(servers);
  ServerWatch& watch = sessions_.shared().watch;
  watch.checks_health = true;
  watch.hook = [this, &watch](const ClientEvent& event) {
    log_event(event);
    resolver_.hurry(watch.any_down());
  };
}

void ClientPool::follow_names() {
  const auto names = resolver_.take_change();
  if (!names) return;
  log_addresses(*names);
  sessions_.set_servers(*names);
  resolver_.hurry(sessions_.shared().watch.any_down());
}

ClientPool::Source& ClientPool::source_for(const IdRequest& request) {
  const SourceKey key{request.stream, request.tenant, request.fresh};
  if (const auto found = sources_.find(key); found != sources_.end()) return found->second;
  if (sources_.size() == most_sources) {
    const auto oldest = std::ranges::min_element(sources_, {}, [](const auto& entry) {
      const Source& each = entry.second;
      return std::tuple{!each.waiters.empty(), each.client.holds_values(), each.used_at};
    });
    if (!oldest->second.waiters.empty())
      throw Error("requests for {} streams or tenants are waiting already", most_sources);
    drop(oldest);
  }
  // What is fetched ahead for a tenant would be a gap each time that its client makes way for
  // another's.
  using enum SessionPool::Caching;
  const auto caching = request.fresh ? none : request.tenant != 0 ? leftovers : ahead;
  Source& source = sources_.try_emplace(key, sessions_, request, caching).first->second;
  source.used_at = loop_.now();
  source.client.on_news = [this, &source] { touch(source); };
  return source;
}

void ClientPool::drop(std::map<SourceKey, Source, std::less<>>::iterator source) {
  std::erase(touched_, &source->second);
  sources_.erase(source);
}

bool ClientPool::is_idle(const Source& source) const noexcept {
  return source.waiters.empty() && loop_.now() >= source.used_at + idle_after;
}

// The clients go by the loop's time, which is old if the process was frozen since the loop woke.
bool ClientPool::is_behind() const noexcept { return loop_.turn_length() > longest_turn; }

void ClientPool::use(Source& source) {
  source.used_at = loop_.now();
  touch(source);
}

void ClientPool::touch(Source& source) {
  if (!std::exchange(source.touched, true)) touched_.push_back(&source);
}

std::optional<std::uint64_t> ClientPool::try_next(std::string_view stream) {
  const auto found = sources_.find(SourceKey{stream, 0, false});
  if (found == sources_.end() || !found->second.waiters.empty() || found->second.client.is_code() ||
      is_behind())
    return std::nullopt;
  Source& source = found->second;
  use(source);
  const auto id = source.client.try_next();
  ids_served += id ? 1 : 0;
  return id;
}

void ClientPool::take(const IdRequest& request, Done done) {
  Source* source = nullptr;
  try {
    source = &source_for(request);
  } catch (const Error& error) {
    ++requests_failed;
    return done({.error = ClientError(Cause::unavailable, error.what())});
  }
  use(*source);
  if (source->waiters.empty()) source->client.take_refusal();
  const Nanos patience =
      loop_.now() < source->timed_out_at + quick_refusals ? 0ns : sessions_.options().deadline;
  source->waiters.push_back(
      {request, request.count, loop_.now() + patience, {&source->client}, std::move(done)});
  serve(*source);
}

void ClientPool::fail_first(Source& source, const ClientError& error) {
  ++requests_failed;
  source.waiters.front().done({.error = error});
  source.waiters.pop_front();
}

void ClientPool::serve(Source& source) {
  while (!source.waiters.empty()) {
    if (is_behind()) {
      source.put_off = true;
      next_deadline_ = TimePoint::min();
      return;
    }
    Waiter& waiter = source.waiters.front();
    // A request that is going to fail takes nothing, since its values would be lost.
    if (const auto why = waiter.request.mismatch_with(source.client.used())) {
      if (source.waiters.size() == 1) source.client.give_up();
      fail_first(source, {Cause::bad_request, *why});
      continue;
    }
    // The first reply tells the stream's kind.
    const bool may_not_suit = waiter.request.needs_snowflake_ids() && source.client.used().empty();
    const std::uint32_t count = may_not_suit ? 1 : waiter.left;
    const auto run = waiter.request.whole          ? source.client.try_take_block(waiter.left)
                     : source.client.gather(count) ? source.client.try_take(count)
                                                   : std::nullopt;
    if (run) {
      waiter.result.runs.push_back(*run);
      ids_served += run->count;
      if ((waiter.left -= run->count) > 0) continue;
      source.timed_out_at = {};
      waiter.done(waiter.result);
      source.waiters.pop_front();
      continue;
    }
    const Cause refusal = source.client.take_refusal();
    if (refusal == Cause::none && loop_.now() < waiter.limit) return;
    const ClientError error = source.client.error(std::max(refusal, Cause::unavailable));
    if (refusal == Cause::none && loop_.now() >= source.timed_out_at + quick_refusals)
      source.timed_out_at = loop_.now();
    if (source.waiters.size() == 1) source.client.give_up();
    // Unless it was this request's own fault, the others would hear the same.
    const bool shared = refusal != Cause::none && !waiter.request.whole &&
                        !(refusal == Cause::exhausted && source.client.holds_values());
    do fail_first(source, error);
    while (shared && !source.waiters.empty());
  }
}

void ClientPool::drive(Source& source) {
  if (std::exchange(source.put_off, false)) source.client.send(loop_.now());  // tells it the time
  serve(source);
  if (source.client.next_deadline() <= loop_.now()) {
    source.client.send(loop_.now());
    serve(source);  // a check may have ended, with no datagram to wake us
  }
  const bool is_kept = is_idle(source) && source.client.holds_values();
  const TimePoint own = !source.waiters.empty() ? source.waiters.front().limit
                        : is_kept               ? TimePoint::max()
                                                : source.used_at + idle_after;
  next_deadline_ = std::min({next_deadline_, source.client.next_deadline(), own});
}

void ClientPool::service() {
  sessions_.check_for_jump();
  if (loop_.now() >= next_deadline_) {
    sessions_.receive(loop_.now());  // so that nothing is retried whose reply is here
    next_deadline_ = TimePoint::max();
    for (auto at = sources_.begin(); at != sources_.end();) {
      const auto source = at++;
      if (is_idle(source->second) && !source->second.client.holds_values()) {
        drop(source);
      } else {
        touch(source->second);
      }
    }
  }
  // Driving one may touch others.
  while (!touched_.empty()) {
    Source& source = *touched_.back();
    touched_.pop_back();
    source.touched = false;
    drive(source);
  }
}

void ClientPool::fail_all() {
  for (auto& [key, source] : sources_) {
    while (!source.waiters.empty())
      fail_first(source, {Cause::unavailable, "the gateway is stopping"});
  }
}

}  // namespace snowgun
