#include "tools/client/cpp/supply/supplies.h"

#include "core/ids/stream.h"
#include "tools/client/cpp/process/clocks.h"

namespace snowgun {
namespace {

constexpr std::size_t most_supplies = 1024;
// Only a stream that has given ids keeps its record, so made-up names cannot fill them.
constexpr std::size_t most_records = 2 * max_streams;

}  // namespace

Supplies::Entry* Supplies::find(std::string_view stream, std::uint64_t tenant) noexcept {
  const auto found = supplies_.find({crc32c(stream), tenant});
  return found != supplies_.end() ? &found->second : nullptr;
}

Supplies::Entry& Supplies::supply_of(const std::string& stream, std::uint64_t tenant) {
  if (Entry* found = find(stream, tenant)) return *found;
  forget_the_oldest();
  const std::uint32_t name = crc32c(stream);
  if (records_.size() == most_records && !records_.contains(name))
    throw Error("{} streams have been served; restart the program to serve more", most_records);
  Record& record = records_.try_emplace(name, link, stream).first->second;
  Entry& supply = supplies_.try_emplace({name, tenant}, link, record, tenant).first->second;
  supply.stream_ = name;
  supply.by_due_ = by_due_.emplace(never, &supply);
  supply.by_use_ = by_use_.insert(by_use_.end(), &supply);
  return supply;
}

void Supplies::forget_the_oldest() noexcept {
  constexpr int most_tries = 8;
  for (int tries = 0; tries < most_tries && supplies_.size() >= most_supplies; ++tries) {
    Entry& oldest = *by_use_.front();
    if (oldest.holders > 0 || oldest.has_calls() || oldest.min_held() > 0) {
      by_use_.splice(by_use_.end(), by_use_, oldest.by_use_);
      continue;
    }
    const std::uint32_t name = oldest.stream_;
    const bool never_served = oldest.record.used().empty();
    ids_of_forgotten_ += oldest.cache.used() - oldest.cache.left_in_lanes();
    by_due_.erase(oldest.by_due_);
    by_use_.pop_front();
    supplies_.erase({name, oldest.tenant});
    const auto other = supplies_.lower_bound({name, 0});
    if (never_served && (other == supplies_.end() || other->first.first != name))
      records_.erase(name);
  }
}

void Supplies::schedule(Entry& supply, TimePoint due) noexcept {
  if (supply.by_due_->first == due) return;
  auto node = by_due_.extract(supply.by_due_);
  node.key() = due;
  supply.by_due_ = by_due_.insert(std::move(node));
}

void Supplies::pass_on_news(std::uint32_t stream, Record& record) noexcept {
  if (!record.origins.take_news()) return;
  for (auto at = supplies_.lower_bound({stream, 0});
       at != supplies_.end() && at->first.first == stream; ++at)
    wake(at->second);
}

std::optional<Session::Datagram> Supplies::next_datagram(TimePoint now) noexcept {
  while (due() <= now) {
    Entry& supply = *by_due_.begin()->second;
    if (const auto datagram = supply.next_datagram(now)) return datagram;
    // Callers may have made it due again meanwhile, but the others must have their turn.
    const TimePoint next = std::max(supply.due(now), now + 1ns);
    supply.set_bell(next == never ? never : next + coarse_lag);
    schedule(supply, next);
    if (!supply.has_ids() || supply.used_at() == now)
      by_use_.splice(supply.has_ids() ? by_use_.end() : by_use_.begin(), by_use_, supply.by_use_);
    pass_on_news(supply.stream_, supply.record);
  }
  return std::nullopt;
}

bool Supplies::on_datagram(std::size_t server, ConstBytes bytes, TimePoint now) noexcept {
  const auto reply = server < link.servers().size()
                         ? link.receive(*link.servers()[server], bytes, now)
                         : std::nullopt;
  if (!reply) return false;
  const auto& [flight, answers] = *reply;
  const auto record = records_.find(flight.stream);
  if (record == records_.end()) return true;
  const auto asker = supplies_.find({flight.stream, flight.tenant});
  if (asker != supplies_.end() && flight.so_far.datagrams > 0) {
    asker->second.on_reply(flight, answers, now);
  } else {
    record->second.read(flight, answers, now);
  }
  if (asker != supplies_.end()) wake(asker->second);
  pass_on_news(flight.stream, record->second);
  return true;
}

void Supplies::on_unreachable(std::size_t server, int error, TimePoint now) noexcept {
  if (server >= link.servers().size()) return;
  link.on_silence(*link.servers()[server], error, now);
  for (auto& [key, supply] : supplies_) {
    if (supply.on_unreachable(*link.servers()[server])) wake(supply);
  }
}

void Supplies::set_servers(std::vector<std::string> names) {
  for (const auto& server : link.set_servers(std::move(names))) {
    for (auto& [key, record] : records_) record.forget(*server);
    for (auto& [key, supply] : supplies_) supply.forget(*server);
  }
  for (auto& [key, supply] : supplies_) {
    if (!link.settings.may_allocate()) supply.reserve();
    wake(supply);
  }
}

void Supplies::drop_ids() noexcept {
  link.await_none();
  for (auto& [key, record] : records_) record.origins.drop_all();
  for (auto& [key, supply] : supplies_) {
    supply.await_none();
    wake(supply);
  }
}

void Supplies::start_afresh(std::uint64_t seed) noexcept {
  drop_ids();
  link.reseed(seed);
  ids_of_forgotten_ = 0;
  for (auto& [key, supply] : supplies_) supply.start_afresh();
}

void Supplies::fail_all(const char* why) noexcept {
  for (auto& [key, supply] : supplies_) supply.fail_all(Cause::unavailable, why);
}

ClientStatistics Supplies::statistics() const {
  ClientStatistics statistics = link.statistics();
  statistics.ids = ids_of_forgotten_;
  for (const auto& [key, supply] : supplies_) {
    const std::uint64_t in_lanes = supply.cache.left_in_lanes();
    statistics.ids += supply.cache.used() - in_lanes;
  }
  for (const auto& [key, record] : records_) {
    for (const auto& server : link.servers()) {
      const Mismatch* why = record.why_set_aside(*server);
      if (why == nullptr) continue;
      statistics.servers[server->place].healthy = false;
      statistics.servers[server->place].trouble =
          fmt::format("set aside for stream {}: {}", quote(record.shape.name), why->text());
    }
  }
  return statistics;
}

std::size_t Supplies::in_use(TimePoint now) const {
  return std::ranges::count_if(supplies_,
                               [&](const auto& each) { return each.second.is_in_use(now); });
}

std::size_t Supplies::times_set_aside(std::size_t server) const {
  return std::ranges::count_if(records_, [&](const auto& entry) {
    return entry.second.why_set_aside(*link.servers()[server]) != nullptr;
  });
}

}  // namespace snowgun
