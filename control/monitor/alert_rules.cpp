#include "control/monitor/alert_rules.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/host/block_size.h"
#include "core/keeper/lease.h"

namespace snowgun {
namespace {

constexpr double high_share = 0.8;
constexpr Nanos layout_notice = 365 * 24h;
constexpr Nanos counter_notice = 30 * 24h;
// DPDK resets a NIC as it takes it. Its link then has to be negotiated, and LACP after that.
constexpr Nanos link_patience = 30s;

using Alerts = std::vector<Alert>;

// It is critical while there is still time to act: with an hour left, or half of a shorter cover.
Alert outage_alert(const Snapshot& snapshot) {
  constexpr std::size_t most_named = 5;
  std::multimap<Nanos, std::string> ends;
  for (const StreamSnapshot& stream : snapshot.streams) {
    if (const auto left = cover_left(snapshot, stream)) ends.emplace(*left, stream.spec->name);
  }
  std::vector<std::string> parts;
  for (const auto& [left, name] : ends) {
    if (parts.size() == most_named) {
      parts.push_back(fmt::format("{} more for longer", ends.size() - most_named));
      break;
    }
    parts.push_back(left > 0ns ? fmt::format("{} lasts {}", name, describe_duration(left))
                               : name + " has no cover left");
  }
  const Nanos max_outage = snapshot.config->max_outage;
  for (const StreamSnapshot& stream : snapshot.streams) {
    if (max_outage > 0ns && parts.size() < most_named && !cover_left(snapshot, stream)) {
      parts.push_back(fmt::format("{} is idle, with {} values in reserve", stream.spec->name,
                                  stream.report->reserve));
    }
  }
  const Nanos notice = std::max(std::min<Nanos>(max_outage / 2, 1h), snapshot.config->lease);
  const std::string& error = snapshot.keeper->error;
  return {"SnowgunRenewalFailing",
          max_outage == 0ns || (!ends.empty() && ends.begin()->first < notice),
          fmt::format("the store is away, and the lease is not being renewed: {}{}{}",
                      error.empty() ? "it has not answered" : error,
                      parts.empty() ? "" : ". Without it, stream ", join(parts, "; "))};
}

void check_room(const RoomOutlook& outlook, Alerts& alerts) {
  if (!outlook.is_alarming()) return;
  const StoreRoom& room = outlook.room;
  alerts.push_back(
      {"SnowgunStoreFilling", false,
       fmt::format(
           "{} is {:.0f}% used{}; run `snowgun doctor` there", room.name,
           100 * room.used / room.limit,
           outlook.full_in ? ", and will be full in " + describe_duration(*outlook.full_in) : "")});
}

void check_recovery(const Snapshot& snapshot, Alerts& alerts) {
  const KeeperReport& keeper = *snapshot.keeper;
  if (keeper.rolled_back || !keeper.refusal.empty() ||
      (!keeper.rests_until && keeper.missing_hosts.empty()))
    return;
  std::vector<std::string> parts;
  if (keeper.rests_until)
    parts.push_back("free ranges rest until " + format_time(*keeper.rests_until));
  if (!keeper.missing_hosts.empty())
    parts.push_back("no counter reserves anew until these report in: " +
                    join(keeper.missing_hosts));
  alerts.push_back({"SnowgunRecoveryUnfinished", !obstacle(snapshot).empty(),
                    fmt::format("the store was recovered, and {}. When every host has reported in "
                                "or is dead, run `snowgun store accounted`",
                                join(parts, "; "))});
}

void check_store(const Snapshot& snapshot, Alerts& alerts) {
  const KeeperReport& keeper = *snapshot.keeper;
  const Nanos lease = snapshot.config->lease;
  const BootTime now = snapshot.moment.boot;
  if (!keeper.refusal.empty()) {
    alerts.push_back({"SnowgunWrongStore", true, keeper.refusal});
    return;
  }
  if (keeper.rolled_back) {
    alerts.push_back({"SnowgunStoreRolledBack", true,
                      fmt::format("host {} has found that the store lacks writes, "
                                  "as after a restore or a wipe; "
                                  "nothing is issued until `snowgun store recover` has run{}",
                                  quote(keeper.noticed_by), hint_of_move(keeper))});
    return;
  }
  if (keeper.out_of_space || !keeper.full_disk.empty()) {
    alerts.push_back({"SnowgunStoreOutOfSpace", true,
                      keeper.out_of_space
                          ? keeper.error
                          : "the state directory's disk is full: " + keeper.full_disk});
  }
  // With a shared store that makes two fifths of a lease: two renewals have been missed, and half
  // of the lease is left. The file store has missed one, and has a third left.
  const Nanos patience =
      time_between_renewals(lease, snapshot.config->store_choice()) + lease * 7 / 30;
  if (keeper.renewed_at ? now - *keeper.renewed_at > patience : !keeper.error.empty()) {
    alerts.push_back(outage_alert(snapshot));
  }
  // It mends itself at once, so the alert is held for long enough to be delivered.
  if (keeper.lost_at && now - *keeper.lost_at < 2 * lease) {
    alerts.push_back(
        {"SnowgunLeaseLost", false, "this host lost its lease, and has taken another"});
  }
}

void check_unnamed_streams(const KeeperReport& keeper, Alerts& alerts) {
  for (const std::string& key : keeper.unnamed_streams) {
    alerts.push_back({"SnowgunStreamUnnamed",
                      false,
                      fmt::format("the store has the stream {0}, which no host with a lease "
                                  "serves; if it was renamed, add aliases = [\"{0}\"] to its new "
                                  "name; if it is finished with, run `snowgun streams retire {0}`",
                                  printable(key)),
                      {{"stream", printable(key)}}});
  }
}

void check_overlaps(const KeeperReport& keeper, Alerts& alerts) {
  for (const auto& [key, overlap] : keeper.overlaps) {
    alerts.push_back(
        {"SnowgunCounterOverlap",
         true,
         fmt::format("stream {}: a recovery left it below what this host had reserved, so values "
                     "from {} to {} may have been given twice; it has now been raised past them",
                     printable(key), overlap.first, overlap.last),
         {{"stream", printable(key)}}});
  }
}

void check_clock(const Snapshot& snapshot, Alerts& alerts) {
  if (const std::string trouble = clock_trouble(snapshot); !trouble.empty()) {
    const bool holdover = snapshot.clock.trusted && !snapshot.keeper->behind_floor;
    alerts.push_back(
        {"SnowgunClockStepped", true,
         trouble + (holdover ? "; issuing goes on from the TSC" : "; issuing has stopped")});
  }
  if (const ClockVote& vote = snapshot.keeper->vote; vote.apart) {
    alerts.push_back({"SnowgunClockApart", true, "this host's clock is " + vote.text()});
  }
}

Alert stream_alert(const StreamSnapshot& stream, const char* name, bool critical,
                   const std::string& summary) {
  const std::string& stream_name = stream.spec->name;
  return {name,
          critical,
          fmt::format("stream {}: {}", stream_name, summary),
          {{"stream", stream_name}}};
}

void check_counter(const Snapshot& snapshot, const StreamSnapshot& stream,
                   const CounterSpec& counter, Alerts& alerts) {
  // A core that waits is tried again with each renewal.
  if (const auto at = stream.report->paced_at;
      at && snapshot.moment.boot - *at < snapshot.config->lease) {
    alerts.push_back(stream_alert(
        stream, "SnowgunCounterPaced", true,
        fmt::format(
            "a counter is being used so fast that it would soon end, so it is held to {:.3g} "
            "values a second, and more are answered busy; stop the client that takes them, "
            "or if they are needed, set paced = false for the stream and reload",
            static_cast<double>(counter.positions()) / to_seconds(Pace::life))));
  }
  if (const double used = stream.report->counter_used; used >= high_share) {
    alerts.push_back(stream_alert(
        stream, "SnowgunCounterHigh", false,
        fmt::format("{:.0f}% of a counter is used; it ends at {}", used * 100, counter.max)));
  }
  if (const auto left = stream.seconds_left; left && *left < to_seconds(counter_notice)) {
    alerts.push_back(stream_alert(
        stream, "SnowgunCounterEnding", false,
        fmt::format("at its rate over the last hour, a counter reaches its max of {} in {}",
                    counter.max,
                    describe_duration(Nanos(static_cast<std::int64_t>(*left * 1e9))))));
  }
}

void check_ranges(const StreamSnapshot& stream, const SnowflakeSpec& spec, UnixTime now,
                  Alerts& alerts) {
  const auto add = [&](const char* name, bool critical, const std::string& summary) {
    alerts.push_back(stream_alert(stream, name, critical, summary));
  };
  const StreamReport& report = *stream.report;
  if (report.record_full) {
    add("SnowgunPoolFull", true,
        "its record in the store has no room for more ranges; serve it from fewer cores");
  } else if (report.pool_full) {
    add("SnowgunPoolFull", true,
        fmt::format(
            "the pool is full: workers {} have no free range of {} for every core{}",
            format_worker_pool(spec.pool), spec.workers_per_core,
            report.confined ? "; another store has some of them until the move is finished" : ""));
  }
  if (!report.skipped.empty()) {
    add("SnowgunRangeAhead", false,
        fmt::format(
            "workers {} cannot be used yet, since their ceilings lie far ahead of this clock",
            format_worker_pool(report.skipped)));
  }
  const double used =
      std::ranges::max(stream.lanes, {}, &LaneSnapshot::capacity_used).capacity_used;
  if (used > high_share) {
    add("SnowgunCapacityHigh", false, fmt::format("a core uses {:.0f}% of its range", used * 100));
  }
  if (const UnixTime end = spec.layout.end(); end - now < layout_notice) {
    add("SnowgunLayoutEnding", false, "its layout ends at " + format_time(end));
  }
}

void check_stream(const Snapshot& snapshot, const StreamSnapshot& stream, Alerts& alerts) {
  const StreamReport& report = *stream.report;
  const std::string& conflict = report.conflict.empty() ? report.tenant_trouble : report.conflict;
  if (!conflict.empty())
    alerts.push_back(stream_alert(stream, "SnowgunStreamConflict", true, conflict));
  stream.spec->match_source(
      [&](const SnowflakeSpec& snowflake) {
        check_ranges(stream, snowflake, snapshot.moment.now, alerts);
      },
      [&](const CounterSpec& counter) { check_counter(snapshot, stream, counter, alerts); });
}

void check_signatures(const Snapshot& snapshot, Alerts& alerts) {
  if (!snapshot.bad_signatures_go_on && !snapshot.unsigned_requests_go_on) return;
  std::string summary = !snapshot.bad_signatures_go_on
                            ? "unsigned requests keep coming, and allow_unsigned lets them in"
                        : snapshot.requests_by_key.empty()
                            ? "signed datagrams keep being dropped, since this host has no keys"
                            : "datagrams keep being dropped for a missing or bad signature";
  const auto worst =
      std::ranges::max_element(snapshot.sources, {}, &SourceSnapshot::without_key_per_s);
  if (worst != snapshot.sources.end() && worst->without_key_per_s > 0)
    summary += "; one sender is " + worst->address.text();
  alerts.push_back({"SnowgunUnsignedTraffic", false, summary});
}

void check_client(const ClientSnapshot& client, Alerts& alerts) {
  if (!client.forbidden_goes_on) return;
  const auto worst = std::ranges::max_element(client.accounts, {}, [](const auto& each) {
    const std::uint64_t forbidden = each.second.count_of(Status::forbidden);
    return std::pair(forbidden > 0 ? each.second.refused_per_s : 0, forbidden);
  });
  const std::string& stream = worst->second.stream;
  alerts.push_back({"SnowgunForbiddenTraffic",
                    false,
                    fmt::format("client {} keeps asking for a stream that it may not use{}",
                                client.spec->name, stream.empty() ? "" : ": " + stream),
                    {{"client", client.spec->name}}});
}

void check_port(const PortReport& port, Alerts& alerts) {
  const auto is_failing = [&](const LinkReport& link) {
    return !link.works() && (link.has_worked || port.age > link_patience);
  };
  if (is_failing(port.link)) {
    alerts.push_back(
        {"SnowgunLinkDown", true,
         fmt::format("the link of port {} {}", port.link.name, link_trouble(port.link.state))});
  }
  for (const LinkReport& member : port.members) {
    if (!is_failing(member)) continue;
    alerts.push_back(
        {"SnowgunBondMemberDown",
         false,
         fmt::format("the bond's member {} {}", member.name, link_trouble(member.state)),
         {{"member", member.name}}});
  }
}

}  // namespace

std::string Alert::runbook_link(const AlertSettings& settings) const {
  return settings.runbook_url + '#' + lower(name);
}

std::string Alert::key() const {
  std::string text = name;
  for (const auto& [label, value] : labels) text += fmt::format(" {}={}", label, value);
  return text;
}

std::vector<Alert> alerts_for(const Snapshot& snapshot) {
  Alerts alerts;
  check_store(snapshot, alerts);
  if (snapshot.store_room) check_room(*snapshot.store_room, alerts);
  check_recovery(snapshot, alerts);
  check_unnamed_streams(*snapshot.keeper, alerts);
  check_overlaps(*snapshot.keeper, alerts);
  check_clock(snapshot, alerts);
  for (const StreamSnapshot& stream : snapshot.streams) check_stream(snapshot, stream, alerts);
  for (std::size_t core = 0; core < snapshot.cores.size(); ++core) {
    if (!snapshot.cores[core].stalled) continue;
    alerts.push_back({"SnowgunCoreStalled",
                      true,
                      fmt::format("core {} has not polled for a second", core),
                      {{"core", std::to_string(core)}}});
  }
  check_signatures(snapshot, alerts);
  for (const ClientSnapshot& client : snapshot.clients) check_client(client, alerts);
  for (const Stall& stall : snapshot.stalls)
    alerts.push_back({"SnowgunThreadStalled", true, stall.text(), {{"thread", stall.thread}}});
  if (snapshot.port) check_port(*snapshot.port, alerts);
  return alerts;
}

}  // namespace snowgun
