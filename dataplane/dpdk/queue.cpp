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

// Puts back a tag that the NIC has stripped.
[[gnu::noinline]] bool restore_tag(rte_mbuf* buffer) noexcept {
  return rte_vlan_insert(&buffer) == 0;
}

void request_checksums(rte_mbuf* buffer, const Frame& frame, bool also_for_ipv6) noexcept {
  const bool v4 = frame.data[frame.ip_offset] >> 4 == 4;
  if (!v4 && !also_for_ipv6) return;
  buffer->ol_flags |= RTE_MBUF_F_TX_UDP_CKSUM |
                      (v4 ? RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM : RTE_MBUF_F_TX_IPV6);
  buffer->tx_offload =
      rte_mbuf_tx_offload(frame.ip_offset, v4 ? ipv4_size : ipv6_size, udp_size, 0, 0, 0, 0);
}

}  // namespace

DpdkQueue::DpdkQueue(const DpdkPort& port, std::size_t queue, int stop_event, CoreStats& stats,
                     Vectors vectors)
    : port_(port),
      addresses_(port.addresses()),
      stats_(stats),
      vectors_(vectors),
      stop_event_(stop_event),
      queue_(static_cast<std::uint16_t>(queue)) {
  // A thread that DPDK does not know has no cache in the buffer pool.
  if (rte_thread_register() != 0) {
    throw Error("DPDK cannot register the thread of queue {}: {}", queue, rte_strerror(rte_errno));
  }
}

DpdkQueue::~DpdkQueue() { rte_thread_unregister(); }

template <Checksums checksums>
Burst DpdkQueue::classify() noexcept {
  constexpr std::uint64_t sum_flags = RTE_MBUF_F_RX_IP_CKSUM_MASK | RTE_MBUF_F_RX_L4_CKSUM_MASK;
  constexpr std::uint64_t both_good = RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD;
  stats_.datagrams.add(received_);
  // A NIC's frames are in no cache yet. Asking for them all first overlaps the waits.
  for (const rte_mbuf* buffer : received()) rte_prefetch0(rte_pktmbuf_mtod(buffer, void*));

  const FrameClassifier<checksums> classifier(addresses_, vectors_);
  std::size_t count = 0;
  for (rte_mbuf* const buffer : received()) {
    const std::uint64_t flags = buffer->ol_flags;
    if (buffer->nb_segs != 1) [[unlikely]] {
      drop(buffer, DropReason::length);
      continue;
    }
    if ((flags & RTE_MBUF_F_RX_VLAN_STRIPPED) != 0 && !restore_tag(buffer)) [[unlikely]] {
      drop(buffer, DropReason::header);
      continue;
    }
    // Some drivers would take what they said of the request for orders about the reply.
    buffer->ol_flags = flags & (RTE_MBUF_F_EXTERNAL | RTE_MBUF_F_INDIRECT);
    // Whatever the NIC has not called good, "bad" included, is decided in software.
    Frame frame{rte_pktmbuf_mtod(buffer, std::uint8_t*), buffer->data_len,
                checksums == Checksums::nic && (flags & sum_flags) == both_good};
    if (const DropReason reason = classifier.classify(frame, datagrams_[count]);
        reason != DropReason::none) [[unlikely]] {
      drop(buffer, reason);
      continue;
    }
    buffer->pkt_len = buffer->data_len = static_cast<std::uint16_t>(frame.size);
    if (frame.is_answered) [[unlikely]] {
      for_neighbours_[neighbour_count_++] = buffer;
      continue;
    }
    if (checksums == Checksums::nic)
      request_checksums(buffer, frame, port_.features().sends_ipv6_checksums);
    header_sums_[count] = frame.header_sum;
    buffers_[count++] = buffer;
  }
  return {datagrams_.data(), count};
}

template <Checksums checksums>
void DpdkQueue::finish(Burst burst) noexcept {
  std::size_t count = 0;
  for (std::size_t i = 0; i < burst.size(); ++i) {
    if (!burst[i].is_live()) [[unlikely]] {
      drop(buffers_[i], burst[i].dropped);
      continue;
    }
    if (checksums == Checksums::software || (buffers_[i]->ol_flags & RTE_MBUF_F_TX_UDP_CKSUM) == 0)
      finish_checksum(burst[i], header_sums_[i], vectors_);
    buffers_[count++] = buffers_[i];
  }
  send({buffers_.data(), count});
  if (neighbour_count_ > 0) [[unlikely]]
    send({for_neighbours_.data(), std::exchange(neighbour_count_, 0)});
}

template Burst DpdkQueue::classify<Checksums::software>() noexcept;
template Burst DpdkQueue::classify<Checksums::nic>() noexcept;
template void DpdkQueue::finish<Checksums::software>(Burst burst) noexcept;
template void DpdkQueue::finish<Checksums::nic>(Burst burst) noexcept;

void DpdkQueue::send(std::span<rte_mbuf*> buffers) noexcept {
  for (int attempt = 0; !buffers.empty() && attempt < send_attempts; ++attempt) {
    buffers = buffers.subspan(rte_eth_tx_burst(port_.id(), queue_, buffers.data(),
                                               static_cast<std::uint16_t>(buffers.size())));
  }
  if (buffers.empty()) return;
  rte_pktmbuf_free_bulk(buffers.data(), static_cast<unsigned>(buffers.size()));
  stats_.count_drop(DropReason::send_failed, buffers.size());
}

[[gnu::cold]] void DpdkQueue::drop(rte_mbuf* buffer, DropReason reason) noexcept {
  stats_.count_drop(reason);
  rte_pktmbuf_free(buffer);
}

void DpdkQueue::announce() noexcept {
  static_assert(max_listen_addresses <= max_burst);
  announced_ = port_.announcements_wanted();
  std::uint16_t count = 0;
  for (const Endpoint& endpoint : addresses_.endpoints()) {
    rte_mbuf* buffer = rte_pktmbuf_alloc(port_.pool(queue_));
    if (buffer == nullptr) break;
    buffer->pkt_len = buffer->data_len = static_cast<std::uint16_t>(write_announcement(
        rte_pktmbuf_mtod(buffer, std::uint8_t*), addresses_.mac(), endpoint.address));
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
