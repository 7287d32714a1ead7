#include "bench/load/rig.h"

#include <unistd.h>

#include <future>
#include <list>
#include <utility>

#include "bench/load/server_check.h"
#include "bench/load/socket_channel.h"
#include "control/os/entropy.h"
#include "core/base/errors.h"
#include "dataplane/poll_thread.h"
#if SNOWGUN_HAS_DPDK
#include "bench/load/dpdk_channel.h"
#endif

namespace snowgun {
namespace {

struct alignas(cache_line) Progress {
  Tally requests;
};

template <class Channel>
Totals generate(Channel& channel, const Load& load, Audit& audit, Tally& progress) {
  const std::uint64_t first_tag = random_seed();
  return std::make_unique<Generator<Channel>>(channel, load, audit, first_tag, progress)->run();
}

void show_progress(std::future<Totals>& thread, const std::vector<Progress>& progress) {
  if (isatty(STDERR_FILENO) == 0) return;
  std::uint64_t before = 0;
  for (int second = 1; thread.wait_for(1s) != std::future_status::ready; ++second) {
    std::uint64_t total = 0;
    for (const Progress& each : progress) total += each.requests.get();
    fmt::print(stderr, "\r\x1b[K{} s: {} requests/s", second, total - std::exchange(before, total));
  }
  fmt::print(stderr, "\r\x1b[K");
}

#if SNOWGUN_HAS_DPDK
// A channel for one thread that has the port to itself. A reply may come to any queue.
struct WholePort {
  template <class Fill>
  void send(std::size_t count, std::size_t size, Fill&& fill) {
    queues.front().send(count, size, fill);
  }
  template <class OnBurst>
  bool receive(OnBurst&& on_burst) {
    return std::ranges::count_if(queues, [&](auto& each) { return each.receive(on_burst); }) > 0;
  }

  std::list<DpdkChannel> queues;
};
#endif

}  // namespace

Rig::Rig(RigSettings settings) : settings_(std::move(settings)) {
  if (settings_.eal.empty()) return;
#if SNOWGUN_HAS_DPDK
  if (settings_.servers.size() != 1 || !settings_.servers[0].address.is_v4() ||
      !settings_.source.is_v4()) {
    throw ConfigError(
        "over DPDK, name one IPv4 server, and this port's own IPv4 address with --source");
  }
  if (settings_.threads * settings_.flows > ReplyRouter::most_ports) {
    throw ConfigError("over DPDK, --threads times --flows may be at most {}",
                      ReplyRouter::most_ports);
  }
  port_ = std::make_shared<DpdkPort>(
      DataplaneSettings{.listen = {{settings_.source, default_port}},
                        .cores = std::vector<unsigned>(settings_.threads),
                        .eal = settings_.eal});
  server_mac_ = find_neighbour(*port_, static_cast<std::uint16_t>(settings_.threads),
                               settings_.servers[0].address);
#else
  throw ConfigError("this build has no DPDK; install libdpdk-dev and build again");
#endif
}

void Rig::check_servers(const std::vector<std::string>& streams, const Load& load,
                        bool use_up) const {
  const auto check = [&](auto& channel) {
    for (const std::string& name : streams) {
      refuse_unidentified_server(channel, load, name);
      if (!use_up) refuse_finite_stream(channel, load, name);
    }
  };
#if SNOWGUN_HAS_DPDK
  if (port_) {
    // A channel registers its thread with DPDK, and unregisters it, so it needs one of its own.
    return std::async(std::launch::async,
                      [&] {
                        ReplyRouter router(settings_.threads, settings_.flows);
                        WholePort whole;
                        for (std::size_t queue = 0; queue < settings_.threads; ++queue)
                          whole.queues.emplace_back(*port_, queue, settings_.servers[0],
                                                    server_mac_, router);
                        check(whole);
                      })
        .get();
  }
#endif
  for (const Endpoint& server : settings_.servers) {
    SocketChannel channel({server}, 1, false);
    check(channel);
  }
}

Outcome Rig::run(const Load& load, Audit& audit) const {
  std::vector<Progress> progress(settings_.threads);
  std::shared_ptr<ReplyRouter> router;
#if SNOWGUN_HAS_DPDK
  if (port_) router = std::make_shared<ReplyRouter>(settings_.threads, settings_.flows);
#endif
  std::vector<std::future<Totals>> threads;
  for (std::size_t index = 0; index < settings_.threads; ++index) {
    threads.push_back(std::async(std::launch::async, [&, index] {
      return run_thread(index, load, audit, progress[index].requests, router.get());
    }));
  }
  show_progress(threads.front(), progress);
  Outcome outcome{.load = load, .threads = settings_.threads, .gso = settings_.gso};
  for (auto& thread : threads) outcome.add(thread.get());
  audit.flush();
  outcome.duplicates = audit.duplicates();
  outcome.unchecked = audit.unchecked();
  return outcome;
}

void Rig::pin(std::size_t index) const {
  if (!settings_.cpus.empty()) pin_thread({settings_.cpus[index % settings_.cpus.size()]}, "--cpu");
}

Totals Rig::run_thread(std::size_t index, const Load& load, Audit& audit, Tally& progress,
                       [[maybe_unused]] ReplyRouter* router) const {
#if SNOWGUN_HAS_DPDK
  if (router != nullptr) {
    // However this thread ends, the others must not wait for it.
    std::unique_ptr<ReplyRouter, void (*)(ReplyRouter*)> running(
        router, [](ReplyRouter* each) { each->finish(); });
    pin(index);
    DpdkChannel channel(*port_, index, settings_.servers[0], server_mac_, *router);
    const Totals totals = generate(channel, load, audit, progress);
    running.reset();
    channel.help_others();
    return totals;
  }
#endif
  pin(index);
  if (settings_.peer != Peer::none) {
    TextChannel channel(settings_.servers[index % settings_.servers.size()], settings_.peer);
    return generate(channel, load, audit, progress);
  }
  SocketChannel channel(settings_.servers, settings_.flows, settings_.gso);
  return generate(channel, load, audit, progress);
}

}  // namespace snowgun
