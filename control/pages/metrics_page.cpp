#include "control/pages/metrics_page.h"

#include "control/monitor/alert_rules.h"
#include "control/os/metric_set.h"

namespace snowgun {
namespace {

void add_traffic(const Snapshot& snapshot, MetricSet& metrics) {
  auto requests = metrics.counter("requests", "Requests answered, by status.");
  auto ids = metrics.counter("ids", "Ids granted.");
  auto datagrams = metrics.counter("datagrams", "Datagrams, or with DPDK frames, received.");
  auto drops = metrics.counter("drops", "Datagrams and frames that got no reply, by reason.");
  auto busy = metrics.counter("poll_busy_seconds", "Time spent in poll passes that had work.");
  auto longest = metrics.gauge("poll_longest_pass_seconds", "The longest recent poll pass.");
  auto stalled = metrics.gauge("core_stalled", "1 while a core has not polled for a second.");

  for (std::size_t index = 0; index < snapshot.cores.size(); ++index) {
    const CoreSnapshot& core = snapshot.cores[index];
    const MetricSet::Labels labels{{"core", std::to_string(index)}};
    const auto add_requests = [&](const std::string& stream, Status status, std::uint64_t count) {
      // Nine refusals for every stream and core would be mostly zeroes.
      if (count == 0 && status != Status::ok) return;
      requests.add(count,
                   {labels[0], {"status", std::string(name_of(status))}, {"stream", stream}});
    };
    for (const StreamSnapshot& stream : snapshot.streams) {
      const LaneSnapshot& lane = stream.lanes[index];
      ids.add(lane.ids, {labels[0], {"stream", stream.spec->name}});
      for (std::size_t i = 0; i < lane.replies.size(); ++i) {
        add_requests(stream.spec->name, static_cast<Status>(i), lane.replies[i]);
      }
    }
    for (const Status status : {Status::unknown_stream, Status::bad_version})
      add_requests("", status, core.strays.count_of(status));
    for (std::size_t i = 1; i < core.drops.size(); ++i) {
      drops.add(core.drops[i], {labels[0], {"reason", std::string(drop_reason_names[i])}});
    }
    datagrams.add(core.datagrams, labels);
    busy.add(core.busy_seconds, labels);
    longest.add(core.longest_pass_seconds, labels);
    stalled.add(core.stalled, labels);
  }
}

void add_clients(const Snapshot& snapshot, MetricSet& metrics) {
  auto keyed = metrics.counter("key_requests", "Requests signed with each key.");
  for (const auto& [number, count] : snapshot.requests_by_key)
    keyed.add(count, {{"key", std::to_string(number)}});
  metrics.counter("unsigned_requests", "Requests answered unsigned, by a host that has keys.")
      .add(snapshot.unsigned_requests);

  auto requests = metrics.counter("client_requests", "A named client's requests, by status.");
  auto ids = metrics.counter("client_ids", "Ids granted to a named client.");
  auto limited = metrics.counter("client_limited", "Its requests that were past its limit.");
  auto limit = metrics.gauge("client_max_ids_per_second", "Its limit on this host.");
  for (const ClientSnapshot& client : snapshot.clients) {
    const std::string& name = client.spec->name;
    if (const auto most = client.spec->max_ids_per_s) limit.add(*most, {{"client", name}});
    for (const auto& [lane, account] : client.accounts) {
      const MetricSet::Labels labels{{"client", name}, {"stream", account.stream}};
      ids.add(account.ids, labels);
      limited.add(account.limited, labels);
      for (std::size_t i = 0; i < account.replies.size(); ++i) {
        if (i > 0 && account.replies[i] == 0) continue;
        requests.add(account.replies[i],
                     {labels[0], {"status", std::string(status_names[i])}, labels[1]});
      }
    }
  }
}

void add_streams(const Snapshot& snapshot, MetricSet& metrics) {
  auto used =
      metrics.gauge("capacity_used_ratio", "The share of a range's ids that was taken lately.");
  auto ceiling =
      metrics.gauge("ceiling_seconds", "Time until a core reaches its ceiling and stops.");
  auto cover = metrics.gauge("cover_seconds", "How long a stream would go on without the store.");
  auto end = metrics.gauge("layout_end_seconds", "Time until the layout runs out.");
  auto full = metrics.gauge("pool_full", "1 while some core can find no free range.");
  auto held = metrics.gauge("range_held", "1 for each range that a core holds.");
  auto claimed = metrics.counter("ranges_claimed", "Ranges that cores have been given.");
  auto released = metrics.counter("ranges_released", "Ranges that cores have given up or lost.");
  auto counted =
      metrics.gauge("counter_used_ratio", "The share of the fullest counter that is reserved.");
  auto left =
      metrics.gauge("run_out_seconds", "Time until a counter runs out, at its present rate.");
  auto tenants = metrics.gauge("counter_tenants", "Tenants that have counters.");
  const UnixTime now = snapshot.moment.now;
  for (const StreamSnapshot& stream : snapshot.streams) {
    const MetricSet::Labels labels{{"stream", stream.spec->name}};
    if (const auto lasts = cover_left(snapshot, stream)) cover.add(to_seconds(*lasts), labels);
    stream.spec->match_source(
        [&](const SnowflakeSpec& snowflake) {
          end.add(to_seconds(snowflake.layout.end() - now), labels);
          full.add(stream.report->pool_full, labels);
          claimed.add(stream.report->ranges_claimed, labels);
          released.add(stream.report->ranges_released, labels);
          for (std::size_t core = 0; core < stream.lanes.size(); ++core) {
            const MetricSet::Labels lane{{"core", std::to_string(core)}, labels[0]};
            used.add(stream.lanes[core].capacity_used, lane);
            const Permit& permit = stream.report->permits[core];
            ceiling.add(to_seconds(std::max(stream.report->ceilings[core] - now, 0ns)), lane);
            if (permit.range.count > 0)
              held.add(1, {lane[0], lane[1], {"workers", permit.range.text()}});
          }
        },
        [&](const CounterSpec&) {
          counted.add(stream.report->counter_used, labels);
          if (stream.seconds_left) left.add(*stream.seconds_left, labels);
          tenants.add(stream.report->tenants, labels);
        });
  }
}

void add_store(const KeeperReport& keeper, MetricSet& metrics) {
  metrics.summary("renewal_duration_seconds",
                  "From a keepalive being sent to its ceiling being stored.", keeper.renewals,
                  to_seconds(keeper.time_renewing));
  metrics.gauge("renewal_last_duration_seconds", "The same, for the latest renewal.")
      .add(to_seconds(keeper.last_renewal_took));
  metrics.counter("store_failures", "Store calls and saves of the state that failed.")
      .add(keeper.failures);
  metrics.counter("leases_lost", "Leases that ended before this host gave them up.")
      .add(keeper.leases_lost);
}

void add_clock(const Snapshot& snapshot, MetricSet& metrics) {
  const ClockReport& clock = snapshot.clock;
  metrics.gauge("clock_offset_seconds", "The wall clock minus the steered clock.")
      .add(to_seconds(clock.offset));
  metrics.gauge("clock_slew_ratio", "How much faster than nominal the steered clock runs.")
      .add(clock.slew);
  metrics.counter("tsc_faults", "Times that the TSC jumped, stopped or was reset.")
      .add(clock.tsc_faults);
}

void add_port(const PortReport& port, MetricSet& metrics) {
  metrics.gauge("nic_link_up", "1 while the DPDK port has a link.").add(port.link.works());
  if (!port.members.empty()) {
    auto members =
        metrics.gauge("nic_member_up", "1 while a bond's member is in use or on standby.");
    for (const LinkReport& member : port.members)
      members.add(member.works(), {{"member", member.name}});
  }
  auto packets = metrics.counter("nic_packets", "The DPDK port's own counters.");
  for (const auto& [event, count] : {std::pair{"received", port.received},
                                     {"sent", port.sent},
                                     {"missed", port.missed},
                                     {"no_buffer", port.no_buffer},
                                     {"receive_error", port.receive_errors},
                                     {"send_error", port.send_errors}}) {
    packets.add(count, {{"event", event}});
  }
}

void add_xdp(const XdpReport& xdp, const std::vector<CoreSnapshot>& cores, MetricSet& metrics) {
  auto queues = metrics.gauge("xdp_queues", "A NIC's queues that have a core.");
  for (const XdpReport::Nic& nic : xdp.nics)
    queues.add(nic.queues, {{"nic", nic.name}, {"mode", std::string(name_of(nic.mode))}});
  auto fallback =
      metrics.counter("xdp_fallback_datagrams", "Datagrams that came by the fallback socket.");
  for (std::size_t core = 0; core < cores.size(); ++core)
    fallback.add(cores[core].fallback_datagrams, {{"core", std::to_string(core)}});
  metrics.counter("xdp_missed", "Requests that the kernel dropped, since a core was behind.")
      .add(xdp.missed);
}

}  // namespace

std::string metrics_text(const Snapshot& snapshot) {
  MetricSet metrics;
  metrics.gauge("info", "Always 1.")
      .add(1, {{"driver", std::string(name_of(snapshot.driver))}, {"version", SNOWGUN_VERSION}});
  metrics.gauge("ready", "1 while every stream can issue.").add(obstacle(snapshot).empty());
  metrics.gauge("draining", "1 while the host is drained.").add(snapshot.draining);
  metrics.counter("log_lines_dropped", "Log lines that could not be written.")
      .add(snapshot.log_lines_dropped);
  auto alerts = metrics.gauge("alert", "1 for each alert that the daemon is raising.");
  for (const Alert& alert : alerts_for(snapshot)) {
    MetricSet::Labels labels{{"alert", alert.name}, {"severity", alert.severity()}};
    for (const auto& [name, value] : alert.labels) labels.push_back({name, value});
    alerts.add(1, labels);
  }
  add_traffic(snapshot, metrics);
  add_clients(snapshot, metrics);
  add_streams(snapshot, metrics);
  add_store(*snapshot.keeper, metrics);
  if (snapshot.store_room) {
    metrics.gauge("store_used_ratio", "The share of its room that a server of the store uses.")
        .add(snapshot.store_room->room.used / snapshot.store_room->room.limit);
  }
  add_clock(snapshot, metrics);
  if (snapshot.port) add_port(*snapshot.port, metrics);
  if (snapshot.xdp) add_xdp(*snapshot.xdp, snapshot.cores, metrics);
  return metrics.text();
}

}  // namespace snowgun
