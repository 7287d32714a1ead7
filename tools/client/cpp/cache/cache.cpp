#include "tools/client/cpp/cache/cache.h"

namespace snowgun {

void Cache::add(const Run& run, OriginId origin, TimePoint expiry) noexcept {
  if (settings_.may_allocate()) reserve(runs() + 1);
  if (runs() < capacity()) Window::add(run, origin, expiry);
}

void Cache::age(TimePoint now) noexcept {
  scan([&](const Held& each) {
    const bool is_dead = now >= each.expiry || origins_.is_obsolete(each.origin);
    if (is_dead) drop_before(each.before + each.run.count);
    return is_dead;
  });
}

void Cache::start_afresh() noexcept {
  pass(added());
  dropped_ = inherited_ = added();
  target = {};
  empty_lanes();
}

std::optional<Held> Cache::find(const Demand& need, TimePoint now) const noexcept {
  std::optional<Held> found;
  std::uint64_t usable = 0;
  bool suffices = false;
  scan([&](Held each) {
    // Snowflake ids would grow old while the rest were fetched.
    const bool wants_all = need.kind == Demand::all && (each.expiry == never || !need.takes);
    if (!is_usable(each, now) || (wants_all && held() < need.count)) return false;
    usable += each.run.count;
    if (need.after) {
      if (each.run[each.run.count - 1] <= need.after) return true;
      const std::uint64_t low =
          need.after < each.run.first ? 0 : (*need.after - each.run.first) / each.run.step + 1;
      each.before += cut_from(each.run, static_cast<std::uint32_t>(low)).count;
    }
    const bool continues = found && found->run[found->run.count] == each.run.first &&
                           found->run.step == each.run.step &&
                           found->before + found->run.count == each.before &&
                           found->run.count <= UINT32_MAX - each.run.count;
    if (continues) {
      found->run.count += each.run.count;
    } else if (!found || need.kind == Demand::block) {
      found = each;
    } else if (suffices) {
      return false;
    }
    suffices = need.kind == Demand::block ? found->run.count >= need.count
                                          : !wants_all || usable >= need.count;
    return !suffices || (found->run.count < need.count && need.takes);
  });
  if (!found || !suffices) return std::nullopt;
  found->run.count = std::min(found->run.count, need.count);
  return found;
}

void Cache::take_found(const Held& found) noexcept {
  target.skipped += found.before - passed();
  drop_before(found.before);
  pass(found.before + found.run.count);
}

std::optional<Held> Cache::front() const noexcept {
  std::optional<Held> first;
  scan([&](const Held& each) { return !(first = each); });
  return first;
}

bool Cache::is_held_back(TimePoint now) const noexcept {
  const auto first = front();
  return first && !is_usable(*first, now);
}

std::pair<std::uint64_t, TimePoint> Cache::stale(Nanos margin, TimePoint now) const noexcept {
  std::pair stale{added(), never};
  scan([&](const Held& each) {
    if (each.expiry - margin <= now) return true;
    stale = {each.before, each.expiry == never ? never : each.expiry - margin};
    return false;
  });
  return stale;
}

}  // namespace snowgun
