#include "core/host/reserves.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"

namespace snowgun {
namespace {

constexpr Nanos rate_span = 10min;
// A reserve is topped up only once a sixteenth has gone, and must then still last its whole cover.
constexpr Nanos period = rate_span + rate_span / 10;

RecentUse aged(RecentUse use, BootTime now) noexcept {
  const auto periods = (now - use.period_began) / period;
  if (periods < 1) return use;
  use.previous = periods == 1 ? use.current : 0;
  use.current = 0;
  use.period_began += periods * period;
  return use;
}

}  // namespace

std::uint64_t Reserve::held() const noexcept {
  std::uint64_t count = 0;
  for (const Block& block : record_.blocks) count += block.count;
  return count;
}

void Reserve::add(Block block) {
  if (block.count == 0) return;
  if (!empty() && record_.blocks.back().end() == block.first) {
    record_.blocks.back().count += block.count;
  } else {
    record_.blocks.push_back(block);
  }
}

Block Reserve::cut(std::uint64_t size, std::uint64_t least, std::uint64_t limit) {
  const auto usable = [&](const Block& block) {
    return std::min(block.end(), limit) - std::min(block.first, limit);
  };
  std::vector<Block>& blocks = record_.blocks;
  const auto from = std::ranges::find_if(
      blocks, [&](const Block& each) { return usable(each) >= std::max<std::uint64_t>(least, 1); });
  if (from == blocks.end()) return {};
  size = std::max({size, least, std::uint64_t{1}});
  // A remnant would be a block too small to last a core until its next.
  const bool leaves_enough = usable(*from) > size && usable(*from) - size >= size / 2;
  const Block taken{from->first, leaves_enough ? size : usable(*from)};
  *from = {taken.end(), from->count - taken.count};
  blocks.erase(blocks.begin(), from->count == 0 ? std::next(from) : from);
  handed_end = taken.end();
  return taken;
}

Block Reserve::give_way_to(Block block) {
  add(block);
  const Block taken = take_top();
  clear();
  handed_end = taken.end();
  return taken;
}

void Reserve::take_back(Block unused) {
  const std::vector<Block> rest = std::exchange(record_.blocks, {});
  add(unused);
  for (const Block& block : rest) add(block);
}

Block Reserve::take_top() {
  const Block top = record_.blocks.back();
  record_.blocks.pop_back();
  return top;
}

void Reserve::note_use(std::uint64_t count, BootTime from, BootTime to) noexcept {
  if (count == 0) return;
  RecentUse& use = record_.use;
  if (used_lately(to) == 0) use = {from, std::max(from, to - period)};
  use = aged(use, to);
  // It is taken to have been even.
  const auto share_in = [&](BootTime begin, BootTime end) {
    if (to <= from) return end > to ? 1.0 : 0.0;
    return to_seconds(std::max(std::min(to, end) - std::max(from, begin), 0ns)) /
           to_seconds(to - from);
  };
  use.current += static_cast<double>(count) * share_in(use.period_began, BootTime::max());
  use.previous +=
      static_cast<double>(count) * share_in(use.period_began - period, use.period_began);
}

double Reserve::used_lately(BootTime now) const noexcept {
  const RecentUse use = aged(record_.use, now);
  const double gone = std::clamp(to_seconds(now - use.period_began) / to_seconds(period), 0.0, 1.0);
  return use.current + use.previous * (1 - gone);
}

double Reserve::use_in(Nanos span, BootTime now) const noexcept {
  return used_lately(now) * to_seconds(span) / to_seconds(rate_span);
}

std::optional<Nanos> Reserve::lasts(BootTime now) const noexcept {
  constexpr Nanos longest = 365 * 24h;
  const double used = used_lately(now);
  if (used == 0) return std::nullopt;
  const Nanos span = std::clamp<Nanos>(now - record_.use.first_at, 1s, period);
  const double seconds = static_cast<double>(held()) * to_seconds(span) / used;
  return Nanos(static_cast<std::int64_t>(std::min(seconds, to_seconds(longest)) * 1e9));
}

const Reserve* Reserves::find(std::uint64_t tenant) const noexcept {
  const auto found = all_.find(tenant);
  return found != all_.end() ? &found->second : nullptr;
}

Reserve* Reserves::edit(std::uint64_t tenant) {
  if (all_.size() > most_tenants && !all_.contains(tenant)) return nullptr;
  changed_.insert(tenant);
  return &all_[tenant];
}

void Reserves::clear() {
  for (auto& [tenant, reserve] : all_) {
    if (!reserve.empty()) changed_.insert(tenant);
    reserve.clear();
    reserve.handed_end = 0;
  }
}

void Reserves::forget_use() {
  for (auto& [tenant, reserve] : all_) {
    if (reserve.is_worth_keeping()) changed_.insert(tenant);
    reserve.forget_use();
  }
}

Reserves::Survey Reserves::survey(BootTime now) {
  Survey found;
  std::erase_if(all_, [&](const auto& each) {
    const auto& [tenant, reserve] = each;
    const auto lasts = reserve.lasts(now);
    if (lasts) found.shortest = std::min(found.shortest.value_or(*lasts), *lasts);
    if (!reserve.empty() || tenant == 0) return false;
    if (lasts) {
      found.empty.push_back(tenant);
    } else {
      changed_.insert(tenant);
    }
    return !lasts;
  });
  return found;
}

void Reserves::restore(const Records& right, const std::string& prefix) {
  for (auto at = right.lower_bound(prefix); at != right.end() && at->first.starts_with(prefix);
       ++at) {
    const auto tenant = to_unsigned(std::string_view(at->first).substr(prefix.size()));
    if (auto record = decode_right<ReserveRecord>(at->second); record && tenant)
      all_[*tenant] = Reserve(std::move(*record));
  }
}

void Reserves::save(std::vector<Write>& writes, const std::string& prefix, bool whole) {
  if (whole) {
    for (const auto& [tenant, reserve] : all_) changed_.insert(tenant);
  }
  for (const std::uint64_t tenant : std::exchange(changed_, {})) {
    const Reserve* reserve = find(tenant);
    writes.push_back({prefix + std::to_string(tenant)});
    if (reserve != nullptr && reserve->is_worth_keeping())
      writes.back().value = encode_right(reserve->record());
  }
}

}  // namespace snowgun
