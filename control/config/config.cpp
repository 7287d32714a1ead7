#include "control/config/config.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "control/config/access_config.h"
#include "control/config/store_config.h"
#include "control/config/stream_config.h"
#include "core/base/text.h"
#include "core/protocol/wire.h"

namespace snowgun {
namespace {

std::vector<unsigned> parse_cores(const std::vector<std::string>& written) {
  std::vector<unsigned> cores;
  for (const std::string& text : written) {
    const auto core = to_unsigned(text);
    if (!core || *core >= CPU_SETSIZE) {
      throw ConfigError("{} is not a CPU's number; write a list such as [2, 3]", quote(text));
    }
    if (std::ranges::find(cores, *core) != cores.end()) {
      throw ConfigError("CPU {} is listed twice; remove one", *core);
    }
    cores.push_back(static_cast<unsigned>(*core));
  }
  if (cores.size() > max_cores) throw ConfigError("list at most {} cores", max_cores);
  return cores;
}

template <class Parse>
auto from_flag(std::string_view flag, Parse&& parse) {
  try {
    return parse();
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}", flag, error.what());
  }
}

// It is an upper limit, so that one file serves on hosts with different processors.
Vectors read_vectors(const Table& table) {
  const auto limit = table.choice("vectors", {vectors_names.begin(), vectors_names.end()});
  return limit ? std::min(static_cast<Vectors>(*limit), widest_vectors()) : widest_vectors();
}

DataplaneSettings read_dataplane(const Table& table, const ConfigSource& source) {
  table.allow({"driver", "listen", "interface", "cores", "eal", "idle", "vectors", "vlan",
               "checksums", "allow", "key_files", "allow_unsigned"});
  DataplaneSettings settings;
  settings.driver = static_cast<Driver>(
      table.choice("driver", {driver_names.begin(), driver_names.end()}).value_or(0));
  const bool dpdk = settings.driver == Driver::dpdk;

  if (source.listen.empty()) {
    // The daemon may be given its address by a flag that commands do not have.
    settings.listen =
        table.has("listen")
            ? table.at("listen",
                       [&] { return parse_listen(table.list("listen"), settings.driver); })
            : parse_listen({"127.0.0.1"}, Driver::socket);
  } else {
    settings.listen =
        from_flag("--listen", [&] { return parse_listen(source.listen, settings.driver); });
  }
  const auto cores = table.list("cores");
  settings.cores = table.at("cores", [&] { return parse_cores(cores); });
  settings.eal = table.list("eal");
  for (const char* key : {"eal", "vlan", "checksums"}) {
    if (!dpdk && table.has(key))
      throw table.error(key, "only DPDK takes this; set driver = \"dpdk\", or remove the line");
  }
  settings.interface = table.text("interface").value_or("");
  if (settings.driver != Driver::xdp && table.has("interface"))
    throw table.error("interface", "only XDP takes this; set driver = \"xdp\", or remove the line");
  settings.vlan = static_cast<std::uint16_t>(table.number("vlan", 1, 4094).value_or(0));
  settings.checksum_offload = table.choice("checksums", {"offload", "software"}).value_or(0) == 0;
  // As a command line would be split: `eal = "--no-huge -m 256"`.
  if (settings.eal.size() == 1) {
    const std::string line = settings.eal.front();
    const auto words = split(line, " ");
    settings.eal.assign(words.begin(), words.end());
  }
  settings.idle = static_cast<Idle>(table.choice("idle", {"spin", "sleep"}).value_or(dpdk ? 0 : 1));
  settings.vectors = read_vectors(table);
  return settings;
}

Endpoint read_admin(const Table& table, const ConfigSource& source) {
  table.allow({"listen", "advertise", "allow"});
  if (source.admin) {
    return from_flag("--admin", [&] { return Endpoint::parse(*source.admin, default_admin_port); });
  }
  const std::string written = table.text("listen").value_or("127.0.0.1");
  return table.at("listen", [&] { return Endpoint::parse(written, default_admin_port); });
}

void read_clock(const Table& table, Config& config) {
  table.allow({"max_offset", "on_step", "counter"});
  // Following a time daemon at its fastest slew leaves the clock up to 83 ms behind.
  config.clock.max_offset =
      table.duration("max_offset", 100ms, 1h).value_or(config.clock.max_offset);
  config.clock.on_step =
      static_cast<OnStep>(table.choice("on_step", {"stop", "holdover"}).value_or(0));
  config.tsc =
      static_cast<TscChoice>(table.choice("counter", {"auto", "tsc", "clock_gettime"}).value_or(0));
}

AlertSettings read_alerts(const Table& table) {
  table.allow({"alertmanager", "repeat", "sustained", "runbook_url"});
  AlertSettings settings{.alertmanagers = read_urls(table, "alertmanager")};
  // Alertmanager forgets an alert that is not repeated within five minutes.
  settings.repeat = table.duration("repeat", 1s, 4min).value_or(settings.repeat);
  settings.sustained = table.duration("sustained", 2s, 1h).value_or(settings.sustained);
  settings.runbook_url = table.text("runbook_url").value_or(settings.runbook_url);
  return settings;
}

LogSettings read_log(const Table& table) {
  table.allow({"level", "format"});
  const auto level = table.choice("level", {log_level_names.begin(), log_level_names.end()});
  const auto format = table.choice("format", {log_format_names.begin(), log_format_names.end()});
  return {static_cast<LogLevel>(level.value_or(0)), static_cast<LogFormat>(format.value_or(0))};
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string read_advertised_admin(const Table& table, const Endpoint& listen) {
  constexpr std::size_t longest = 260;  // a name in DNS, and a port
  const auto written = table.text("advertise");
  if (written && written->size() > longest)
    throw table.error("advertise", fmt::format("keep it to {} bytes", longest));
  if (written)
    return table.at("advertise", [&] { return HostAndPort::parse(*written, listen.port).text(); });
  return listen.address.is_wildcard() ? HostAndPort{host_name(), listen.port}.text()
                                      : listen.text();
}

}  // namespace

std::size_t AccessSettings::key_count() const noexcept {
  std::size_t count = keys.size();
  for (const ClientSpec& client : clients) count += client.keys.size();
  return count;
}

bool Config::is_reachable() const {
  return !std::ranges::all_of(dataplane.listen,
                              [](const Endpoint& each) { return each.address.is_loopback(); });
}

StoreChoice Config::store_choice() const {
  return {name_of(store), address_of(store), cluster, state_dir.string(), is_demonstration};
}

const StreamSpec& Config::stream(const std::string& wanted) const {
  std::vector<std::string> names;
  for (const StreamSpec& spec : streams) {
    for (const std::string& each : spec.names()) {
      if (each == wanted) return spec;
      names.push_back(each);
    }
  }
  throw ConfigError("no stream {} is configured; did you mean \"{}\"?", quote(wanted),
                    nearest(wanted, names));
}

std::vector<Endpoint> parse_listen(const std::vector<std::string>& written, Driver driver) {
  std::vector<Endpoint> endpoints;
  for (const std::string& text : written) {
    const Endpoint endpoint = Endpoint::parse(text, default_port);
    if (std::ranges::find(endpoints, endpoint) != endpoints.end()) {
      throw ConfigError("{} is listed twice; remove one", endpoint.text());
    }
    if (driver == Driver::dpdk &&
        (endpoint.address.is_wildcard() || endpoint.address.is_loopback())) {
      throw ConfigError("with DPDK, {} cannot be served; set listen to the port's own address",
                        endpoint.address.text());
    }
    if (driver == Driver::xdp && endpoint.address.is_wildcard()) {
      throw ConfigError("with XDP, {} cannot be served; list the addresses that clients ask",
                        endpoint.address.text());
    }
    endpoints.push_back(endpoint);
  }
  if (endpoints.empty() || endpoints.size() > max_listen_addresses) {
    throw ConfigError("list 1 to {} addresses", max_listen_addresses);
  }
  return endpoints;
}

Path default_state_dir() {
  const char* state_home = secure_getenv("XDG_STATE_HOME");
  if (state_home != nullptr && *state_home == '/') return Path(state_home) / "snowgun";
  const char* home = secure_getenv("HOME");
  return home != nullptr && *home == '/' ? Path(home) / ".local/state/snowgun" : system_state_dir;
}

std::optional<Path> stated_state_dir(const ConfigSource& source) {
  if (source.state_dir) return *source.state_dir;
  return source.file ? Table::load(Path(*source.file)).path("state_dir") : std::nullopt;
}

Config load_config(const ConfigSource& source) {
  const Table root = Table::load(source.file ? std::optional<Path>(*source.file) : std::nullopt);
  root.allow({"name", "state_dir", "dataplane", "admin", "store", "clock", "alerts", "log",
              "clients", "streams"});

  Config config;
  config.is_demonstration = !source.file;
  config.state_dir = root.path("state_dir").value_or(default_state_dir());
  if (source.state_dir) config.state_dir = *source.state_dir;
  if (config.state_dir.empty()) throw ConfigError("--state-dir: the path is empty");
  config.dataplane = read_dataplane(root.table("dataplane"), source);
  config.name = printable(root.text("name").value_or(
      fmt::format("{}:{}", host_name(), config.dataplane.listen.front().port)));
  if (config.name.size() > max_host_name_bytes) {
    throw root.error("name",
                     fmt::format("it has {} bytes, and is stored with every renewal; keep it to {}",
                                 config.name.size(), max_host_name_bytes));
  }
  config.admin = read_admin(root.table("admin"), source);
  config.admin_allow = read_networks(root.table("admin"));
  config.advertised_admin = read_advertised_admin(root.table("admin"), config.admin);
  read_store(root.table("store"), config);
  read_clock(root.table("clock"), config);
  config.alerts = read_alerts(root.table("alerts"));
  config.log = read_log(root.table("log"));

  config.streams = read_streams(root.table("streams"),
                                {.cores = config.dataplane.core_count(),
                                 .uncoordinated = config.is_reachable() && !is_shared(config.store),
                                 .now = wall_now()});
  config.access = read_access(root, config);
  return config;
}

Config load_config_to_serve(const ConfigSource& source) {
  Config config = load_config(source);
  if (config.dataplane.driver == Driver::dpdk && !config.is_reachable())
    throw ConfigError("dataplane.listen: with DPDK, set listen to the port's own address");
  if (config.dataplane.driver == Driver::xdp && !config.is_reachable())
    throw ConfigError("dataplane.listen: with XDP, list an address that other hosts can reach");
  const AccessSettings& access = config.access;
  const bool needs_key = access.key_count() > 0 && !access.allow_unsigned;
  if (config.is_reachable() && access.allow.empty() && !needs_key) {
    throw ConfigError(
        "dataplane.listen is beyond loopback, where anyone could use up this host's ids. Under "
        "[dataplane], set key_files without allow_unsigned, or list the clients' networks: allow = "
        "[\"10.0.0.0/8\"]. To serve everyone, as 0.2.0 did, write allow = [\"0.0.0.0/0\", "
        "\"::/0\"]");
  }
  return config;
}

}  // namespace snowgun
