#include "dataplane/dataplane.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <future>
#include <iterator>

#include "core/base/errors.h"
#include "core/serve/responder.h"
#include "dataplane/poll_thread.h"
#include "dataplane/serve_queue.h"

namespace snowgun {
namespace {

std::string uring_obstacle() {
#if SNOWGUN_HAS_URING
  return UringQueue::obstacle();
#else
  return "this build has no liburing";
#endif
}

}  // namespace

Dataplane::Dataplane(DataplaneSettings settings)
    : settings_(std::move(settings)), stop_event_(eventfd(0, EFD_CLOEXEC)) {
  if (!stop_event_) throw Error("cannot make an event descriptor: {}", error_text());
  if (settings_.driver == Driver::dpdk) {
#if SNOWGUN_HAS_DPDK
    port_ = std::make_shared<DpdkPort>(settings_);
    return;
#else
    throw ConfigError("this build has no DPDK; install libdpdk-dev and build again");
#endif
  }
  if (settings_.driver == Driver::automatic || settings_.driver == Driver::io_uring) {
    fallback_reason_ = uring_obstacle();
    if (!fallback_reason_.empty() && settings_.driver == Driver::io_uring) {
      throw Error(
          "io_uring cannot be used: {}; set dataplane.driver to \"socket\", or leave it out",
          fallback_reason_);
    }
    settings_.driver = fallback_reason_.empty() ? Driver::io_uring : Driver::socket;
  }
  sockets_ = bind_udp_sockets(settings_.listen, settings_.core_count());
  if (settings_.driver == Driver::xdp) {
#if SNOWGUN_HAS_XDP
    xdp_ = std::make_shared<XdpPort>(settings_, stop_event_.get());
#else
    throw ConfigError("this build has no XDP; install libxdp-dev and clang, and build again");
#endif
  } else {
    accept_merged_datagrams(sockets_);
  }
}

Dataplane::~Dataplane() { stop(); }

void Dataplane::start(const CoreLinks& links, ReadTsc read_tsc, int keeper_event) {
  start([&links, read_tsc, keeper_event](const QueueContext& context) {
    CoreLink& link = *links[context.index];
    const auto responder = std::make_unique<Responder>(link);
    serve_queue(context, *responder, read_tsc, {link, keeper_event});
  });
}

void Dataplane::start(const std::function<void(const QueueContext&)>& body) {
  std::vector<unsigned> polling_cpus;
  for (std::size_t index = 0; index < settings_.core_count(); ++index)
    std::ranges::copy(cpus_of(index), std::back_inserter(polling_cpus));
  shares_cpus_ = !polling_cpus.empty() && !vacate_cpus(polling_cpus);
  touch_code();

  for (std::size_t index = 0; index < settings_.core_count(); ++index) {
    std::promise<void> polling;
    std::future<void> outcome = polling.get_future();
    threads_.emplace_back([this, body, index, polling = std::move(polling)]() mutable {
      try {
        pthread_setname_np(pthread_self(), fmt::format("poll-{}", index).c_str());
        // Before the queue is made, so that its memory comes from this core's NUMA node.
        pin_thread(cpus_of(index), "dataplane.cores");
        touch_stack();
        body({index, settings_, port_ ? nullptr : &sockets_[index], port_.get(), xdp_.get(), stop_,
              stop_event_.get(), [&] { polling.set_value(); }});
      } catch (...) {
        polling.set_exception(std::current_exception());
      }
    });
    outcome.get();
  }
}

void Dataplane::stop() {
  stop_ = true;
  eventfd_write(stop_event_.get(), 1);
  threads_.clear();
}

std::vector<unsigned> Dataplane::cpus_of(std::size_t index) const {
  if (settings_.cores.empty()) return {};
#if SNOWGUN_HAS_DPDK
  if (port_) return port_->cpus_of(settings_.cores[index]);
#endif
  return {settings_.cores[index]};
}

std::optional<PortReport> Dataplane::watch_port() {
#if SNOWGUN_HAS_DPDK
  if (port_) return port_->watch();
#endif
  return std::nullopt;
}

std::optional<XdpReport> Dataplane::xdp_report() const {
#if SNOWGUN_HAS_XDP
  if (xdp_) return xdp_->report();
#endif
  return std::nullopt;
}

void Dataplane::tend_port() const {
#if SNOWGUN_HAS_DPDK
  if (port_) port_->tend();
#endif
}

}  // namespace snowgun
