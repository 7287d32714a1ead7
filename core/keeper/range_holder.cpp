#include "core/keeper/range_holder.h"

#include <algorithm>

#include "core/ledger/claims.h"

namespace snowgun {

void RangeHolder::add_stream(const HostStream& stream) {
  streams_.emplace_back(Stream{stream}).report.permits.resize(links_.size());
}

void RangeHolder::review(const Ledger& ledger, UnixTime latest) {
  for (Stream& stream : streams_) {
    stream.report.conflict = stream.entry.binding.conflict;
    stream.report.skipped = workers_ahead(ledger, stream.entry.stored, latest);
    stream.report.confined = stream.entry.identification.credentials != nullptr &&
                             stream.entry.workers != stream.entry.spec.snowflake().pool;
    const UnixTime floor = stream_floor(ledger, stream.entry.stored.name);
    for (std::size_t core = 0; core < links_.size(); ++core) {
      Permit permit = stream.report.permits[core];
      if (permit.status == Status::ok) permit.floor = std::max(permit.floor, floor);
      assign(stream, core, permit);
    }
  }
}

Transaction RangeHolder::plan_claims(const Ledger& ledger, const std::string& token, UnixTime now,
                                     UnixTime latest) {
  constexpr std::size_t most_at_once = 64;
  Transaction claims;
  for (Stream& stream : streams_) {
    const std::size_t held = holdings_of(ledger, stream.entry.stored.name, token).size();
    stream.report.pool_full = false;
    if (held >= links_.size() || !stream.entry.binding.is_usable() ||
        claims.writes.size() == most_at_once) {
      continue;
    }
    const std::size_t wanted = links_.size() - held;
    const ClaimPlan plan = plan_claim(ledger, stream.entry.stored, token, wanted, now, latest);
    stream.report.pool_full = plan.claimed < wanted;
    if (plan.claimed == 0) continue;
    const std::string key = Ledger::stream_key(stream.entry.stored.name);
    claims.conditions.push_back(ledger.unchanged(key));
    claims.writes.push_back({key, encode(plan.record)});
  }
  return claims;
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
      Permit permit{.status = terms.status, .resets = terms.resets};
      if (holding != spare.end()) {
        permit = {.status = Status::ok,
                  .range = holding->range,
                  .floor = std::max(floor, holding->ceiling),
                  .ceiling = terms.ceiling,
                  .resets = terms.resets};
        spare.erase(holding);
      }
      assign(stream, core, permit);
    }
  }
}

void RangeHolder::assign(Stream& stream, std::size_t core, Permit permit) {
  permit.identification = stream.entry.identification;
  if (permit == stream.report.permits[core]) return;
  stream.report.permits[core] = permit;
  unpublished_.emplace_back(&stream, core);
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
