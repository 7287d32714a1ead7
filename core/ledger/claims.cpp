#include "core/ledger/claims.h"

#include <algorithm>
#include <optional>

namespace snowgun {
namespace {

using Holdings = std::vector<Holding>;

// Moves the final ceilings of closed tenures into the holdings, which frees them.
Holdings without_closed_owners(const Ledger& ledger, const Holdings& holdings) {
  Holdings result;
  for (Holding holding : holdings) {
    if (!ledger.is_held(holding))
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

std::optional<WorkerRange> first_free(const Holdings& holdings, const SnowflakeSpec& spec,
                                      UnixTime latest) {
  const std::uint32_t size = spec.workers_per_core;
  for (const WorkerRange part : spec.pool) {
    WorkerRange candidate{align_up(part.first, size), size};
    // The holdings are in order, so one pass moves the candidate past every obstacle.
    for (const Holding& holding : holdings) {
      if (holding.range.overlaps(candidate) &&
          (!holding.owner.empty() || holding.ceiling > latest)) {
        candidate.first = align_up(holding.range.end(), size);
      }
    }
    if (candidate.end() <= part.end()) return candidate;
  }
  return std::nullopt;
}

Holdings with_claim(const Holdings& holdings, WorkerRange range, const std::string& token) {
  Holdings result;
  Holding claim{range, {}, token};
  for (const Holding& holding : holdings) {
    const WorkerRange old = holding.range;
    if (!old.overlaps(range)) {
      result.push_back(holding);
      continue;
    }
    claim.ceiling = std::max(claim.ceiling, holding.ceiling);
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
  result.push_back(claim);
  std::ranges::sort(result, {}, [](const Holding& each) { return each.range.first; });
  return result;
}

const Holdings& holdings_in(const Ledger& ledger, const std::string& stream) {
  static const Holdings none;
  const StreamRecord* record = ledger.stream(stream);
  return record == nullptr ? none : record->holdings;
}

}  // namespace

ClaimPlan plan_claim(const Ledger& ledger, const StreamSpec& spec, const std::string& token,
                     std::size_t wanted, UnixTime now, UnixTime latest) {
  const StreamRecord* stored = ledger.stream(spec.name);
  ClaimPlan plan{stored != nullptr ? *stored : StreamRecord{.identity = spec.identity()}};
  Holdings& holdings = plan.record.holdings;
  ++plan.record.claims;
  holdings = without_closed_owners(ledger, holdings);
  for (; plan.claimed < wanted; ++plan.claimed) {
    auto range = first_free(holdings, spec.snowflake(), now);
    if (!range) range = first_free(holdings, spec.snowflake(), latest);
    if (!range) break;
    holdings = with_claim(holdings, *range, token);
  }
  return plan;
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
  WorkerPool ahead;
  for (const Holding& holding : holdings_in(ledger, spec.name)) {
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
