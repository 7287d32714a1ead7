#include "dataplane/dpdk/queue.h"

#include <rte_errno.h>
#include <rte_lcore.h>

#include <thread>

#include "core/base/errors.h"

namespace snowgun {
namespace {

constexpr int send_attempts = 16;

// Virtual devices have no interrupt to wait for, so an idle core naps, a little longer each time.
constexpr Nanos shortest_pause = 10us;
constexpr Nanos longest_pause = 4ms;

}  // namespace

DpdkQueue::DpdkQueue(const DpdkPort& port, std::size_t queue, CoreStats& stats)
    : port_(port),
      addresses_(port.addresses()),
      stats_(stats),
      queue_(static_cast<std::uint16_t>(queue)) {
  // A thread that DPDK does not know has no cache in the buffer pool.
  if (rte_thread_register() != 0) {
    throw Error("DPDK cannot register the thread of queue {}: {}", queue, rte_strerror(rte_errno));
  }
}

DpdkQueue::~DpdkQueue() { rte_thread_unregister(); }

void DpdkQueue::send(std::uint16_t count) noexcept {
  std::uint16_t sent = 0;
  for (int attempt = 0; sent < count && attempt < send_attempts; ++attempt) {
    sent += rte_eth_tx_burst(port_.id(), queue_, &burst_[sent], count - sent);
  }
  if (sent == count) return;
  rte_pktmbuf_free_bulk(&burst_[sent], count - sent);
  stats_.count_drop(DropReason::send_failed, count - sent);
}

void DpdkQueue::announce() noexcept {
  static_assert(max_listen_addresses <= burst_size);
  announced_ = port_.announcements_wanted();
  std::uint16_t count = 0;
  for (const Endpoint& endpoint : addresses_.endpoints()) {
    rte_mbuf* buffer = rte_pktmbuf_alloc(port_.pool(queue_));
    if (buffer == nullptr) break;
    buffer->pkt_len = buffer->data_len = static_cast<std::uint16_t>(write_announcement(
        rte_pktmbuf_mtod(buffer, std::uint8_t*), addresses_.mac(), endpoint.address));
    buffer->vlan_tci = port_.vlan();
    if (port_.vlan() != 0) rte_vlan_insert(&buffer);
    burst_[count++] = buffer;
  }
  send(count);
}

void DpdkQueue::sleep() noexcept {
  pause_ = std::clamp(pause_ + pause_ / 4, shortest_pause, longest_pause);
  std::this_thread::sleep_for(pause_);
}

}  // namespace snowgun
