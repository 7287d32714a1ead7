#include "control/monitor/snapshot.h"

#include <fmt/core.h>

#include "core/base/text.h"

namespace snowgun {
namespace {

std::string why_no_range(const KeeperReport& keeper, const StreamReport& stream) {
  if (!keeper.refusal.empty()) return keeper.refusal;
  if (keeper.rolled_back)
    return "the store has been rolled back; run `snowgun store recover`" + hint_of_move(keeper);
  if (!stream.conflict.empty()) return stream.conflict;
  if (!keeper.error.empty()) return keeper.error;
  if (stream.rests) {
    return "the store was recovered, and counters wait until every host can have raised them" +
           (keeper.missing_hosts.empty() ? "" : "; missing: " + join(keeper.missing_hosts));
  }
  if (keeper.rests_until) {
    return fmt::format(
        "the store was recovered, and free ranges rest until {}, or until `snowgun store "
        "accounted`",
        format_time(*keeper.rests_until));
  }
  if (keeper.vote.is_undecided) return "waiting to see whether the other hosts are alive";
  if (stream.awaits_room) return "the pool is filling, and other hosts are giving cover back";
  if (stream.pool_full) return "the pool of workers is full";
  return "the store has not answered yet";
}

// Blocks that the cores hold stay usable while the store is away.
std::string counter_obstacle(const KeeperReport& keeper, const StreamSnapshot& stream,
                             const CounterSpec& counter) {
  const bool can_refill =
      stream.report->permits.front().status == Status::ok ||
      (stream.report->reserve > 0 && stream.report->has_blocks && stream.report->conflict.empty());
  for (const LaneSnapshot& lane : stream.lanes) {
    if (lane.shortage == Status::exhausted)
      return fmt::format("exhausted: the counter has reached {}", counter.max);
    if (!can_refill && (lane.shortage != Status::ok || !stream.report->has_blocks))
      return "no_lease: " + why_no_range(keeper, *stream.report);
  }
  return "";
}

std::string range_obstacle(const Snapshot& snapshot, const StreamSnapshot& stream,
                           const Layout& layout) {
  const KeeperReport& keeper = *snapshot.keeper;
  const UnixTime now = snapshot.moment.now;
  if (!snapshot.clock.trusted || keeper.behind_floor)
    return "clock_fault: " + clock_trouble(snapshot);
  if (now >= layout.end()) return "exhausted: the layout ended at " + format_time(layout.end());
  for (const Permit& permit : stream.report->permits) {
    if (permit.status == Status::clock_fault) {
      return fmt::format("clock_fault: this host's clock is {}; correct the clock that is wrong",
                         keeper.vote.text());
    }
    if (permit.status != Status::ok || now > permit.ceiling) {
      return "no_lease: " + why_no_range(keeper, *stream.report);
    }
    if (layout.tick_at(now) <= std::max<Tick>(layout.tick_at(permit.floor), -1)) {
      return "busy: waiting for the clock to pass " +
             format_time(std::max(permit.floor, layout.epoch));
    }
  }
  return "";
}

}  // namespace

Traffic ClientSnapshot::total() const noexcept {
  Traffic sum;
  for (const auto& [lane, account] : accounts) sum += account;
  return sum;
}

std::uint64_t CoreSnapshot::dropped() const noexcept {
  return std::accumulate(drops.begin(), drops.end(), std::uint64_t{0});
}

std::uint64_t Snapshot::drops(DropReason reason) const noexcept {
  std::uint64_t sum = 0;
  for (const CoreSnapshot& core : cores) sum += core.drops[static_cast<std::size_t>(reason)];
  return sum;
}

std::string hint_of_move(const KeeperReport& keeper) {
  return keeper.at_new_address ? ". But this host's file names a new address: if it is moving "
                                 "there, run `snowgun store adopt` instead"
                               : "";
}

std::string clock_trouble(const Snapshot& snapshot) {
  const ClockState state = snapshot.clock.state;
  if (snapshot.keeper->behind_floor && state != ClockState::stepped_forward) {
    return fmt::format("the wall clock is {} behind this host's last ceiling, {}",
                       describe_duration(snapshot.keeper->host_floor - snapshot.moment.now),
                       format_time(snapshot.keeper->host_floor));
  }
  if (state != ClockState::following) {
    return fmt::format("the wall clock has stepped {} by {}",
                       state == ClockState::stepped_back ? "back" : "forward",
                       describe_duration(snapshot.clock.offset));
  }
  return "";
}

std::string stream_obstacle(const Snapshot& snapshot, const StreamSnapshot& stream) {
  if (snapshot.draining) return "draining: `snowgun resume` puts the host back in service";
  if (!snapshot.stalls.empty()) return snapshot.stalls.front().text();
  return stream.spec->match_source(
      [&](const SnowflakeSpec& snowflake) {
        return range_obstacle(snapshot, stream, snowflake.layout);
      },
      [&](const CounterSpec& counter) {
        return counter_obstacle(*snapshot.keeper, stream, counter);
      });
}

std::optional<Nanos> cover_left(const Snapshot& snapshot, const StreamSnapshot& stream) {
  const StreamReport& report = *stream.report;
  if (report.ceilings.empty()) return report.reserves_last;
  return std::max(std::ranges::min(report.ceilings) - snapshot.moment.now, 0ns);
}

std::string cover_limit(const Snapshot& snapshot, const StreamSnapshot& stream) {
  const StreamReport& report = *stream.report;
  if (!snapshot.keeper->cover_limit.empty() || snapshot.keeper->cover == 0ns)
    return snapshot.keeper->cover_limit;
  if (report.lacks_room) {
    return "its pool has too few free ranges to replace the covered ones; widen workers, or lower "
           "workers_per_core";
  }
  if (report.ceilings.empty() && !report.reserves_last)
    return "it is idle, and a reserve follows the last ten minutes' use";
  if (!report.reserves_last || *report.reserves_last >= snapshot.keeper->cover) return "";
  return report.rests ? "no counter reserves anew since the recovery"
                      : "a reserve follows the last ten minutes' use, and takes only a small share "
                        "of what its counter has left";
}

std::string_view link_trouble(LinkState state) {
  switch (state) {
    case LinkState::down: return "is down";
    case LinkState::no_partner: return "has no LACP partner";
    case LinkState::recovering: return "is recovering from an error";
    case LinkState::absent: return "is gone";
    case LinkState::up:
    case LinkState::standby: break;
  }
  return "";
}

std::vector<std::string> port_warnings(const PortReport& port) {
  std::vector<std::string> warnings;
  const auto add = [&](std::string_view text) {
    warnings.push_back(fmt::format("port {} {}", port.link.name, text));
  };
  if (port.spread == Spread::none)
    add("has no RSS on UDP, so only its first core may get requests; list one in dataplane.cores");
  if (port.spread == Spread::addresses)
    add("has no RSS on UDP, so each client host reaches one core only, and a core may get none");
  if (port.vlan_refused)
    add("refused to add dataplane.vlan to its filter, so it may drop that tag");
  if (port.unread_queues > 0) {
    add(
        fmt::format("reads {} of its interface's {} queues, and loses requests that reach another; "
                    "see `snowgun doctor`",
                    port.queues, port.queues + port.unread_queues));
  }
  return warnings;
}

std::string obstacle(const Snapshot& snapshot) {
  if (snapshot.port && !snapshot.port->link.works())
    return fmt::format("the link {}", link_trouble(snapshot.port->link.state));
  for (std::size_t core = 0; core < snapshot.cores.size(); ++core) {
    if (snapshot.cores[core].stalled) return fmt::format("core {} has stalled", core);
  }
  if (!snapshot.stalls.empty()) return snapshot.stalls.front().text();
  for (const StreamSnapshot& stream : snapshot.streams) {
    if (const std::string why = stream_obstacle(snapshot, stream); !why.empty()) {
      return fmt::format("stream {}: {}", stream.spec->name, why);
    }
  }
  return "";
}

}  // namespace snowgun
