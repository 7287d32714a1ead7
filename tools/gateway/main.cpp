// snowgun-gateway: serves stock HTTP and Redis clients from Snowgun servers.
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <list>
#include <span>

#include "control/os/log.h"
#include "tools/common/command_line.h"
#include "tools/common/server_list.h"
#include "tools/common/signals.h"
#include "tools/gateway/metrics.h"
#include "tools/gateway/protocols/http_server.h"
#include "tools/gateway/protocols/resp_commands.h"
#include "tools/gateway/serving/listener.h"

namespace snowgun {
namespace {

constexpr std::uint16_t default_http_port = 7462;
constexpr std::uint16_t default_resp_port = 7463;
// HTTP clients expect an idle connection to be closed. Redis keeps it for ever.
constexpr Nanos default_http_idle = 5min;

struct GatewayOptions {
  std::vector<std::string> servers;
  std::optional<std::string> http;
  std::optional<std::string> resp;
  std::vector<std::string> allow;
  bool integer_replies = false;
  std::optional<std::string> socket_mode;
  ClientOptions client{.deadline = 1s, .flows = 1};
  Nanos cushion{};
  std::vector<std::string> min_held;
  bool no_prefetch = false;
  std::uint64_t max_connections = 10'000;
  std::uint64_t max_memory = 1'000'000'000;
  std::optional<std::string> idle_timeout;
};

// So that a client past the limit is told so, and not left unaccepted for want of a descriptor.
std::uint64_t descriptors_for_connections() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  constexpr std::uint64_t own_and_spare = 96;
  const std::uint64_t usable =
      std::max<std::uint64_t>(files.rlim_cur, 2 * own_and_spare) - own_and_spare;
  // Each server has a socket, and a name may come to have a whole fleet's addresses.
  const std::uint64_t for_servers = std::min<std::uint64_t>(usable / 4, 2048);
  return usable - for_servers;
}

// The ports share the descriptors and the memory equally.
ConnectionLimits limits_for(const GatewayOptions& options, std::uint64_t memory_each, Nanos idle) {
  const int ports = !!options.http + !!options.resp;
  const std::uint64_t memory = options.max_memory / ports;
  if (options.idle_timeout)
    idle = trim(*options.idle_timeout) == "0" ? 0ns : parse_duration(*options.idle_timeout);
  if (idle != 0ns && (idle < 1s || idle > 30 * 24h))
    throw ConfigError("--idle-timeout: use 1s to 30d, or 0 for none");
  return {std::min({options.max_connections, descriptors_for_connections() / ports,
                    memory / 4 * 3 / memory_each}),
          memory, idle};
}

std::optional<mode_t> mode_in(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  const auto mode = to_unsigned(trim(*text), 8);
  if (!mode || *mode > 0777) throw ConfigError("--socket-mode: write it in octal, such as 660");
  return static_cast<mode_t>(*mode);
}

IdRequest min_held_in(std::string_view text, bool prefetch) {
  const std::size_t sign = text.rfind('=');
  const bool is_named = sign != std::string_view::npos;
  const auto count = to_unsigned(trim(is_named ? text.substr(sign + 1) : text));
  const std::string_view stream = is_named ? trim(text.substr(0, sign)) : "default";
  if (!count || *count > most_min_held || stream.empty())
    throw ConfigError("--min-held: write N or STREAM=N, with N from 0 to {}", most_min_held);
  if (*count > 0 && !prefetch) throw ConfigError("--min-held above 0 cannot go with --no-prefetch");
  return IdRequest::for_key(stream, static_cast<std::uint32_t>(*count));
}

void read_key_again(ClientPool& pool, const std::string& path) {
  if (path.empty()) return;
  try {
    pool.supplies.link.keys = Keys(path);
  } catch (const Error& error) {
    log(LogLevel::error, "{}; the key in use stays", error.what());
  }
}

// It is no option, so that --help does not offer it.
void refuse_memcached(std::span<char*> arguments) {
  for (const std::string_view word : arguments) {
    if (word.substr(0, word.find('=')) != "--memcached") continue;
    throw ConfigError(
        "--memcached has been removed, since memcached clients merge equal reads, and so repeat "
        "ids. Drop the flag, and have those clients POST to /id with --http, or send IDS with "
        "--resp");
  }
}

int run_gateway(const GatewayOptions& given) {
  GatewayOptions options = given;
  if (!options.http && !options.resp) options.http = options.resp = "127.0.0.1";
  options.client.prefetch = !options.no_prefetch;

  Admission admission(options.allow);

  const Signals signals;
  const File signalled(signalfd(-1, &signals.set(), SFD_CLOEXEC));
  EventLoop loop;
  ClientPool pool(loop, server_list(options.servers), options.client);
  pool.supplies.link.settings.set_cushion(options.cushion);
  for (const std::string& text : options.min_held)
    pool.set_min_held(min_held_in(text, options.client.prefetch));
  bool stopping = false;
  const Watcher signal_watcher(loop, signalled.get(), [&] {
    stopping = signals.wait() != SIGHUP;
    if (!stopping) read_key_again(pool, options.client.key_file);
  });

  std::list<Listener> listeners;
  const auto open_port = [&](const std::string& address, std::uint16_t port, const char* flag,
                             const ConnectionLimits& limits) {
    Listener& listener =
        listeners.emplace_back(address, port, mode_in(options.socket_mode), flag, admission);
    log(LogLevel::info, "{} is served on {}, to at most {} connections", flag + 2, listener.address,
        limits.most);
    return std::move(listener.socket);
  };
  Ports ports;
  std::optional<SocketServer> resp;
  if (options.resp) {
    const ConnectionLimits limits = limits_for(options, SocketServer::modest_memory, 0ns);
    resp.emplace(loop, pool, open_port(*options.resp, default_resp_port, "--resp", limits),
                 admission, limits, resp_protocol(options.integer_replies));
    ports["resp"] = &resp->counts;
  }
  std::optional<HttpServer> http;
  if (options.http) {
    const ConnectionLimits limits =
        limits_for(options, HttpServer::connection_memory, default_http_idle);
    http.emplace(loop, pool, open_port(*options.http, default_http_port, "--http", limits),
                 admission, limits, [&] { return gateway_metrics(pool, ports); });
    ports["http"] = &http->counts;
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
      "Serves ids to stock HTTP and Redis clients. With no address: HTTP on "
      "127.0.0.1:7462, and Redis on 7463. An address may be the path of a Unix socket.",
      {"snowgun-gateway",
       "snowgun-gateway --server host-a:7460 --server host-b:7460 --resp 127.0.0.1:6379",
       "snowgun-gateway --http 0.0.0.0:7462 --allow 10.1.0.0/16",
       "snowgun-gateway --resp /run/snowgun/resp --socket-mode 660",
       "curl 'http://127.0.0.1:7462/ids?n=3&format=uuid7'", "redis-cli -p 7463 IDS default 1"}};
  return run_program(program, argc, argv, [&](Command& command) {
    refuse_memcached({argv, argv + argc});
    GatewayOptions& options = command.keep(run_gateway);
    command.option("--server ADDR:PORT", options.servers, server_help)
        .option("--http ADDR:PORT", options.http, "Where to serve HTTP")
        .option("--resp ADDR:PORT", options.resp, "Where to serve the Redis protocol")
        .option("--allow NETWORK", options.allow,
                "Who may connect from beyond loopback; repeat it for each network")
        .flag("--integer-replies", options.integer_replies,
              "Answer INCR with integers for every client; only if none rounds them")
        .option("--socket-mode MODE", options.socket_mode,
                "Of Unix sockets (default: by the umask)")
        .option("--key-file FILE", options.client.key_file,
                "The key, for servers that want one; it is read again when it changes")
        .option("--timeout TIME", options.client.deadline, "How long a request may wait for ids")
        .option("--max-age TIME", options.client.max_age,
                "How long a held id may be given out after a server last confirmed it")
        .option("--cushion TIME", options.cushion,
                "How long the ids held should last (0: a quarter of --max-age, up to 250ms)")
        .option("--min-held [STREAM=]N", options.min_held,
                "Keep that many ids ready, and be ready only then; repeat it for each stream")
        .flag("--no-prefetch", options.no_prefetch, "Ask a server for every request")
        .number("--max-connections N", options.max_connections, "On each port", 1, 1'000'000)
        .number("--max-memory BYTES", options.max_memory, "For all connections together",
                16'000'000)
        .option("--idle-timeout TIME", options.idle_timeout,
                "When to close a silent connection; 0 for never (default: never, but 5m for HTTP)");
  });
}
