// One core's pair of queues on a DPDK port. A reply leaves in the buffer that its request came in.
// It must be made on the thread that uses it.
#pragma once

#include <rte_ethdev.h>
#include <rte_mbuf.h>

#include "core/serve/core_link.h"
#include "dataplane/dpdk/port.h"
#include "dataplane/frames/answer_frame.h"

namespace snowgun {

class DpdkQueue {
 public:
  // A multiple of 8, which vector receive paths need.
  static constexpr std::uint16_t burst_size = 32;

  DpdkQueue(const DpdkPort& port, std::size_t queue, CoreStats& stats);
  DpdkQueue(const DpdkQueue&) = delete;
  DpdkQueue& operator=(const DpdkQueue&) = delete;
  ~DpdkQueue();

  bool receive() noexcept {
    if (queue_ == 0 && port_.announcements_wanted() != announced_) [[unlikely]]
      announce();
    // An LACP bond sends its own frames only from inside a transmit call.
    if (port_.is_bond()) [[unlikely]]
      rte_eth_tx_burst(port_.id(), queue_, nullptr, 0);
    received_ = rte_eth_rx_burst(port_.id(), queue_, burst_.data(), burst_size);
    return received_ > 0;
  }

  void sleep() noexcept;

  template <class Service>
  void answer(Service& service) noexcept {
    pause_ = {};
    // A NIC's frames are in no cache yet. Asking for them all first overlaps the waits.
    for (std::uint16_t i = 0; i < received_; ++i) rte_prefetch0(rte_pktmbuf_mtod(burst_[i], void*));
    std::uint16_t replies = 0;
    for (std::uint16_t i = 0; i < received_; ++i) {
      rte_mbuf* buffer = burst_[i];
      const DropReason reason = answer_buffer(buffer, service);
      if (reason == DropReason::none) [[likely]] {
        burst_[replies++] = buffer;
      } else {
        stats_.count_drop(reason);
        rte_pktmbuf_free(buffer);
      }
    }
    stats_.datagrams.add(received_);
    send(replies);
  }

 private:
  template <class Service>
  [[gnu::always_inline]] DropReason answer_buffer(rte_mbuf* buffer, Service& service) noexcept {
    constexpr std::uint64_t sum_flags = RTE_MBUF_F_RX_IP_CKSUM_MASK | RTE_MBUF_F_RX_L4_CKSUM_MASK;
    constexpr std::uint64_t both_good = RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD;
    const std::uint64_t flags = buffer->ol_flags;
    if (buffer->nb_segs != 1) [[unlikely]]
      return DropReason::length;
    if ((flags & RTE_MBUF_F_RX_VLAN_STRIPPED) != 0 && rte_vlan_insert(&buffer) != 0) [[unlikely]] {
      return DropReason::header;
    }
    // Whatever the NIC has not called good, "bad" included, is decided in software.
    Frame frame{rte_pktmbuf_mtod(buffer, std::uint8_t*), buffer->data_len,
                (flags & sum_flags) == both_good};
    const DropReason reason = answer_frame(frame, addresses_, service);
    buffer->pkt_len = buffer->data_len = static_cast<std::uint16_t>(frame.size);
    buffer->ol_flags &= RTE_MBUF_F_EXTERNAL | RTE_MBUF_F_INDIRECT;
    if (frame.ip_offset != 0) request_checksums(buffer, frame);
    return reason;
  }

  static void request_checksums(rte_mbuf* buffer, const Frame& frame) noexcept {
    const bool v4 = frame.data[frame.ip_offset] >> 4 == 4;
    buffer->ol_flags |= RTE_MBUF_F_TX_UDP_CKSUM |
                        (v4 ? RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM : RTE_MBUF_F_TX_IPV6);
    buffer->tx_offload =
        rte_mbuf_tx_offload(frame.ip_offset, v4 ? ipv4_size : ipv6_size, udp_size, 0, 0, 0, 0);
  }

  void send(std::uint16_t count) noexcept;
  void announce() noexcept;

  const DpdkPort& port_;
  const PortAddresses addresses_;
  CoreStats& stats_;
  std::uint16_t queue_;
  std::uint16_t received_ = 0;
  std::uint32_t announced_ = 0;
  Nanos pause_{};
  std::array<rte_mbuf*, burst_size> burst_{};
};

}  // namespace snowgun
