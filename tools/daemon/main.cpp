// snowgund: wires control and the dataplane together.
#include "control/config/memory_need.h"
#include "control/control_plane.h"
#include "control/os/log.h"
#include "core/base/text.h"
#include "core/store/stream_names.h"
#include "dataplane/dataplane.h"
#include "tools/common/command_line.h"
#include "tools/common/output.h"
#include "tools/common/signals.h"
#include "tools/daemon/stop_deadline.h"

namespace snowgun {
namespace {

struct DaemonOptions {
  ConfigSource source;
  bool check = false;
};

void print_ranges(const std::string& stream, const SnowflakeSpec& spec, std::size_t cores) {
  const Layout& layout = spec.layout;
  const double per_core = layout.ids_per_second(spec.workers_per_core);
  print("stream {}: {}; epoch {}\n", stream, layout.shape(), format_time(layout.epoch));
  print("  workers {}: {} ranges of {}, and this host takes {}\n", format_worker_pool(spec.pool),
        count_ranges(spec.pool, spec.workers_per_core), spec.workers_per_core, cores);
  print("  capacity {:.0f} ids/s a core, {:.0f} ids/s on this host\n", per_core,
        per_core * static_cast<double>(cores));
  print("  {} {}\n", layout.end() > wall_now() ? "ends" : "ended", format_time(layout.end()));
}

void print_counter(const std::string& stream, std::string_view what, const CounterSpec& counter) {
  print("stream {}: {} from {} by {}\n  capacity {} in all{}; ends at {}\n", stream, what,
        counter.start, counter.step, counter.positions(),
        counter.max_tenants > 0 ? fmt::format(", for each of {} tenants", counter.max_tenants) : "",
        counter.max);
}

void print_capacities(const Config& config) {
  for (const StreamSpec& stream : config.streams) {
    match(
        stream.kind,
        [&](const SnowflakeSpec& snowflake) {
          print_ranges(stream.name, snowflake, config.dataplane.core_count());
        },
        [&](const CounterSpec& counter) { print_counter(stream.name, "a counter", counter); },
        [&](const CodeSpec& code) {
          const CodeShape& shape = code.shape;
          print_counter(stream.name,
                        fmt::format("codes of {} base{} characters,", shape.length, shape.radix),
                        code.counter);
        });
  }
  const auto [at_start, at_most] = memory_need_of(config);
  print("memory for the streams: {}{}\n", describe_bytes(at_start),
        at_most > at_start ? fmt::format(" at start, and up to {} with every tenant in use",
                                         describe_bytes(at_most))
                           : "");
}

// Only the store can say whether such a stream is in use already.
void warn_of_doubts(const Config& config) {
  for (const StreamSpec& stream : config.streams) {
    if (const std::string doubt = doubt_about(stream); !doubt.empty())
      log(LogLevel::warning, "stream {} is refused unless the store has it: {}", stream.name,
          doubt);
  }
}

void log_start(const Snapshot& snapshot) {
  const Config& config = *snapshot.config;
  std::vector<std::string> addresses;
  for (const Endpoint& endpoint : config.dataplane.listen) addresses.push_back(endpoint.text());
  log(LogLevel::info,
      "serving on {} with {}; cores: {}; first stream: {}; admin: http://{}; state: {}",
      join(addresses), name_of(snapshot.driver), snapshot.cores.size(), config.streams.front().name,
      config.admin.text(), config.state_dir.string());
  if (!is_shared(config.store)) {
    log(LogLevel::info,
        "the store is a file, so a second daemon could give out the same ids; give each its "
        "own workers and counter starts, or use etcd or ZooKeeper");
  }
  if (snapshot.xdp) {
    for (const XdpReport::Nic& nic : snapshot.xdp->nics) {
      log(LogLevel::info,
          "XDP takes requests on {}, ahead of the host's firewall; mode: {}; queues: {}", nic.name,
          name_of(nic.mode), nic.queues);
    }
  }
  if (const std::string why = obstacle(snapshot); !why.empty())
    log(LogLevel::info, "not ready yet: {}", why);
}

// Stops what reads the dataplane before the dataplane goes, however serve() ends.
class Watching {
 public:
  Watching(ControlPlane& control, Dataplane& dataplane) : control_(control) {
    control.start_watching({dataplane.driver(), [&dataplane] { return dataplane.watch_port(); },
                            [&dataplane] { return dataplane.xdp_report(); }});
  }
  Watching(const Watching&) = delete;
  Watching& operator=(const Watching&) = delete;
  ~Watching() { control_.stop_watching(); }

 private:
  ControlPlane& control_;
};

// Meanwhile it tends the port, and throws once that is lost.
int next_signal(const Signals& signals, const Dataplane& dataplane) {
  if (dataplane.driver() != Driver::dpdk) return signals.wait();
  for (;; dataplane.tend_port()) {
    if (const auto number = signals.wait_for(Observer::interval)) return *number;
  }
}

void serve(const ConfigSource& source, const Config& config) {
  const Signals signals;
  std::jthread stop_deadline;
  // In this order, so that the cores have halted before control releases their ranges.
  const CoreLinks links = make_core_links(config.dataplane.core_count(), config.dataplane.vectors);
  ControlPlane control(source, config, links);
  Dataplane dataplane(config.dataplane);
  if (!dataplane.fallback_reason().empty()) {
    log(LogLevel::warning, "io_uring cannot be used ({}), so plain sockets are",
        dataplane.fallback_reason());
  }
  control.start_issuing();
  dataplane.start(links, control.read_tsc(), control.keeper_event());
  if (dataplane.shares_cpus()) {
    log(LogLevel::warning,
        "every CPU that this process may use is in dataplane.cores, so renewals and scrapes will "
        "delay requests; leave one out");
  }
  const Watching watching(control, dataplane);
  log_start(control.snapshot());

  while (next_signal(signals, dataplane) == SIGHUP) control.request_reload();
  log(LogLevel::info, "stopping");
  stop_deadline = start_stop_deadline(control.snapshot().stalls);
}

int run_daemon(const DaemonOptions& options) {
  const Config config = load_config_to_serve(options.source);
  configure_log(config.log);
  if (options.check) {
    warn_of_doubts(config);
    print_capacities(config);
    return 0;
  }
  capture_standard_error();
  try {
    serve(options.source, config);
  } catch (const std::exception& error) {
    if (config.log.format == LogFormat::text) throw;
    log_line(LogLevel::error, error.what());
    return exit_status_for(error);
  }
  return 0;
}

}  // namespace
}  // namespace snowgun

int main(int argc, char** argv) {
  using namespace snowgun;
  const Program program{
      "snowgund",
      "Serves unique ids over UDP. With no file it is a demonstration: the stream \"default\" on "
      "127.0.0.1:7460. With a file, it needs the store that `snowgun store init` makes.",
      {"snowgund", "snowgund --state-dir ./state",
       "snowgund --config /etc/snowgun/snowgun.toml --check"}};
  return run_program(program, argc, argv, [](Command& command) {
    DaemonOptions& options = command.keep(run_daemon);
    command.option("--config FILE", options.source.file, "The configuration, in TOML")
        .option("--listen ADDR:PORT", options.source.listen, "Where to serve ids; may be repeated")
        .option("--admin ADDR:PORT", options.source.admin, "Where to serve /status and /metrics")
        .option("--state-dir DIR", options.source.state_dir,
                "Where to keep state (~/.local/state/snowgun)")
        .flag(
            "--check", options.check,
            "Validate, print each stream's capacity and end date and the memory needed, and exit");
  });
}
