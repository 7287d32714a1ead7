// The body of a poll thread: joins the chosen driver's queue to a service. A template, so that the
// service is inlined in each driver's loop.
#pragma once

#include <memory>

#include "dataplane/dataplane.h"
#include "dataplane/kernel/socket_queue.h"
#include "dataplane/poll_loop.h"
#if SNOWGUN_HAS_DPDK
#include "dataplane/dpdk/queue.h"
#endif
#if SNOWGUN_HAS_URING
#include "dataplane/kernel/uring_queue.h"
#endif

namespace snowgun {

class DpdkQueue;

template <class PortQueue = DpdkQueue, class Service>
void serve_queue(const Dataplane::QueueContext& context, Service& service, ReadTsc read_tsc) {
  const auto run = [&](auto queue) {
    context.ready();
    run_poll_loop(*queue, service, context.idle, read_tsc, context.stop);
  };
#if SNOWGUN_HAS_DPDK
  if (context.driver == Driver::dpdk) {
    return run(std::make_unique<PortQueue>(*context.port, context.index, context.stop_event,
                                           service.stats(), context.vectors));
  }
#endif
#if SNOWGUN_HAS_URING
  if (context.driver == Driver::io_uring) {
    return run(std::make_unique<UringQueue>(*context.sockets, context.stop_event, service.stats()));
  }
#endif
  run(std::make_unique<SocketQueue>(*context.sockets, context.stop_event, service.stats()));
}

}  // namespace snowgun
