#include "core/store/claims.h"

#include <algorithm>
#include <optional>

namespace snowgun {
namespace {

using Holdings = std::vector<Holding>;

// For this long after its last sign of life, a host is expected back.
constexpr Nanos time_to_return = 10min;

bool is_expected_back(const Tenure* owner, UnixTime now) noexcept {
  return owner != nullptr && std::max(owner->ceiling, owner->clock) > now - time_to_return;
}

// Moves the final ceilings of these closed tenures into their holdings, which frees them.
Holdings without_owners(const Ledger& ledger, const Holdings& holdings,
                        const std::set<std::string>& owners) {
  Holdings result;
  for (Holding holding : holdings) {
    if (owners.contains(holding.owner))
      holding = {holding.range, ledger.ceiling_of(holding), "", holding.unknown};
    const bool continues_last =
        !result.empty() && holding.owner.empty() && result.back().owner.empty() &&
        result.back().ceiling == holding.ceiling && result.back().unknown == holding.unknown &&
        result.back().range.end() == holding.range.first;
    if (continues_last) {
      result.back().range.count += holding.range.count;
    } else {
      result.push_back(std::move(holding));
    }
  }
  return result;
}

// Picks ranges one after another, from the holdings as they were before the claim.
class RangeChooser {
 public:
  RangeChooser(const Ledger& ledger, const Holdings& holdings, const SnowflakeSpec& spec,
               const ClaimWishes& wishes, UnixTime now)
      : spec_(spec) {
    for (const Holding& holding : holdings) {
      const Tenure* owner = ledger.tenure(holding.owner);
      const bool is_own = owner != nullptr && !wishes.host.empty() && owner->host == wishes.host;
      const bool is_awaited = wishes.spares_others && !is_own && is_expected_back(owner, now);
      const bool is_held = ledger.is_held(holding);
      slots_.push_back({holding.range, ledger.ceiling_of(holding), is_awaited, is_held});
      if (is_own && !is_held) own_.push_back(holding.range);
    }
    for (const Holding& each : wishes.kept) occupy(each.range);
  }

  std::optional<WorkerRange> take_own(UnixTime latest) {
    const std::uint32_t size = spec_.workers_per_core;
    for (const WorkerRange own : own_) {
      const std::uint32_t first = own.first - own.first % size;
      const std::uint32_t end = align_up(own.end(), size);
      for (const WorkerRange part : spec_.pool) {
        if (auto range =
                take_in(std::max(first, part.first), std::min(end, part.end()), latest, false))
          return range;
      }
    }
    return std::nullopt;
  }

  std::optional<WorkerRange> take_any(UnixTime latest) {
    for (const bool sparing : {true, false}) {
      for (const WorkerRange part : spec_.pool) {
        if (auto range = take_in(part.first, part.end(), latest, sparing)) return range;
      }
    }
    return std::nullopt;
  }

 private:
  struct Slot {
    WorkerRange range;
    UnixTime ceiling;
    bool is_awaited = false;  // its host may be about to come back
    bool is_held = true;
  };

  std::optional<WorkerRange> take_in(std::uint32_t first, std::uint32_t end, UnixTime latest,
                                     bool sparing) {
    const std::uint32_t size = spec_.workers_per_core;
    WorkerRange candidate{align_up(first, size), size};
    // The slots are in order of their first workers, so one pass moves it past every obstacle.
    for (const Slot& slot : slots_) {
      if (candidate.end() > end || slot.range.first >= candidate.end()) break;
      if (slot.range.overlaps(candidate) &&
          (slot.is_held || slot.ceiling > latest || (sparing && slot.is_awaited)))
        candidate.first = align_up(slot.range.end(), size);
    }
    if (candidate.end() > end) return std::nullopt;
    occupy(candidate);
    return candidate;
  }

  void occupy(WorkerRange range) {
    slots_.insert(std::ranges::lower_bound(slots_, range.first, {},
                                           [](const Slot& each) { return each.range.first; }),
                  {range});
  }

