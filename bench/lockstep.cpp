// snowgun-lockstep: the CPU time of a lone request, at both ends together. A virtual link does the
// receiver's work on the sender's CPU, so one thread plays both: it sends a request from a socket,
// has the driver and the real responder answer it, and reads the reply. Nothing ever waits.
#include <fcntl.h>
#include <sched.h>

#include "control/config/config.h"
#include "core/serve/responder.h"
#include "dataplane/serve_queue.h"
#include "tools/common/command_line.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

struct LockstepOptions {
  ConfigSource source;
  std::string client_namespace;
  std::uint64_t requests = 100'000;
};

Socket connect_from(const std::string& network_namespace, const Endpoint& server) {
  Socket client;
  std::jthread([&] {
    const Descriptor<::close> there(open(network_namespace.c_str(), O_RDONLY | O_CLOEXEC));
    const SocketAddress address = server.socket_address();
    if (setns(there.get(), CLONE_NEWNET) != 0) return;
    client = Socket(socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (connect(client.get(), &address.any, address.size()) != 0) client = {};
  }).join();
  if (!client) throw Error("cannot reach {} from {}", server.text(), network_namespace);
  return client;
}

// The nanoseconds that each took; or nothing, if one was not granted.
template <class Queue>
std::optional<double> take_turns(Queue& queue, Responder& responder, ReadTsc read_tsc,
                                 const Socket& client, std::uint64_t requests) {
  constexpr int most_polls = 1'000'000;
  std::array<std::uint8_t, message_size> request{};
  std::array<std::uint8_t, message_size> reply{};
  write_request(request.data(), {.stream = crc32c("default")});
  const auto began = std::chrono::steady_clock::now();
  for (std::uint64_t done = 0; done < requests; ++done) {
    send(client.get(), request.data(), request.size(), 0);
    for (int polls = 0; !queue.receive(); ++polls) {
      if (polls == most_polls) return std::nullopt;
    }
    responder.begin_burst(read_tsc);
    queue.answer(responder);
    for (int polls = 0; recv(client.get(), reply.data(), reply.size(), MSG_DONTWAIT) < 0; ++polls) {
      if (polls == most_polls) return std::nullopt;
    }
    const auto answer = read_reply(reply.data());
    if (!answer || answer->grant.count != 1) return std::nullopt;
  }
  return to_seconds(std::chrono::steady_clock::now() - began) * 1e9 / static_cast<double>(requests);
}

int run_lockstep(const LockstepOptions& options) {
  const DataplaneSettings settings = load_config(options.source).dataplane;
  const ReadTsc read_tsc = choose_tsc_source(TscChoice::automatic).read;
  const CoreLinks links = make_core_links(1);
  CoreLink& link = *links.front();
  link.publish(link.add_lane({.name = "default"}, 2s, 1),
               {.status = Status::ok, .range = {0, 1024}, .ceiling = end_of_time});
  link.clock.write({.base_tsc = read_tsc(),
                    .life_ticks = UINT64_MAX / 4,
                    .base = wall_now(),
                    .slope = std::uint64_t{1} << 31});
  const auto responder = std::make_unique<Responder>(link);
  Dataplane dataplane(settings);
  const Socket client = connect_from(options.client_namespace, settings.listen.front());
  std::optional<double> each;
  dataplane.start([&](const Dataplane::QueueContext& context) {
    with_queue(context, link.stats, [&](auto& queue) {
      if (take_turns(queue, *responder, read_tsc, client, options.requests / 10 + 1))  // warms up
        each = take_turns(queue, *responder, read_tsc, client, options.requests);
    });
    context.ready();
  });
  if (!each) throw Error("a request was not granted");
  print("{{\"ns\":{},\"fallback_datagrams\":{}}}\n", *each, link.stats.fallback_datagrams.get());
  return 0;
}

}  // namespace
}  // namespace snowgun

int main(int argc, char** argv) {
  using namespace snowgun;
  const Program program{"snowgun-lockstep",
                        "Times a kernel driver and its client together, on one thread.",
                        {"snowgun-lockstep --config xdp.toml --client /run/netns/client"}};
  return run_program(program, argc, argv, [](Command& command) {
    LockstepOptions& options = command.keep(run_lockstep);
    command.option("--config FILE", options.source.file, "A daemon's configuration, with one core")
        .option("--client FILE", options.client_namespace, "The client's network namespace")
        .number("--requests N", options.requests, "How many to time", 1, 100'000'000);
  });
}
