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
#if SNOWGUN_HAS_XDP
#include "dataplane/xdp/port.h"
#include "dataplane/xdp/queue.h"
#endif
#if SNOWGUN_HAS_URING
#include "dataplane/kernel/uring_queue.h"
#endif

namespace snowgun {

class DpdkQueue;

// Makes the chosen driver's queue, and calls `use` with it.
template <class PortQueue = DpdkQueue, class Use>
void with_queue(const Dataplane::QueueContext& context, CoreStats& stats, Use use) {
  [[maybe_unused]] const DataplaneSettings& settings = context.settings;
#if SNOWGUN_HAS_DPDK
  if (settings.driver == Driver::dpdk) {
    return use(*std::make_unique<PortQueue>(*context.port, context.index, context.stop_event, stats,
                                            settings.vectors));
  }
#endif
#if SNOWGUN_HAS_XDP
  if (settings.driver == Driver::xdp) {
    return use(*std::make_unique<XdpQueue>(context.xdp->sockets_of(context.index), *context.sockets,
                                           settings.listen, context.stop_event, stats,
                                           settings.vectors));
  }
#endif
#if SNOWGUN_HAS_URING
  if (settings.driver == Driver::io_uring)
    return use(*std::make_unique<UringQueue>(*context.sockets, context.stop_event, stats));
#endif
  use(*std::make_unique<SocketQueue>(*context.sockets, context.stop_event, stats, stats.datagrams));
}

template <class PortQueue = DpdkQueue, class Service>
void serve_queue(const Dataplane::QueueContext& context, Service& service, ReadTsc read_tsc,
                 KeeperBell bell = {}) {
  with_queue<PortQueue>(context, service.stats(), [&](auto& queue) {
    context.ready();
    run_poll_loop(queue, service, context.settings.idle, read_tsc, bell, context.stop);
  });
}

}  // namespace snowgun