  const SnowflakeSpec& spec_;
  std::vector<Slot> slots_;
  WorkerPool own_;
};

// Whatever the claim overlaps must be free.
Holdings with_claim(Holdings holdings, Holding claim, bool inherits) {
  Holdings result;
  const WorkerRange range = claim.range;
  for (Holding& holding : holdings) {
    const WorkerRange old = holding.range;
    if (!old.overlaps(range)) {
      result.push_back(std::move(holding));
      continue;
    }
    if (inherits) claim.ceiling = std::max(claim.ceiling, holding.ceiling);
    if (claim.unknown.empty()) claim.unknown = holding.unknown;
    if (old.first < range.first) {
      result.push_back(
          {{old.first, range.first - old.first}, holding.ceiling, "", holding.unknown});
    }
    if (old.end() > range.end()) {
      result.push_back(
          {{range.end(), old.end() - range.end()}, holding.ceiling, "", holding.unknown});
    }
  }
  result.insert(std::ranges::lower_bound(result, range.first, {},
                                         [](const Holding& each) { return each.range.first; }),
                claim);
  return result;
}

}  // namespace

const Holdings& holdings_in(const Ledger& ledger, const std::string& stream) {
  static const Holdings none;
  const StreamRecord* record = ledger.stream(stream);
  return record == nullptr ? none : record->holdings;
}

ClaimPlan plan_freeing(const Ledger& ledger, const StreamSpec& spec, std::set<std::string> owners) {
  const StreamRecord* stored = ledger.stream(spec.name);
  ClaimPlan plan{stored != nullptr ? *stored : StreamRecord{.identity = spec.identity()}, 0,
                 std::move(owners)};
  ++plan.record.claims;
  plan.record.holdings = without_owners(ledger, plan.record.holdings, plan.freed);
  return plan;
}

ClaimPlan plan_claim(const Ledger& ledger, const StreamSpec& spec, const std::string& token,
                     std::size_t wanted, UnixTime now, UnixTime latest, const ClaimWishes& wishes) {
  const Holdings& holdings = holdings_in(ledger, spec.name);
  RangeChooser chooser(ledger, holdings, spec.snowflake(), wishes, now);
  WorkerPool chosen;
  for (const Holding& each : wishes.kept) chosen.push_back(each.range);
  while (chosen.size() < wanted) {
    auto range = chooser.take_own(std::min(std::max(now, wishes.floor), latest));
    if (!range) range = chooser.take_any(now);
    if (!range) range = chooser.take_any(latest);
    if (!range) break;
    chosen.push_back(*range);
  }
  std::set<std::string> freed;
  for (const Holding& holding : holdings) {
    if (holding.owner.empty() || ledger.is_held(holding)) continue;
    if (ledger.tenure(holding.owner)->host == wishes.host ||
        std::ranges::any_of(chosen,
                            [&](WorkerRange range) { return range.overlaps(holding.range); }))
      freed.insert(holding.owner);
  }
  ClaimPlan plan = plan_freeing(ledger, spec, std::move(freed));
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const bool is_kept = i < wishes.kept.size();
    const Holding claim{chosen[i], is_kept ? wishes.kept[i].ceiling : ledger.meta().floor, token};
    plan.record.holdings = with_claim(std::move(plan.record.holdings), claim, !is_kept);
  }
  plan.claimed = chosen.size();
  return plan;
}

Room room_in(const Ledger& ledger, const SnowflakeSpec& spec, const Holdings& holdings,
             const std::string& token, UnixTime latest) {
  const std::uint32_t size = spec.workers_per_core;
  Room room;
  for (const WorkerRange part : spec.pool) {
    std::uint32_t next = part.first;
    const auto count_free_below = [&](std::uint32_t end) {
      if (end > next) room.spare += count_ranges({{next, end - next}}, size);
    };
    for (const Holding& holding : holdings) {
      if (!holding.range.overlaps(part)) continue;
      const Tenure* owner = ledger.tenure(holding.owner);
      const bool is_held = ledger.is_held(holding);
      if (!is_held && ledger.ceiling_of(holding) <= latest &&
          (holding.is_covered || !is_expected_back(owner, latest)))
        continue;
      count_free_below(holding.range.first);
      next = holding.range.end();
      // A host that has come back has taken its name off the ranges that it left to rest.
      const bool may_need_another =
          holding.is_covered && !holding.owner.empty() && holding.owner != Holding::other_store &&
          (owner != nullptr ? owner->reach_ms > owner->lease_ms : ledger.meta().cover.ms > 0);
      const std::uint32_t ranges = align_up(holding.range.count, size) / size;
      if (may_need_another) room.spare -= ranges;
      if (holding.owner == token) {
        if (!may_need_another) room.uncovered += ranges;
      } else if (may_need_another) {
        room.can_grow |= owner == nullptr || ledger.is_running(holding.owner);
      }
    }
    count_free_below(part.end());
  }
  return room;
}

std::vector<Holding> holdings_of(const Ledger& ledger, const std::string& stream,
                                 const std::string& token) {
  Holdings owned;
  for (const Holding& holding : holdings_in(ledger, stream)) {
    if (!token.empty() && holding.owner == token) owned.push_back(holding);
  }
  return owned;
}

WorkerPool workers_ahead(const Ledger& ledger, const StreamSpec& spec, UnixTime latest) {
  const WorkerPool& pool = spec.snowflake().pool;
  if (stream_floor(ledger, spec.name) > latest) return pool;
  // Nearly always false, which saves looking up every holding's owner after every reply.
  const bool is_any_owner_ahead = std::ranges::any_of(
      ledger.tenures(), [&](const auto& each) { return each.second.ceiling > latest; });
  WorkerPool ahead;
  for (const Holding& holding : holdings_in(ledger, spec.name)) {
    if (!is_any_owner_ahead && holding.ceiling <= latest) continue;
    if (!ledger.is_held(holding) && ledger.ceiling_of(holding) > latest &&
        std::ranges::any_of(pool, [&](auto part) { return part.overlaps(holding.range); })) {
      ahead.push_back(holding.range);
    }
  }
  return ahead;
}

WorkerPool workers_in_this_store(const Ledger& ledger, const StreamSpec& spec) {
  WorkerPool pool = spec.snowflake().pool;
  for (const Holding& holding : holdings_in(ledger, spec.name)) {
    if (holding.owner == Holding::other_store) pool = without_workers(pool, holding.range);
  }
  return pool;
}

UnixTime stream_floor(const Ledger& ledger, const std::string& stream) {
  const StreamRecord* record = ledger.stream(stream);
  return std::max(ledger.meta().floor, record == nullptr ? UnixTime{} : record->floor);
}

}  // namespace snowgun
