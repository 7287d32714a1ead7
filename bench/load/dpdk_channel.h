// Load over one queue of a DPDK port, as IPv4 frames with real checksums. A flow is a source port.
#pragma once

#include <rte_ethdev.h>
#include <rte_mbuf.h>

#include "bench/load/generator.h"
#include "bench/load/request_headers.h"
#include "dataplane/dpdk/port.h"

namespace snowgun {

// Waits for the link, and asks for the server's MAC by ARP on queue 0. Throws Error.
MacAddress find_neighbour(DpdkPort& port, const IpAddress& server);

class DpdkChannel {
 public:
  DpdkChannel(const DpdkPort& port, std::size_t queue, const Endpoint& server,
              const MacAddress& server_mac, std::size_t flows);
  DpdkChannel(const DpdkChannel&) = delete;
  DpdkChannel& operator=(const DpdkChannel&) = delete;
  ~DpdkChannel();

  template <class Fill>
  void send(std::size_t count, std::size_t size, Fill&& fill) {
    if (!flush()) return;
    headers_.set_payload_size(size);
    // Buffers that brought replies go out again, which spares the pool.
    if (held_ < count) {
      if (rte_pktmbuf_alloc_bulk(pool_, &spare_[held_], static_cast<unsigned>(count - held_)) != 0)
        return;
      held_ = count;
    }
    for (std::size_t i = 0; i < count; ++i) {
      rte_mbuf* buffer = outgoing_[i] = spare_[--held_];
      auto* frame = rte_pktmbuf_mtod(buffer, std::uint8_t*);
      buffer->pkt_len = buffer->data_len = static_cast<std::uint16_t>(headers_size + size);
      buffer->ol_flags = 0;
      fill(Bytes(frame + headers_size, size));
      headers_.write(frame, static_cast<std::uint16_t>(first_port + flow_));
      flow_ = flow_ + 1 == flows_ ? 0 : flow_ + 1;
    }
    unsent_ = {outgoing_.data(), count};
    flush();
  }

  template <class OnDatagram>
  bool receive(OnDatagram&& on_datagram) {
    flush();
    if (held_ > spare_.size() - send_burst) {
      held_ -= send_burst;
      rte_pktmbuf_free_bulk(&spare_[held_], send_burst);
    }
    const std::uint16_t count = rte_eth_rx_burst(port_id_, queue_, &spare_[held_], send_burst);
    for (const rte_mbuf* buffer : std::span(&spare_[held_], count)) {
      const auto* frame = rte_pktmbuf_mtod(buffer, std::uint8_t*);
      if (buffer->data_len > headers_size && load_be16(frame + 12) == ether_type_ipv4 &&
          frame[ethernet_size + 9] == IPPROTO_UDP) {
        on_datagram(ConstBytes(frame + headers_size, frame + buffer->data_len));
      }
    }
    held_ += count;
    return count > 0;
  }

 private:
  static constexpr std::size_t headers_size = RequestHeaders::size;
  static constexpr std::size_t first_port = 1024;

  bool flush() noexcept {
    if (unsent_.empty()) return true;
    unsent_ = unsent_.subspan(rte_eth_tx_burst(port_id_, queue_, unsent_.data(),
                                               static_cast<std::uint16_t>(unsent_.size())));
    return unsent_.empty();
  }

  std::uint16_t port_id_;
  std::uint16_t queue_;
  rte_mempool* pool_;
  std::size_t flows_;
  std::size_t flow_ = 0;
  RequestHeaders headers_;
  std::array<rte_mbuf*, 4 * send_burst> spare_{};
  std::size_t held_ = 0;
  std::array<rte_mbuf*, send_burst> outgoing_{};
  std::span<rte_mbuf*> unsent_;
};

}  // namespace snowgun
