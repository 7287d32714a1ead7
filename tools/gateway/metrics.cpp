#include "tools/gateway/metrics.h"

#include "control/os/metric_set.h"

namespace snowgun {
namespace {

void add_servers(MetricSet& metrics, const Supplies& supplies) {
  const ClientStatistics statistics = supplies.statistics();
  metrics.counter("gateway_failovers", "Times that ids began to come from another server.")
      .add(statistics.failovers);
  auto up = metrics.gauge("gateway_server_up", "1 unless it is silent, refusing or set aside.");
  auto set_aside = metrics.gauge("gateway_server_set_aside",
                                 "Streams in which this server does not belong with the others.");
  auto round_trip = metrics.gauge("gateway_server_round_trip_seconds", "Smoothed, for ids.");
  auto requests = metrics.counter("gateway_server_requests", "Datagrams sent to this server.");
  auto replies = metrics.counter("gateway_server_replies", "Datagrams accepted from this server.");
  for (std::size_t i = 0; i < statistics.servers.size(); ++i) {
    const ServerStatistics& server = statistics.servers[i];
    const MetricSet::Labels labels{{"server", server.server}};
    up.add(server.healthy, labels);
    set_aside.add(supplies.times_set_aside(i), labels);
    round_trip.add(to_seconds(server.round_trip), labels);
    requests.add(server.requests, labels);
    replies.add(server.replies, labels);
  }
}

}  // namespace

std::string gateway_metrics(const ClientPool& pool, const Ports& ports) {
  MetricSet metrics;
  metrics.counter("gateway_ids", "Ids handed out.").add(pool.ids_served);
  metrics.counter("gateway_failures", "Requests for ids that got none.").add(pool.requests_failed);
  metrics.gauge("gateway_streams", "Streams and tenants in use.").add(pool.streams_in_use());
  add_servers(metrics, pool.supplies);
  auto requests = metrics.counter("gateway_requests", "Requests received.");
  auto connections = metrics.gauge("gateway_connections", "Open connections.");
  auto memory = metrics.gauge("gateway_memory_bytes", "What counts against --max-memory.");
  auto over_memory = metrics.counter("gateway_over_memory",
                                     "Connections closed, or requests refused, for --max-memory.");
  for (const auto& [protocol, counts] : ports) {
    const MetricSet::Labels labels{{"protocol", protocol}};
    requests.add(counts->requests, labels);
    connections.add(counts->connections, labels);
    memory.add(counts->memory, labels);
    over_memory.add(counts->over_memory, labels);
  }
  return metrics.text();
}

}  // namespace snowgun
