// snowgun-echo: the yardstick. It runs the daemon's own drivers and poll loop, and returns each
// datagram as it came. Over DPDK it only swaps the addresses, and checks and computes nothing.
#include "control/config/config.h"
#include "dataplane/frames/answer_frame.h"
#include "dataplane/serve_queue.h"
#include "tools/common/command_line.h"
#include "tools/common/output.h"
#include "tools/common/signals.h"

namespace snowgun {
namespace {

struct BareEcho {
  static TscTicks begin_burst(ReadTsc read_tsc) noexcept { return read_tsc(); }
  static bool filters_sources() noexcept { return false; }
  static bool admits(const IpAddress& /*source*/) noexcept { return true; }
  static DropReason serve(Bytes /*datagram*/) noexcept { return DropReason::none; }
  [[nodiscard]] CoreStats& stats() const noexcept { return link.stats; }

  CoreLink& link;
};

// Chosen over the template. Swapping leaves both checksums right.
inline DropReason answer_frame(Frame& frame, const PortAddresses& port, BareEcho& echo) noexcept {
  std::uint8_t* ip = frame.data + ethernet_size;
  if (load_be16(frame.data + 12) != ether_type_ipv4 || ip[9] != IPPROTO_UDP) [[unlikely]] {
    return answer_any_frame(frame, port, echo);
  }
  port.turn_around(frame.data);
  store(ip + 12, std::rotl(load<std::uint64_t>(ip + 12), 32));
  store(ip + ipv4_size, std::rotl(load<std::uint32_t>(ip + ipv4_size), 16));
  return DropReason::none;
}

// On SIGHUP it prints its totals, as /status would give them.
int run_echo(const ConfigSource& source) {
  const Signals signals;
  const DataplaneSettings settings = load_config(source).dataplane;
  const CoreLinks links = make_core_links(settings.core_count());
  const ReadTsc read_tsc = choose_tsc_source(TscChoice::automatic).read;
  Dataplane dataplane(settings);
  dataplane.start([&](const Dataplane::QueueContext& context) {
    BareEcho echo{*links[context.index]};
    serve_queue(context, echo, read_tsc);
  });
  const ClockSample first = sample_clocks(read_tsc);
  do {
    const CoreStats& stats = links.front()->stats;
    const double tsc_hz = ClockDiscipline({}, first, sample_clocks(read_tsc)).report().tsc_hz;
    print("{{\"datagrams\":{},\"busy_s\":{}}}\n", stats.datagrams.get(),
          static_cast<double>(stats.busy_ticks.get()) / tsc_hz);
    flush_output();
  } while (signals.wait() == SIGHUP);
  return 0;
}

}  // namespace
}  // namespace snowgun

int main(int argc, char** argv) {
  using namespace snowgun;
  const Program program{
      "snowgun-echo",
      "A bare UDP echo on snowgund's drivers, to measure it against.",
      {"snowgun-echo --listen 127.0.0.1:7470", "snowgun-echo --config memif.toml"}};
  return run_program(program, argc, argv, [](Command& command) {
    ConfigSource& source = command.keep(run_echo);
    command
        .option("--config FILE", source.file, "A daemon's configuration, whose [dataplane] is used")
        .option("--listen ADDR:PORT", source.listen, "Where to listen");
  });
}
