#include "core/host/claimant.h"

#include <algorithm>

#include "core/store/history.h"
#include "core/store/recovery.h"

namespace snowgun {
namespace {

constexpr std::size_t most_claims_at_once = 100;  // of conditions and of writes, too

void set_cover(StreamRecord& record, const std::string& token, bool is_covered) {
  for (Holding& holding : record.holdings) {
    if (holding.owner == token) holding.is_covered = is_covered;
  }
}

bool has_readable_log(const Ledger& ledger) {
  const auto text = ledger.unchanged(Ledger::changes_key).value;
  return !text || decode_if_readable<ChangeLog>(*text);
}

}  // namespace

std::vector<Holding> Claimant::ranges_to_keep(const RangeStream& stream) const {
  const std::vector<Holding>& holdings = holdings_in(ledger_, stream.entry.stored.name);
  std::vector<Holding> kept;
  for (std::size_t core = 0; core < stream.held.size(); ++core) {
    const HeldRange& held = stream.held[core];
    if (held.range.count == 0 || stream.is_in_tenure[core]) continue;
    if (held.is_unshown) {
      // Whatever a restored store says of it below the floor is out of date.
      const auto is_in_the_way = [&](const Holding& each) {
        return each.range.overlaps(held.range) &&
               (ledger_.is_held(each) || ledger_.ceiling_of(each) > ledger_.meta().floor);
      };
      if (std::ranges::none_of(holdings, is_in_the_way))
        kept.push_back({held.range, std::max(held.floor, stream.floor)});
      continue;
    }
    const auto stored = std::ranges::find(holdings, held.range, &Holding::range);
    const Tenure* owner = stored != holdings.end() ? ledger_.tenure(stored->owner) : nullptr;
    if (owner != nullptr && !owner->open && owner->line == terms_.line) kept.push_back(*stored);
  }
  return kept;
}

Room Claimant::room(const RangeStream& stream, const std::vector<Holding>& all) const {
  return room_in(ledger_, stream.entry.stored.snowflake(), all, terms_.token, terms_.latest);
}

bool Claimant::allows_cover(const RangeStream& stream, const std::vector<Holding>& all) const {
  return !terms_.wants_cover || room(stream, all).allows_cover();
}

// No writes if it would be too large.
Transaction Claimant::write(const RangeStream& stream, const ClaimPlan& plan) const {
  const StreamSpec& spec = stream.entry.stored;
  Write record{Ledger::stream_key(spec.name), encode(plan.record)};
  // The next claim will carry this record twice, as its condition and as its write.
  if (2 * record.value->size() > max_planned_bytes) return {};
  Transaction claim{{ledger_.unchanged(record.key)}, {std::move(record)}};
  // They were not read at one instant with the stream.
  for (const std::string& owner : plan.freed)
    claim.conditions.push_back(ledger_.unchanged(Ledger::tenure_key(owner)));
  if (claim.bytes() > max_planned_bytes) return {};
  // The history gives way where it would make the claim too large.
  if (auto history = plan_history(ledger_, spec, plan.record, plan.freed, terms_.latest)) {
    claim.writes.push_back(std::move(*history));
    if (claim.bytes() > max_planned_bytes) claim.writes.pop_back();
  }
  return claim;
}

// For a stream in which there is nothing to claim.
Claimant::Claim Claimant::plan_cover_in(const RangeStream& stream) const {
  if (std::ranges::count(stream.is_in_tenure, true) == 0) return {};
  const bool is_covered = allows_cover(stream, holdings_in(ledger_, stream.entry.stored.name));
  if (is_covered != stream.report.lacks_room && is_covered == stream.may_be_covered) return {};
  ClaimPlan plan = plan_freeing(ledger_, stream.entry.stored, {});
  set_cover(plan.record, terms_.token, is_covered);
  return {write(stream, plan), is_covered};
}

Claimant::Claim Claimant::plan_in(RangeStream& stream) const {
  const StreamSpec& spec = stream.entry.stored;
  stream.report.pool_full = stream.report.record_full = false;
  if (!stream.entry.binding.is_usable()) return {};
  ClaimWishes wishes = terms_.wishes;
  wishes.kept = ranges_to_keep(stream);
  // Meanwhile, a claim could only get in the way of a host that is yet to show what it holds.
  const std::size_t wanted = is_resting(ledger_.meta(), terms_.latest)
                                 ? wishes.kept.size()
                                 : std::ranges::count(stream.is_in_tenure, false);
  if (wanted == 0) return plan_cover_in(stream);
  // A range that nobody has used makes the record longer, and one that was left does not.
  for (const bool spares_others : {true, false}) {
    wishes.spares_others = spares_others;
    ClaimPlan plan =
        plan_claim(ledger_, spec, terms_.token, wanted, terms_.now, terms_.latest, wishes);
    stream.report.pool_full = plan.claimed < wanted;
    if (plan.claimed == 0) return plan_cover_in(stream);
    if (plan.freed.size() >= most_claims_at_once)
      plan = plan_freeing(
          ledger_, spec,
          {plan.freed.begin(), std::next(plan.freed.begin(), most_claims_at_once - 1)});
    const bool is_covered = allows_cover(stream, plan.record.holdings);
    set_cover(plan.record, terms_.token, is_covered);
    Claim claim{write(stream, plan), is_covered};
    if (claim.transaction.writes.empty()) continue;
    if (const Room left = room(stream, plan.record.holdings); left.is_worth_waiting_for()) {
      const Room found = room(stream, holdings_in(ledger_, spec.name));
      claim.awaits_room = stream.may_await_room && left.spare < found.spare && !stream.holds_any();
      claim.ends_the_room = found.spare >= 0;
    }
    return claim;
  }
  stream.report.pool_full = stream.report.record_full = true;
  return {};
}

bool Claimant::can_claim() {
  return std::ranges::any_of(
      streams_, [&](RangeStream& stream) { return !plan_in(stream).transaction.writes.empty(); });
}

Transaction Claimant::plan(std::size_t batch_bytes) {
  for (RangeStream& stream : streams_) stream.claims_cover.reset();
  Transaction claims;
  bool tells_others = false;
  for (RangeStream& stream : streams_) {
    auto [claim, is_covered, awaits_room, ends_the_room] = plan_in(stream);
    if (claim.writes.empty()) continue;
    std::erase_if(claim.conditions, [&](const Condition& each) {
      return std::ranges::count(claims.conditions, each.key, &Condition::key) > 0;
    });
    if (!claims.writes.empty() &&
        (claims.conditions.size() + claim.conditions.size() > most_claims_at_once ||
         claims.writes.size() + claim.writes.size() > most_claims_at_once ||
         claims.bytes() + claim.bytes() > 2 * batch_bytes)) {
      break;
    }
    claims.join(std::move(claim));
    stream.claims_cover = is_covered;
    stream.may_be_covered &= is_covered;
    stream.report.awaits_room |= awaits_room;
    tells_others |= ends_the_room;
  }
  // Those with cover would otherwise read these records only in turn. A log that is damaged must
  // not stop a claim.
  if (tells_others && has_readable_log(ledger_)) log_changes(claims, ledger_);
  return claims;
}

std::vector<std::string> Claimant::records_to_claim() {
  // Pools fill together, and a host's turn through the records of many streams takes minutes.
  const bool changes_cover = std::ranges::any_of(streams_, [&](const RangeStream& stream) {
    return stream.entry.binding.is_usable() && !plan_cover_in(stream).transaction.writes.empty();
  });
  std::vector<std::string> keys;
  for (const RangeStream& stream : streams_) {
    if (stream.entry.binding.is_usable() &&
        (changes_cover || std::ranges::count(stream.is_in_tenure, false) > 0))
      keys.push_back(Ledger::stream_key(stream.entry.stored.name));
  }
  return keys;
}

void on_claimed(RangeHolder& ranges) {
  for (RangeStream& stream : ranges.streams())
    stream.may_be_covered = stream.claims_cover.value_or(stream.may_be_covered);
}

std::vector<std::string> doubtful_records(const RangeHolder& ranges, const Ledger& ledger) {
  const auto has_gone = [&](const Holding& each) {
    return !each.owner.empty() && each.owner != Holding::other_store &&
           ledger.tenure(each.owner) == nullptr;
  };
  std::vector<std::string> keys;
  for (const RangeStream& stream : ranges.streams()) {
    const StreamRecord* record = ledger.stream(stream.entry.stored.name);
    if (stream.report.pool_full && record != nullptr &&
        std::ranges::any_of(record->holdings, has_gone))
      keys.push_back(Ledger::stream_key(stream.entry.stored.name));
  }
  return keys;
}

const StreamSpec* stream_without_room(const RangeHolder& ranges, const Ledger& ledger,
                                      UnixTime time) {
  for (const RangeStream& stream : ranges.streams()) {
    const std::size_t cores = stream.held.size();
    if (stream_floor(ledger, stream.entry.stored.name) > time ||
        plan_claim(ledger, stream.entry.stored, "trial", cores, time, time).claimed < cores)
      return &stream.entry.spec;
  }
  return nullptr;
}

}  // namespace snowgun
