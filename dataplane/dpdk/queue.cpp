#include "dataplane/dpdk/queue.h"

#include <poll.h>
#include <rte_errno.h>
#include <rte_lcore.h>

#include <thread>
#include <utility>

#include "core/base/errors.h"
#include "dataplane/frames/neighbour.h"

namespace snowgun {
namespace {

constexpr int send_attempts = 16;

// An idle core with nothing to wait for naps, a little longer each time.
constexpr Nanos shortest_pause = 10us;
constexpr Nanos longest_pause = 4ms;
// Under the 250 ms between announcements, so that queue 0 sends each of them.
constexpr int longest_wait_ms = 100;

Offload offload_of(const PortFeatures& features) noexcept {
  if (!features.sends_ipv4_checksums) return Offload::none;
  return features.sends_ipv6_checksums ? Offload::all : Offload::ipv4;
}

}  // namespace

DpdkQueue::DpdkQueue(const DpdkPort& port, std::size_t queue, int stop_event, CoreStats& stats,
                     Vectors vectors)
    : port_(port),
      stats_(stats),
      stop_event_(stop_event),
      queue_(static_cast<std::uint16_t>(queue)),
      frames_(port.addresses(), offload_of(port.features()), vectors) {
  // A thread that DPDK does not know has no cache in the buffer pool.
  if (rte_thread_register() != 0) {
    throw Error("DPDK cannot register the thread of queue {}: {}", queue, rte_strerror(rte_errno));
  }
}

DpdkQueue::~DpdkQueue() { rte_thread_unregister(); }

Burst& DpdkQueue::classify() noexcept {
  stats_.datagrams.add(received_);
  std::uint64_t flags = 0;
  std::uint16_t segments = 0;
  const std::size_t count = received_;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    const rte_mbuf* buffer = buffers_[i];
    auto* const frame = rte_pktmbuf_mtod(buffer, std::uint8_t*);
    rte_prefetch0(frame);  // a NIC's frames are in no cache yet
    flags |= buffer->ol_flags;
    segments |= buffer->nb_segs;
    frames_.set(i, frame, buffer->data_len);
  }
  frames_.begin(count);
  if (flags != 0 || segments != 1) read_offloads();
  return frames_.classify();
}

void DpdkQueue::read_offloads() noexcept {
  constexpr std::uint64_t sum_flags = RTE_MBUF_F_RX_IP_CKSUM_MASK | RTE_MBUF_F_RX_L4_CKSUM_MASK;
  constexpr std::uint64_t both_good = RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD;
  Members checked;
  for (const std::size_t i : Members::first(received_)) {
    rte_mbuf* buffer = buffers_[i];
    const std::uint64_t flags = buffer->ol_flags;
    if (buffer->nb_segs != 1) [[unlikely]] {
      frames_.drop(i, DropReason::length);
    } else if ((flags & RTE_MBUF_F_RX_VLAN_STRIPPED) != 0) [[unlikely]] {
      if (rte_vlan_insert(&buffer) != 0) frames_.drop(i, DropReason::header);
      frames_.set(i, rte_pktmbuf_mtod(buffer, std::uint8_t*), buffer->data_len);
    }
    // Whatever the NIC has not called good, "bad" included, is decided in software.
    if ((flags & sum_flags) == both_good) checked = checked | Members::only(i);
    // Some drivers would take what they said of the request for orders about the reply.
    buffer->ol_flags = flags & (RTE_MBUF_F_EXTERNAL | RTE_MBUF_F_INDIRECT);
  }
  if (port_.features().sends_ipv4_checksums) frames_.trust_checksums(checked);
}

void DpdkQueue::finish() noexcept {
  const Members replies = frames_.finish();
  for (const std::size_t i : replies& frames_.resized())
    buffers_[i]->pkt_len = buffers_[i]->data_len = static_cast<std::uint16_t>(frames_.size(i));
  request_checksums(replies & frames_.left_to_nic());
  std::size_t count = received_;
  if (replies != Members::first(count)) [[unlikely]] {
    for (const std::size_t i : Members::first(count) - replies) {
      stats_.count_drop(frames_.dropped(i));
      rte_pktmbuf_free(buffers_[i]);
    }
    count = 0;
    for (const std::size_t i : replies) buffers_[count++] = buffers_[i];
  }
  send({buffers_.data(), count});
}

void DpdkQueue::request_checksums(Members replies) noexcept {
  for (const std::size_t i : replies) {
    const bool v4 = frames_.is_ipv4(i);
    buffers_[i]->ol_flags |=
        RTE_MBUF_F_TX_UDP_CKSUM |
        (v4 ? RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM : RTE_MBUF_F_TX_IPV6);
    buffers_[i]->tx_offload =
        rte_mbuf_tx_offload(frames_.ip_offset(i), v4 ? ipv4_size : ipv6_size, udp_size, 0, 0, 0, 0);
  }
}

void DpdkQueue::send(std::span<rte_mbuf*> buffers) noexcept {
  for (int attempt = 0; !buffers.empty() && attempt < send_attempts; ++attempt) {
    buffers = buffers.subspan(rte_eth_tx_burst(port_.id(), queue_, buffers.data(),
                                               static_cast<std::uint16_t>(buffers.size())));
  }
  if (buffers.empty()) return;
  rte_pktmbuf_free_bulk(buffers.data(), static_cast<unsigned>(buffers.size()));
  stats_.count_drop(DropReason::send_failed, buffers.size());
}

void DpdkQueue::announce() noexcept {
  static_assert(max_listen_addresses <= max_burst);
  announced_ = port_.announcements_wanted();
  std::uint16_t count = 0;
  for (const Endpoint& endpoint : addresses().endpoints()) {
    rte_mbuf* buffer = rte_pktmbuf_alloc(port_.pool(queue_));
    if (buffer == nullptr) break;
    buffer->pkt_len = buffer->data_len = static_cast<std::uint16_t>(write_announcement(
        rte_pktmbuf_mtod(buffer, std::uint8_t*), addresses().mac(), endpoint.address));
    buffer->vlan_tci = port_.vlan();
    if (port_.vlan() != 0) rte_vlan_insert(&buffer);
    buffers_[count++] = buffer;
  }
  send({buffers_.data(), count});
}

void DpdkQueue::sleep() noexcept {
  if (const auto socket = port_.sockets().only_socket()) {
    std::array<pollfd, 2> watched{{{*socket, POLLIN, 0}, {stop_event_, POLLIN, 0}}};
    poll(watched.data(), watched.size(), longest_wait_ms);
    return;
  }
  pause_ = std::clamp(pause_ + pause_ / 4, shortest_pause, longest_pause);
  std::this_thread::sleep_for(pause_);
}

}  // namespace snowgun
