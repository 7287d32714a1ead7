#include "control/pages/status_page.h"

#include <nlohmann/json.hpp>

#include "control/monitor/alert_rules.h"
#include "control/os/entropy.h"
#include "core/protocol/server_identity.h"
#include "core/records/cluster_id.h"

namespace snowgun {
namespace {

using OrderedJson = nlohmann::ordered_json;

OrderedJson clock_json(const Snapshot& snapshot) {
  const ClockReport& clock = snapshot.clock;
  return {{"time", format_time(snapshot.moment.now)},
          {"state", name_of(clock.state)},
          {"trusted", clock.trusted},
          {"counter", snapshot.has_real_tsc ? "tsc" : "clock_gettime"},
          {"offset_s", to_seconds(clock.offset)},
          {"slew", clock.slew},
          {"tsc_faults", clock.tsc_faults}};
}

OrderedJson store_json(const Snapshot& snapshot) {
  const KeeperReport& keeper = *snapshot.keeper;
  return {{"kind", kind_of(snapshot.config->store)},
          {"cluster", keeper.cluster == ClusterId::none
                          ? OrderedJson()
                          : OrderedJson(format_cluster_id(keeper.cluster))},
          {"moving", keeper.moving},
          {"lease_s", to_seconds(snapshot.config->lease)},
          {"max_outage_s", to_seconds(snapshot.config->max_outage)},
          {"resume_trouble", keeper.right_trouble},
          {"renewed_s_ago", keeper.renewed_at
                                ? OrderedJson(to_seconds(snapshot.moment.boot - *keeper.renewed_at))
                                : OrderedJson()},
          {"renewals", keeper.renewals},
          {"failures", keeper.failures},
          {"leases_lost", keeper.leases_lost},
          {"error", keeper.error}};
}

OrderedJson link_json(const LinkReport& link) {
  const std::uint32_t speed = link.megabits_per_second;
  return {{"name", link.name},
          {"driver", link.driver},
          {"link", name_of(link.state)},
          {"link_up", link.works()},
          {"speed_mbps", speed == 0 ? OrderedJson() : OrderedJson(speed)}};
}

OrderedJson port_json(const PortReport& port) {
  OrderedJson json = link_json(port.link);
  json.update({{"mac", port.mac},
               {"queues", port.queues},
               {"spread", name_of(port.spread)},
               {"warnings", port_warnings(port)},
               {"offloads", port.offloads},
               {"missed", port.missed},
               {"no_buffer", port.no_buffer}});
  if (!port.bond_mode.empty()) json["bond_mode"] = port.bond_mode;
  for (const LinkReport& member : port.members) json["members"].push_back(link_json(member));
  return json;
}

OrderedJson xdp_json(const XdpReport& xdp, const std::vector<CoreSnapshot>& cores) {
  std::uint64_t all = 0;
  std::uint64_t by_fallback = 0;
  for (const CoreSnapshot& core : cores) {
    all += core.datagrams;
    by_fallback += core.fallback_datagrams;
  }
  OrderedJson json{{"nics", OrderedJson::array()},
                   {"datagrams", all},
                   {"fallback_datagrams", by_fallback},
                   {"missed", xdp.missed},
                   {"warnings", xdp.warnings}};
  for (const XdpReport::Nic& nic : xdp.nics) {
    json["nics"].push_back({{"name", nic.name},
                            {"mode", name_of(nic.mode)},
                            {"link", name_of(nic.link)},
                            {"queues", nic.queues}});
  }
  return json;
}

void add_traffic(const Traffic& traffic, OrderedJson& json) {
  json.update({{"ids", traffic.ids},
               {"requests_per_s", traffic.requests_per_s},
               {"refused_per_s", traffic.refused_per_s},
               {"ids_per_s", traffic.ids_per_s}});
  for (std::size_t i = 0; i < traffic.replies.size(); ++i)
    json["replies"][status_names[i]] = traffic.replies[i];
}

OrderedJson client_json(const ClientSnapshot& client) {
  const ClientSpec& spec = *client.spec;
  OrderedJson json{
      {"name", spec.name},
      {"keys", OrderedJson::array()},
      {"may_use", spec.streams.empty() ? OrderedJson() : OrderedJson(spec.streams)},
      {"max_ids_per_s", spec.max_ids_per_s ? OrderedJson(*spec.max_ids_per_s) : OrderedJson()},
      {"streams", OrderedJson::array()}};
  for (const Key& key : spec.keys) json["keys"].push_back(key.number);
  for (const auto& [lane, account] : client.accounts) {
    OrderedJson entry{{"name", account.stream}, {"limited", account.limited}};
    add_traffic(account, entry);
    json["streams"].push_back(std::move(entry));
  }
  return json;
}

OrderedJson source_json(const SourceSnapshot& source) {
  return {{"address", source.address.text()},
          {"datagrams_per_s", source.datagrams_per_s},
          {"dropped_per_s", source.dropped_per_s},
          {"without_key_per_s", source.without_key_per_s}};
}

OrderedJson core_json(const Snapshot& snapshot, std::size_t index) {
  const CoreSnapshot& core = snapshot.cores[index];
  const auto& cpus = snapshot.config->dataplane.cores;
  OrderedJson drops;
  for (std::size_t i = 1; i < core.drops.size(); ++i) drops[drop_reason_names[i]] = core.drops[i];
  return {{"core", index},
          {"cpu", cpus.empty() ? OrderedJson() : OrderedJson(cpus[index])},
          {"datagrams", core.datagrams},
          {"busy_s", core.busy_seconds},
          {"load", core.load},
          {"datagrams_per_s", core.datagrams_per_s},
          {"dropped_per_s", core.dropped_per_s},
          {"unknown_stream", core.strays.count_of(Status::unknown_stream)},
          {"bad_version", core.strays.count_of(Status::bad_version)},
          {"strays_per_s", core.strays.requests_per_s},
          {"drops", drops}};
}

// All the workers that the host may claim, as it tells clients.
WorkerPool workers_of(const ServerIdentity& server_identity) {
  WorkerPool pool(server_identity.answer(identify_part::pool_summary, 0).count);
  for (std::size_t i = 0; i < pool.size(); ++i) {
    const Grant part = server_identity.answer(i + 1, 0);
    pool[i] = {static_cast<std::uint32_t>(part.value), part.count};
  }
  return pool;
}

OrderedJson stream_json(const Snapshot& snapshot, const StreamSnapshot& stream) {
  const StreamSpec& spec = *stream.spec;
  const std::string why = stream_obstacle(snapshot, stream);
  OrderedJson json{{"name", spec.name}, {"ready", why.empty()}, {"reason", why}};
  json["aliases"] = spec.aliases;
  const auto left = cover_left(snapshot, stream);
  json["cover_s"] = left ? OrderedJson(to_seconds(*left)) : OrderedJson();
  json["cover_limit"] = cover_limit(snapshot, stream);
  for (const auto& [field, value] : spec.identity()) json[field] = value;
  spec.match_source(
      [&](const SnowflakeSpec& snowflake) {
        json["ends"] = format_time(snowflake.layout.end());
        const ServerIdentity* server_identity =
            stream.report->permits.front().identification.server_identity;
        const WorkerPool pool =
            server_identity != nullptr ? workers_of(*server_identity) : WorkerPool{};
        if (!pool.empty()) json["workers"] = format_worker_pool(pool);
      },
      [&](const CounterSpec& counter) {
        json.update(
            {{"max", std::to_string(counter.max)},
             {"counter_used", stream.report->counter_used},
             {"ends_in_s", stream.seconds_left ? OrderedJson(*stream.seconds_left) : OrderedJson()},
             {"reserve", std::to_string(stream.report->reserve)},
             {"tenants", stream.report->tenants}});
      });
  for (std::size_t core = 0; core < stream.lanes.size(); ++core) {
    const LaneSnapshot& lane = stream.lanes[core];
    OrderedJson entry{{"core", core}, {"capacity_used", lane.capacity_used}};
    if (const Permit& permit = stream.report->permits[core]; permit.range.count > 0) {
      entry["workers"] = permit.range.text();
      entry["floor"] = format_time(permit.floor);
      const UnixTime ceiling = stream.report->ceilings[core];
      entry["ceiling"] = format_time(ceiling);
      entry["ceiling_in_s"] = to_seconds(std::max(ceiling - snapshot.moment.now, 0ns));
    }
    add_traffic(lane, entry);
    json["cores"].push_back(std::move(entry));
  }
  return json;
}

}  // namespace

std::string status_json(const Snapshot& snapshot) {
  static const std::string process = fmt::format("{:016x}", random_seed());
  const std::string why = obstacle(snapshot);
  OrderedJson json{{"version", SNOWGUN_VERSION},
                   {"name", snapshot.config->name},
                   {"host", snapshot.keeper->host},
                   {"process", process},
                   {"ready", why.empty()},
                   {"reason", why},
                   {"draining", snapshot.draining},
                   {"driver", name_of(snapshot.driver)},
                   {"vectors", name_of(snapshot.config->dataplane.vectors)},
                   {"clock", clock_json(snapshot)},
                   {"store", store_json(snapshot)},
                   {"alerts", OrderedJson::array()}};
  for (const Endpoint& each : snapshot.config->dataplane.listen)
    json["listen"].push_back(each.text());
  for (const auto& [number, count] : snapshot.requests_by_key)
    json["keys"].push_back({{"number", number}, {"requests", count}});
  if (snapshot.port) json["port"] = port_json(*snapshot.port);
  if (snapshot.xdp) json["xdp"] = xdp_json(*snapshot.xdp, snapshot.cores);
  for (const Alert& alert : alerts_for(snapshot)) {
    json["alerts"].push_back({{"name", alert.name},
                              {"severity", alert.severity()},
                              {"summary", alert.summary},
                              {"runbook_url", alert.runbook_link(snapshot.config->alerts)}});
  }
  for (std::size_t i = 0; i < snapshot.cores.size(); ++i)
    json["cores"].push_back(core_json(snapshot, i));
  for (const StreamSnapshot& stream : snapshot.streams)
    json["streams"].push_back(stream_json(snapshot, stream));
  json["allow_unsigned"] = snapshot.config->access.allow_unsigned;
  json["unsigned_requests"] = snapshot.unsigned_requests;
  json["clients"] = OrderedJson::array();
  json["sources"] = OrderedJson::array();
  for (const ClientSnapshot& client : snapshot.clients)
    json["clients"].push_back(client_json(client));
  for (const SourceSnapshot& source : snapshot.sources)
    json["sources"].push_back(source_json(source));
  return json.dump(-1, ' ', false, OrderedJson::error_handler_t::replace) + '\n';
}

}  // namespace snowgun
