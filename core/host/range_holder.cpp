#include "core/host/range_holder.h"

#include <algorithm>
#include <utility>

#include "core/store/recovery.h"

namespace snowgun {

RangeStream& RangeHolder::add_stream(const HostStream& stream,
                                     const std::optional<StreamRight>& had) {
  RangeStream& added = streams_.emplace_back(RangeStream{stream});
  added.report.permits.resize(links_.size());
  added.is_in_tenure.resize(links_.size());
  if (had) {
    added.floor = had->floor;
    added.held = had->ranges;
  }
  added.held.resize(links_.size());
  for (const HeldRange& each : added.held)
    highest_ceiling_ = std::max(highest_ceiling_, each.ceiling);
  return added;
}

void RangeHolder::review(const Ledger& ledger, const std::string& token, UnixTime latest) {
  for (RangeStream& stream : streams_) {
    stream.report.conflict = stream.entry.binding.conflict;
    stream.report.skipped = workers_ahead(ledger, stream.entry.stored, latest);
    stream.report.confined = stream.entry.identification.server_identity != nullptr &&
                             stream.entry.workers != stream.entry.spec.snowflake().pool;
    if (const StreamRecord* record = ledger.stream(stream.entry.stored.name))
      stream.floor = std::max(stream.floor, record->floor);
    follow_holdings(stream, ledger, token);
    for (std::size_t core = 0; core < links_.size(); ++core) {
      Permit permit = stream.report.permits[core];
      if (permit.status == Status::ok) permit.floor = std::max(permit.floor, stream.floor);
      assign(stream, core, permit);
    }
  }
  find_highest_ceiling();
}

void RangeHolder::follow_holdings(RangeStream& stream, const Ledger& ledger,
                                  const std::string& token) const {
  std::vector<HeldRange>& held = stream.held;
  stream.is_in_tenure.assign(held.size(), false);
  for (HeldRange& each : held) {
    if (!stream.entry.binding.conflict.empty()) each = {};
    // In case an operator has taken this host for dead, and ended the rest.
    if (each.is_unshown) each.ceiling = std::min(each.ceiling, ledger.meta().floor);
  }
  if (!stream.entry.binding.is_usable()) return;
  std::vector<Holding> fresh;
  const auto take = [&](std::size_t core, const Holding& holding) {
    const Tenure& tenure = *ledger.tenure(token);
    const UnixTime stored = tenure.ceiling_for(holding.is_covered && stream.may_be_covered);
    const UnixTime before = held[core].range == holding.range ? held[core].ceiling : UnixTime{};
    held[core] = {holding.range, holding.ceiling,
                  tenure.commits >= lowered_in_ ? stored : std::min(stored, before)};
    stream.is_in_tenure[core] = true;
    stream.report.lacks_room = !holding.is_covered;
  };
  for (const Holding& holding : holdings_of(ledger, stream.entry.stored.name, token)) {
    const auto own = std::ranges::find(held, holding.range, &HeldRange::range);
    if (own != held.end()) {
      take(own - held.begin(), holding);
    } else {
      fresh.push_back(holding);
    }
  }
  // A new range goes to a core that has none, or else to one whose old range could not be kept.
  auto next = fresh.begin();
  for (const bool replaces : {false, true}) {
    for (std::size_t core = 0; core < held.size() && next != fresh.end(); ++core) {
      if (!stream.is_in_tenure[core] && (replaces || held[core].range.count == 0))
        take(core, *next++);
    }
  }
}

void RangeHolder::find_highest_ceiling() {
  highest_ceiling_ = {};
  for (const RangeStream& stream : streams_) {
    for (const HeldRange& each : stream.held)
      highest_ceiling_ = std::max(highest_ceiling_, each.ceiling);
  }
}

void RangeHolder::note_recovery(const Meta& meta, Nanos max_offset) {
  for (RangeStream& stream : streams_) {
    for (HeldRange& each : stream.held) {
      each.is_unshown = true;
      if (!proves_holding(meta, each.ceiling, max_offset)) each = {};
    }
  }
  find_highest_ceiling();
}

// It is every range, since a claim that has landed unseen may have put any under this tenure.
void RangeHolder::lower_to(const Tenure& next) {
  lowered_in_ = next.commits;
  for (RangeStream& stream : streams_) {
    for (HeldRange& each : stream.held)
      each.ceiling = std::min(each.ceiling, next.ceiling_for(stream.may_be_covered));
  }
  find_highest_ceiling();
}

bool RangeHolder::holds_any() const noexcept {
  return std::ranges::any_of(streams_, &RangeStream::holds_any);
}

bool RangeHolder::has_unshown() const noexcept {
  return std::ranges::any_of(streams_, [](const RangeStream& stream) {
    return std::ranges::any_of(stream.held, &HeldRange::is_unshown);
  });
}

bool RangeHolder::has_full_pool() const {
  return std::ranges::any_of(streams_,
                             [](const RangeStream& each) { return each.report.pool_full; });
}

bool RangeHolder::stop_awaiting_room() noexcept {
  bool was_waiting = false;
  for (RangeStream& stream : streams_)
    was_waiting |= std::exchange(stream.report.awaits_room, false);
  return was_waiting;
}

void RangeHolder::assign(const Permit& terms, UnixTime now) {
  for (RangeStream& stream : streams_) {
    for (std::size_t core = 0; core < links_.size(); ++core) {
      const HeldRange& held = stream.held[core];
      Permit permit{.status = terms.status, .resets = resets_};
      if (held.range.count > 0 && !stream.report.awaits_room &&
          (stream.is_in_tenure[core] || held.ceiling >= now)) {
        permit = {.status = Status::ok,
                  .range = held.range,
                  .floor = std::max({terms.floor, stream.floor, held.floor}),
                  .ceiling = std::min(terms.ceiling, held.ceiling),
                  .resets = resets_};
        permitted_ = std::max(permitted_, permit.ceiling);
      }
      assign(stream, core, permit);
    }
  }
}

void RangeHolder::assign(RangeStream& stream, std::size_t core, Permit permit) {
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

void RangeHolder::note(const RangeEvent& event, RangeStream& stream) {
  ++(event.kind == RangeEvent::Kind::claimed ? stream.report.ranges_claimed
                                             : stream.report.ranges_released);
  if (listener_) listener_(event);
}

void RangeHolder::note_limits(const std::string& name) {
  for (RangeStream& stream : streams_) {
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
    for (RangeStream& stream : streams_) {
      assign(stream, core, {.resets = stream.report.permits[core].resets});
    }
  }
  return last_issued;
}

void RangeHolder::give_up() {
  for (RangeStream& stream : streams_) {
    stream.held.assign(links_.size(), {});
    stream.floor = {};
  }
  permitted_ = highest_ceiling_ = {};
  lowered_in_ = 0;
}

void RangeHolder::report(std::map<std::string, StreamReport>& reports) const {
  for (const RangeStream& stream : streams_) {
    StreamReport report = stream.report;
    for (std::size_t core = 0; core < links_.size(); ++core) {
      const bool is_in_use = report.permits[core].status == Status::ok;
      report.ceilings.push_back(is_in_use ? stream.held[core].ceiling : UnixTime{});
    }
    for (const std::string& name : stream.entry.spec.names()) reports.emplace(name, report);
  }
}

}  // namespace snowgun
