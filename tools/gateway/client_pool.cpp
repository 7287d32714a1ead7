#include "tools/gateway/client_pool.h"

#include "core/base/times.h"
#include "tools/client/cpp/net/resolve.h"

namespace snowgun {
namespace {

constexpr std::size_t most_sources = 256;
// After a request has timed out, those right behind it in a pipeline do not each wait as long.
// This ends early if one of them is served.
constexpr Nanos quick_refusals = 100ms;
// A client that is polled goes on asking: for checks, for new Snowflake ids, or for a stream that
// does not exist.
constexpr Nanos idle_after = 60s;

// Names are resolved once, so that no request waits for DNS.
std::vector<std::string> addresses_of(const std::vector<std::string>& servers) {
  std::vector<std::string> addresses;
  for (const Endpoint& endpoint : resolve_all(servers)) addresses.push_back(endpoint.text());
  return addresses;
}

}  // namespace

ClientPool::ClientPool(EventLoop& loop, const std::vector<std::string>& servers,
                       ClientOptions options, std::size_t descriptors)
    : loop_(loop), records_(addresses_of(servers)), options_(std::move(options)) {
  max_sources_ = std::clamp<std::size_t>(
      descriptors / (1 + records_.servers().size() * options_.flows), 1, most_sources);
  source_for({.fresh = true});  // which tries the options
}

ClientPool::Source& ClientPool::source_for(const IdRequest& request) {
  const SourceKey key{request.stream, request.tenant, request.fresh};
  if (const auto found = sources_.find(key); found != sources_.end()) return found->second;
  if (sources_.size() == max_sources_) {
    const auto oldest = std::ranges::min_element(sources_, {}, [](const auto& entry) {
      const Source& each = entry.second;
      return std::tuple{!each.waiters.empty(), each.client.holds_values(), each.used_at};
    });
    if (!oldest->second.waiters.empty())
      throw Error("requests for {} streams or tenants are waiting already", max_sources_);
    drop(oldest);
  }
  ClientOptions options = options_;
  options.stream = request.stream;
  options.tenant = request.tenant;
  // What is held for a tenant would be a gap each time that its client makes way for another's.
  options.prefetch = options.prefetch && !request.fresh && request.tenant == 0;
  Source& source = sources_.try_emplace(key, records_, options).first->second;
  source.used_at = loop_.now();
  loop_.watch(source.client.fd(), [this, &source] {
    source.client.poll(loop_.now());
    touch(source);
  });
  return source;
}

void ClientPool::drop(std::map<SourceKey, Source, std::less<>>::iterator source) {
  std::erase(touched_, &source->second);
  loop_.forget(source->second.client.fd());
  const std::string stream = std::get<std::string>(source->first);
  sources_.erase(source);
  records_.release(stream);
}

bool ClientPool::is_idle(const Source& source) const noexcept {
  return source.waiters.empty() && loop_.now() >= source.used_at + idle_after;
}

void ClientPool::use(Source& source) {
  source.used_at = loop_.now();
  touch(source);
}

void ClientPool::touch(Source& source) {
  if (!std::exchange(source.touched, true)) touched_.push_back(&source);
}

std::optional<std::uint64_t> ClientPool::try_next(std::string_view stream) {
  const auto found = sources_.find(SourceKey{stream, 0, false});
  if (found == sources_.end() || !found->second.waiters.empty() || found->second.client.is_code())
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
      loop_.now() < source->timed_out_at + quick_refusals ? 0ns : options_.deadline;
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
    Waiter& waiter = source.waiters.front();
    // A request that is going to fail takes nothing, since its values would be lost.
    if (const auto why = waiter.request.mismatch_with(*source.record.used)) {
      if (source.waiters.size() == 1) source.client.give_up();
      fail_first(source, {Cause::bad_request, *why});
      continue;
    }
    // The first reply tells the stream's kind.
    const bool may_not_suit =
        waiter.request.needs_snowflake_ids() && source.record.used->clusters().empty();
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
  serve(source);
  if (source.client.next_deadline() <= loop_.now()) {
    source.client.poll(loop_.now());
    serve(source);  // a check may have ended, with no datagram to wake us
  }
  const bool is_kept = is_idle(source) && source.client.holds_values();
  const TimePoint own = !source.waiters.empty() ? source.waiters.front().limit
                        : is_kept               ? TimePoint::max()
                                                : source.used_at + idle_after;
  next_deadline_ = std::min({next_deadline_, source.client.next_deadline(), own});
}

void ClientPool::service() {
  if (loop_.now() >= next_deadline_) {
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
  for (Source* source : touched_) {
    source->touched = false;
    drive(*source);
    records_.log_changes(source->record);
  }
  touched_.clear();
}

void ClientPool::fail_all() {
  for (auto& [key, source] : sources_) {
    while (!source.waiters.empty())
      fail_first(source, {Cause::unavailable, "the gateway is stopping"});
  }
}

}  // namespace snowgun
