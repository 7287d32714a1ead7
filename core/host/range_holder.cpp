#include "core/host/range_holder.h"

#include <algorithm>

#include "core/store/history.h"

namespace snowgun {
namespace {

constexpr std::size_t most_claims_at_once = 100;  // of conditions and of writes, too

}  // namespace

void RangeHolder::add_stream(const HostStream& stream) {
  streams_.emplace_back(Stream{stream}).report.permits.resize(links_.size());
}

void RangeHolder::review(const Ledger& ledger, UnixTime latest) {
  for (Stream& stream : streams_) {
    stream.report.conflict = stream.entry.binding.conflict;
    stream.report.skipped = workers_ahead(ledger, stream.entry.stored, latest);
    stream.report.confined = stream.entry.identification.server_identity != nullptr &&
                             stream.entry.workers != stream.entry.spec.snowflake().pool;
    const UnixTime floor = stream_floor(ledger, stream.entry.stored.name);
    for (std::size_t core = 0; core < links_.size(); ++core) {
      Permit permit = stream.report.permits[core];
      if (permit.status == Status::ok) permit.floor = std::max(permit.floor, floor);
      assign(stream, core, permit);
    }
  }
}

std::size_t RangeHolder::ranges_wanted(const Stream& stream, const Ledger& ledger,
                                       const std::string& token) const {
  if (!stream.entry.binding.is_usable()) return 0;
  const std::size_t held = holdings_of(ledger, stream.entry.stored.name, token).size();
  return links_.size() - std::min(held, links_.size());
}

Transaction RangeHolder::plan_claim_in(Stream& stream, const Ledger& ledger,
                                       const Claimant& claimant) {
  const StreamSpec& spec = stream.entry.stored;
  const std::size_t wanted = ranges_wanted(stream, ledger, claimant.token);
  stream.report.pool_full = stream.report.record_full = false;
  if (wanted == 0) return {};
  // A range that nobody has used makes the record longer, and one that was left does not.
  for (const bool spares_others : {true, false}) {
    ClaimWishes wishes = claimant.wishes;
    wishes.spares_others = spares_others;
    ClaimPlan plan =
        plan_claim(ledger, spec, claimant.token, wanted, claimant.now, claimant.latest, wishes);
    stream.report.pool_full = plan.claimed < wanted;
    if (plan.claimed == 0) return {};
    if (plan.freed.size() >= most_claims_at_once)
      plan = plan_freeing(
          ledger, spec,
          {plan.freed.begin(), std::next(plan.freed.begin(), most_claims_at_once - 1)});
    Write write{Ledger::stream_key(spec.name), encode(plan.record)};
    // The next claim will carry this record twice, as its condition and as its write.
    if (2 * write.value->size() > max_planned_bytes) continue;
    Transaction claim{{ledger.unchanged(write.key)}, {std::move(write)}};
    // They were not read at one instant with the stream.
    for (const std::string& owner : plan.freed)
      claim.conditions.push_back(ledger.unchanged(Ledger::tenure_key(owner)));
    if (claim.bytes() > max_planned_bytes) continue;
    // The history gives way where it would make the claim too large.
    if (auto history = plan_history(ledger, spec, plan.record, plan.freed)) {
      claim.writes.push_back(std::move(*history));
      if (claim.bytes() > max_planned_bytes) claim.writes.pop_back();
    }
    return claim;
  }
  stream.report.pool_full = stream.report.record_full = true;
  return {};
}

bool RangeHolder::can_claim(const Ledger& ledger, const Claimant& claimant) {
  return std::ranges::any_of(streams_, [&](Stream& stream) {
    return !plan_claim_in(stream, ledger, claimant).writes.empty();
  });
}

Transaction RangeHolder::plan_claims(const Ledger& ledger, const Claimant& claimant,
                                     std::size_t batch_bytes) {
  Transaction claims;
  for (Stream& stream : streams_) {
    Transaction claim = plan_claim_in(stream, ledger, claimant);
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
  }
  return claims;
}

std::vector<std::string> RangeHolder::records_to_claim(const Ledger& ledger,
                                                       const std::string& token) const {
  std::vector<std::string> keys;
  for (const Stream& stream : streams_) {
    if (ranges_wanted(stream, ledger, token) > 0)
      keys.push_back(Ledger::stream_key(stream.entry.stored.name));
  }
  return keys;
}

std::vector<std::string> RangeHolder::doubtful_records(const Ledger& ledger) const {
  const auto has_gone = [&](const Holding& each) {
    return !each.owner.empty() && each.owner != Holding::other_store &&
           ledger.tenure(each.owner) == nullptr;
  };
  std::vector<std::string> keys;
  for (const Stream& stream : streams_) {
    const StreamRecord* record = ledger.stream(stream.entry.stored.name);
    if (stream.report.pool_full && record != nullptr &&
        std::ranges::any_of(record->holdings, has_gone))
      keys.push_back(Ledger::stream_key(stream.entry.stored.name));
  }
  return keys;
}

bool RangeHolder::has_full_pool() const {
  return std::ranges::any_of(streams_, [](const Stream& each) { return each.report.pool_full; });
}

const StreamSpec* RangeHolder::stream_without_room(const Ledger& ledger, UnixTime time) const {
  for (const Stream& stream : streams_) {
    if (stream_floor(ledger, stream.entry.stored.name) > time ||
        plan_claim(ledger, stream.entry.stored, "trial", links_.size(), time, time).claimed <
            links_.size()) {
      return &stream.entry.spec;
    }
  }
  return nullptr;
}

bool RangeHolder::holds_any(const Ledger& ledger, const std::string& token) const {
  return std::ranges::any_of(streams_, [&](const Stream& stream) {
    return !holdings_of(ledger, stream.entry.stored.name, token).empty();
  });
}

void RangeHolder::assign(const Ledger& ledger, const std::string& token, const Permit& terms) {
  for (Stream& stream : streams_) {
    std::vector<Holding> spare;
    if (stream.entry.binding.is_usable())
      spare = holdings_of(ledger, stream.entry.stored.name, token);
    const UnixTime floor = std::max(terms.floor, stream_floor(ledger, stream.entry.stored.name));
    // Cores get their ranges in order and keep them, so those without one are always the last.
    for (std::size_t core = 0; core < links_.size(); ++core) {
      const Permit& current = stream.report.permits[core];
      const auto holding = current.status == Status::ok
                               ? std::ranges::find(spare, current.range, &Holding::range)
                               : spare.begin();
      Permit permit{.status = terms.status, .resets = resets_};
      if (holding != spare.end()) {
        permit = {.status = Status::ok,
                  .range = holding->range,
                  .floor = std::max(floor, holding->ceiling),
                  .ceiling = terms.ceiling,
                  .resets = resets_};
        spare.erase(holding);
      }
      assign(stream, core, permit);
    }
  }
}

void RangeHolder::assign(Stream& stream, std::size_t core, Permit permit) {
  permit.identification = stream.entry.identification;
  permit.limits = limits_of(stream.entry.spec);
  if (permit == stream.report.permits[core]) return;
  if (const WorkerRange old = stream.report.permits[core].range; old != permit.range) {
    if (old.count > 0)
      note({RangeEvent::Kind::released, stream.entry.spec.name, core, old}, stream);
    if (permit.range.count > 0)
      note({RangeEvent::Kind::claimed, stream.entry.spec.name, core, permit.range}, stream);
  }
  stream.report.permits[core] = permit;
  unpublished_.emplace_back(&stream, core);
}

void RangeHolder::note(const RangeEvent& event, Stream& stream) {
  ++(event.kind == RangeEvent::Kind::claimed ? stream.report.ranges_claimed
                                             : stream.report.ranges_released);
  if (listener_) listener_(event);
}

void RangeHolder::note_limits(const std::string& name) {
  for (Stream& stream : streams_) {
    if (stream.entry.spec.name != name) continue;
    for (std::size_t core = 0; core < links_.size(); ++core)
      assign(stream, core, stream.report.permits[core]);
  }
}

void RangeHolder::publish() {
  for (const auto& [stream, core] : unpublished_)
    links_[core]->publish(*stream->entry.lanes[core], stream->report.permits[core]);
  unpublished_.clear();
}

UnixTime RangeHolder::halt() {
  UnixTime last_issued;
  for (std::size_t core = 0; core < links_.size(); ++core) {
    last_issued = std::max(last_issued, links_[core]->halt());
    for (Stream& stream : streams_) {
      assign(stream, core, {.resets = stream.report.permits[core].resets});
    }
  }
  return last_issued;
}

void RangeHolder::report(std::map<std::string, StreamReport>& reports) const {
  for (const Stream& stream : streams_) {
    for (const std::string& name : stream.entry.spec.names()) reports.emplace(name, stream.report);
  }
}

}  // namespace snowgun
