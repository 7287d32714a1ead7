// snowgun-echo: the yardstick. It runs the daemon's own drivers and poll loop, and returns each
// datagram as it came. Over DPDK it only swaps the addresses, and checks and computes nothing.
#include "bench/load/request_headers.h"
#include "control/config/config.h"
#include "dataplane/serve_queue.h"
#include "tools/common/command_line.h"
#include "tools/common/output.h"
#include "tools/common/signals.h"

namespace snowgun {
namespace {

struct BareEcho {
  static TscTicks begin_burst(ReadTsc read_tsc) noexcept { return read_tsc(); }
  static void serve(Burst& /*burst*/) noexcept {}
  [[nodiscard]] CoreStats& stats() const noexcept { return link.stats; }

  CoreLink& link;
};

#if SNOWGUN_HAS_DPDK
// Swapping addresses leaves both checksums right. A burst with any other frame goes the long way.
class EchoQueue : public DpdkQueue {
 public:
  using DpdkQueue::DpdkQueue;

  void answer(BareEcho& echo) noexcept {
    if (!std::ranges::all_of(received(), is_plain_udp)) [[unlikely]]
      return DpdkQueue::answer(echo);
    for (const rte_mbuf* buffer : received()) {
      auto* frame = rte_pktmbuf_mtod(buffer, std::uint8_t*);
      std::uint8_t* both_addresses = frame + ethernet_size + offsetof(Ipv4Header, source);
      std::uint8_t* ports = frame + ethernet_size + ipv4_size;
      addresses().turn_around(frame);
      store(both_addresses, std::rotl(load<std::uint64_t>(both_addresses), 32));
      store(ports, std::rotl(load<std::uint32_t>(ports), 16));
    }
    echo.stats().datagrams.add(received().size());
    send(received());
  }

 private:
  static bool is_plain_udp(const rte_mbuf* buffer) noexcept {
    return is_untagged_ipv4_udp(rte_pktmbuf_mtod(buffer, std::uint8_t*));
  }
};
#else
using EchoQueue = DpdkQueue;
#endif

// On SIGHUP it prints its totals, as /status would give them.
int run_echo(const ConfigSource& source) {
  const Signals signals;
  const DataplaneSettings settings = load_config(source).dataplane;
  const CoreLinks links = make_core_links(settings.core_count());
  const ReadTsc read_tsc = choose_tsc_source(TscChoice::automatic).read;
  Dataplane dataplane(settings);
  dataplane.start([&](const Dataplane::QueueContext& context) {
    BareEcho echo{*links[context.index]};
    serve_queue<EchoQueue>(context, echo, read_tsc);
  });
  const ClockSample first = sample_clocks(read_tsc);
  do {
    const CoreStats& stats = links.front()->stats;
    const double tsc_hz = ClockDiscipline({}, first, sample_clocks(read_tsc)).report().tsc_hz;
    print("{{\"datagrams\":{},\"busy_s\":{}}}\n",
          stats.datagrams.get() + stats.fallback_datagrams.get(),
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
