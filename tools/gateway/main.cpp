// snowgun-gateway: serves stock HTTP and Redis clients from Snowgun servers.
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "control/os/log.h"
#include "control/os/metric_set.h"
#include "control/os/tcp_listener.h"
#include "tools/common/command_line.h"
#include "tools/common/server_list.h"
#include "tools/common/signals.h"
#include "tools/gateway/http_server.h"
#include "tools/gateway/resp_server.h"

namespace snowgun {
namespace {

constexpr std::uint16_t default_http_port = 7462;
constexpr std::uint16_t default_resp_port = 7463;

struct GatewayOptions {
  std::vector<std::string> servers;
  std::optional<std::string> http;
  std::optional<std::string> resp;
  ClientOptions client{.deadline = 1s, .flows = 1};
  bool no_prefetch = false;
  ConnectionLimits limits;
};

// So that a client past the limit is told so, and not left unaccepted for want of a descriptor.
ConnectionLimits within_descriptors(ConnectionLimits limits, std::uint64_t ports) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  constexpr std::uint64_t own_and_spare = 96;
  const std::uint64_t usable =
      std::max<std::uint64_t>(files.rlim_cur, 2 * own_and_spare) - own_and_spare;
  limits.descriptors_for_servers = std::min<std::uint64_t>(usable / 4, 2048);
  limits.most = std::min(limits.most, (usable - limits.descriptors_for_servers) / ports);
  if (limits.idle < 1s || limits.idle > 30 * 24h)
    throw ConfigError("--idle-timeout: use 1s to 30d");
  return limits;
}

std::string gateway_metrics(const ClientPool& pool, const HttpServer& http,
                            const std::optional<RespServer>& resp) {
  MetricSet metrics;
  metrics.counter("gateway_ids", "Ids handed out.").add(pool.ids_served);
  metrics.counter("gateway_failures", "Requests for ids that got none.").add(pool.requests_failed);
  auto set_aside = metrics.gauge("gateway_server_set_aside",
                                 "Streams in which this server does not belong with the others.");
  const StreamRecords& records = pool.records();
  for (std::size_t i = 0; i < records.servers().size(); ++i)
    set_aside.add(records.times_set_aside(i), {{"server", records.servers()[i]}});
  auto requests = metrics.counter("gateway_requests", "Requests received.");
  auto connections = metrics.gauge("gateway_connections", "Open connections.");
  requests.add(http.requests, {{"protocol", "http"}});
  connections.add(http.connections, {{"protocol", "http"}});
  if (resp) {
    requests.add(resp->requests, {{"protocol", "resp"}});
    connections.add(resp->connections(), {{"protocol", "resp"}});
  }
  return metrics.text();
}

int run_gateway(const GatewayOptions& given) {
  GatewayOptions options = given;
  if (!options.http && !options.resp) options.http = options.resp = "127.0.0.1";
  options.client.prefetch = !options.no_prefetch;
  const ConnectionLimits limits =
      within_descriptors(options.limits, options.http && options.resp ? 2 : 1);
  const auto open_port = [&](const std::string& address, std::uint16_t port, const char* flag) {
    const Endpoint endpoint = Endpoint::parse(address, port);
    File listener = listen_tcp(endpoint, flag);
    log(LogLevel::info, "{} is served on {}, to at most {} connections", flag + 2, endpoint.text(),
        limits.most);
    return listener;
  };

  const Signals signals;
  const File signalled(signalfd(-1, &signals.set(), SFD_CLOEXEC));
  EventLoop loop;
  bool stopping = false;
  loop.watch(signalled.get(), [&] { stopping = signals.wait() != SIGHUP; });
  ClientPool pool(loop, server_list(options.servers), options.client,
                  limits.descriptors_for_servers);
  std::optional<RespServer> resp;
  std::optional<HttpServer> http;
  if (options.resp)
    resp.emplace(loop, pool, open_port(*options.resp, default_resp_port, "--resp"), limits);
  if (options.http) {
    http.emplace(loop, pool, open_port(*options.http, default_http_port, "--http"), limits,
                 [&] { return gateway_metrics(pool, *http, resp); });
  }

  const EventLoop::Handler on_wake = [&] { pool.service(); };
  bool active = false;
  while (!stopping) {
    const TimePoint due = std::min(
        {pool.next_deadline(), http ? http->next_deadline() : TimePoint::max(), loop.now() + 1s});
    loop.run_once(active ? loop.now() : due, on_wake);
    pool.service();
    active = resp && resp->service();
    active = (http && http->service()) || active;
  }
  pool.fail_all();
  if (resp) resp->service();
  return 0;
}

}  // namespace
}  // namespace snowgun

int main(int argc, char** argv) {
  using namespace snowgun;
  const Program program{
      "snowgun-gateway",
      "Serves ids to stock HTTP and Redis clients. With neither --http nor --resp: both, on "
      "127.0.0.1:7462 and 7463.",
      {"snowgun-gateway",
       "snowgun-gateway --server host-a:7460 --server host-b:7460 --resp 127.0.0.1:6379",
       "curl 'http://127.0.0.1:7462/ids?n=3&format=uuid7'", "redis-cli -p 7463 INCR default"}};
  return run_program(program, argc, argv, [](Command& command) {
    GatewayOptions& options = command.keep(run_gateway);
    command.option("--server ADDR:PORT", options.servers, server_help)
        .option("--http ADDR:PORT", options.http, "Where to serve HTTP")
        .option("--resp ADDR:PORT", options.resp, "Where to serve the Redis protocol")
        .option("--key-file FILE", options.client.key_file, key_file_help)
        .option("--timeout TIME", options.client.deadline, "How long a request may wait for ids")
        .option("--max-age TIME", options.client.max_age,
                "How old a prefetched Snowflake id may be")
        .flag("--no-prefetch", options.no_prefetch, "Ask a server for every request")
        .number("--max-connections N", options.limits.most, "On each port", 1, 1'000'000)
        .option("--idle-timeout TIME", options.limits.idle, "When to close a silent connection");
  });
}
