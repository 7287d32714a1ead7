// snowgun-bench: puts load on servers, and checks every id that comes back.
#include <sched.h>

#include <thread>

#include "bench/load/rig.h"
#include "bench/load/server_check.h"
#include "control/os/key_file.h"
#include "control/os/system_clock.h"
#include "core/base/errors.h"
#include "core/ids/stream.h"
#include "tools/client/cpp/net/resolve.h"
#include "tools/common/command_line.h"
#include "tools/common/output.h"
#include "tools/common/server_list.h"

namespace snowgun {
namespace {

constexpr Nanos longest_run = 24h;

struct BenchOptions {
  std::vector<std::string> servers;
  std::string streams = "default";
  std::string batches = "1";
  std::string messages = "1";
  std::string rates = "0";
  std::uint64_t tenants = 0;
  std::uint64_t requests = 0;
  std::optional<std::string> key_file;
  std::uint64_t window = 32;
  std::uint64_t threads = 1;
  std::uint64_t flows = 1;
  std::string cpus;
  Nanos duration = 3s;
  Nanos warm_up = 200ms;
  bool use_up = false;
  bool gso = false;
  bool echo = false;
  std::string peer;
  std::string eal;
  std::string source = "198.18.0.2";
  std::optional<std::string> dump;
  bool json = false;
};

std::vector<std::uint64_t> parse_counts(std::string_view flag, std::string_view text,
                                        std::uint64_t least, std::uint64_t most) {
  std::vector<std::uint64_t> counts;
  try {
    for (const auto piece : split(text, ",")) counts.push_back(parse_count(piece, least, most));
    if (counts.empty()) throw ConfigError("give at least one number");
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}", flag, error.what());
  }
  return counts;
}

RigSettings rig_settings(const BenchOptions& options) {
  RigSettings settings{.threads = options.threads, .flows = options.flows, .gso = options.gso};
  for (const std::string& server : server_list(options.servers)) {
    const auto endpoints = resolve(server);
    const auto v4 =
        std::ranges::find_if(endpoints, [](auto& each) { return each.address.is_v4(); });
    settings.servers.push_back(v4 == endpoints.end() ? endpoints.front() : *v4);
  }
  if (settings.servers.empty()) throw ConfigError("--server: name at least one");
  settings.peer = options.peer == "redis"       ? Peer::redis
                  : options.peer == "memcached" ? Peer::memcached
                                                : Peer::none;
  if (!options.peer.empty() &&
      (settings.peer == Peer::none || options.key_file || !options.eal.empty())) {
    throw ConfigError("--peer: use redis or memcached, without --key-file or --eal");
  }
  if (!options.cpus.empty()) {
    for (const auto cpu : parse_counts("--cpu", options.cpus, 0, CPU_SETSIZE - 1)) {
      settings.cpus.push_back(static_cast<unsigned>(cpu));
    }
  }
  for (const auto word : split(options.eal, " ")) settings.eal.emplace_back(word);
  settings.source = Endpoint::parse(options.source, default_port).address;
  return settings;
}

// One for each combination of the swept flags.
std::vector<Load> loads(const BenchOptions& options) {
  if (options.duration < 1ms || options.duration + options.warm_up > longest_run) {
    throw ConfigError("--duration: use 1ms to {}", format_duration(longest_run));
  }
  Load load{.window = options.window,
            .echo = options.echo,
            .warm_up = options.warm_up,
            .duration = options.duration};
  for (const auto name : split(options.streams, ",")) load.streams.push_back(crc32c(name));
  if (load.streams.empty() || load.streams.size() > max_streams ||
      (options.dump && load.streams.size() > 1)) {
    throw ConfigError("--stream: name 1 to {} streams, and only one with --dump", max_streams);
  }
  if (options.tenants > 0 && (load.streams.size() > 1 || options.dump))
    throw ConfigError("--tenants takes one stream, and no --dump");
  load.tenants = options.tenants;
  if (options.key_file) load.key = read_key_file(*options.key_file);
  load.read_tsc = choose_tsc_source(TscChoice::automatic).read;
  const ClockSample first = sample_clocks(load.read_tsc);
  std::this_thread::sleep_for(50ms);
  load.tsc_hz = ClockDiscipline({}, first, sample_clocks(load.read_tsc)).report().tsc_hz;

  std::vector<Load> all;
  for (const auto messages : parse_counts("--messages", options.messages, 1, max_messages)) {
    for (const auto batch : parse_counts("--batch", options.batches, 1, UINT32_MAX)) {
      for (const auto rate : parse_counts("--rate", options.rates, 0, 10'000'000'000)) {
        load.messages = messages;
        load.batch = static_cast<std::uint32_t>(batch);
        load.rate = static_cast<double>(rate) / static_cast<double>(messages * options.threads);
        load.least_sent =
            (options.requests + messages * options.threads - 1) / (messages * options.threads);
        all.push_back(load);
      }
    }
  }
  return all;
}

int run_bench(const BenchOptions& options) {
  const std::vector<Load> all = loads(options);
  RigSettings settings = rig_settings(options);
  const auto names = split(options.streams, ",");
  const std::vector<std::string> streams(names.begin(), names.end());
  // Over DPDK there is only one server, and a kernel socket might not reach it.
  if (settings.servers.size() > 1 && !options.echo && settings.peer == Peer::none &&
      settings.eal.empty()) {
    settings.servers = servers_that_belong(settings.servers, streams, all.front().key);
  }
  const Rig rig(std::move(settings));
  if (options.peer.empty()) rig.check_servers(streams, all.front(), options.use_up);
  Audit audit(std::max(all.front().streams.size(), options.tenants), options.dump);
  for (const Load& load : all) {
    const Outcome outcome = rig.run(load, audit);
    write_output(options.json ? outcome.json() : outcome.text());
    flush_output();
    if (const std::string failure = outcome.failure(); !failure.empty()) throw Error("{}", failure);
  }
  return 0;
}

void define_bench(Command& command) {
  BenchOptions& options = command.keep(run_bench);
  command.option("--server ADDR:PORT", options.servers, server_help)
      .option("--stream NAME,...", options.streams, "The streams, asked in turn")
      .option("--batch N,...", options.batches, "Ids a request; a list is a sweep")
      .option("--messages N,...", options.messages,
              "Requests a datagram, up to 32; a list is a sweep")
      .option("--rate N,...", options.rates,
              "Requests a second, open loop; 0 is closed loop; a list is a sweep")
      .number("--window N", options.window, "Closed loop: datagrams in flight on each thread", 1,
              max_in_flight)
      .option("--duration TIME", options.duration, "How long to measure each run")
      .number("--requests N", options.requests,
              "Go on past the duration until this many have been sent")
      .number("--tenants N", options.tenants, "Ask a counter for tenants 1 to N, at random")
      .flag("--use-up", options.use_up,
            "Load counters and codes too, and use up their values and tenants for good")
      .option("--key-file FILE", options.key_file, key_file_help)
      .option("--warm-up TIME", options.warm_up, "How long to run before measuring")
      .number("--threads N", options.threads, "Generator threads; over DPDK, a queue each", 1, 64)
      .number("--flows N", options.flows, "Source ports for each thread and server", 1, 60'000)
      .option("--cpu N,...", options.cpus, "Pin the threads to these CPUs")
      .flag("--gso", options.gso, "Send and receive each burst in one trip through the kernel")
      .option("--eal ARGUMENTS", options.eal, "Send over DPDK, started with these arguments")
      .option("--source ADDR", options.source, "Over DPDK, this port's own address")
      .flag("--echo", options.echo,
            "The server is snowgun-echo, which returns requests as they are")
      .option("--peer NAME", options.peer,
              "The server is redis or memcached: increment its key \"snowgun-bench\" over TCP")
      .option("--dump FILE", options.dump, "Write every run of ids, for `snowgun verify`")
      .flag("--json", options.json, "Print an object for each run");
}

}  // namespace
}  // namespace snowgun

int main(int argc, char** argv) {
  const snowgun::Program program{
      "snowgun-bench",
      "Puts load on Snowgun servers, and checks that no id comes back twice.",
      {"snowgun-bench --server 127.0.0.1:7460 --duration 3s",
       "snowgun-bench --rate 50k,100k,200k --batch 100 --json",
       "snowgun-bench --server 198.18.0.1:7460 --window 256 "
       "--eal='--no-pci --no-huge -m 256 --no-shconf "
       "--vdev=net_memif0,role=client,socket=/tmp/m.sock,socket-abstract=no'"}};
  return snowgun::run_program(program, argc, argv, snowgun::define_bench);
}
