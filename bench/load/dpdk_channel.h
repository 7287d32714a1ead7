// Load over one queue of a DPDK port, as IPv4 frames with real checksums. A flow is a source port.
#pragma once

#include <rte_ethdev.h>
#include <rte_mbuf.h>

#include "bench/load/generator.h"
#include "bench/load/reply_router.h"
#include "bench/load/request_headers.h"
#include "dataplane/dpdk/port.h"

namespace snowgun {

// Waits for the link, and asks for the server's MAC by ARP. Throws Error.
MacAddress find_neighbour(DpdkPort& port, std::uint16_t queues, const IpAddress& server);

class DpdkChannel {
 public:
  DpdkChannel(const DpdkPort& port, std::size_t queue, const Endpoint& server,
              const MacAddress& server_mac, ReplyRouter& router);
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
    burst_.clear();
    for (std::size_t i = 0; i < count; ++i) {
      rte_mbuf* buffer = outgoing_[i] = spare_[--held_];
      buffer->pkt_len = buffer->data_len = static_cast<std::uint16_t>(headers_size + size);
      buffer->ol_flags = 0;
      burst_.add(payload_of(buffer));
    }
    fill(burst_);
    for (std::size_t i = 0; i < count; ++i) {
      headers_.write(burst_.data[i] - headers_size,
                     static_cast<std::uint16_t>(first_port_ + flow_));
      flow_ = flow_ + 1 == flows_ ? 0 : flow_ + 1;
    }
    unsent_ = {outgoing_.data(), count};
    flush();
  }

  template <class OnBurst>
  bool receive(OnBurst&& on_burst) {
    flush();
    const bool has_own = receive_own();
    if (has_own) on_burst(burst_);
    // These came to other queues. They are not sent again, since a queue sends from one pool.
    std::array<rte_mbuf*, max_burst> room;
    const std::span<rte_mbuf*> passed = router_.collect(queue_, room);
    if (passed.empty()) return has_own;
    burst_.clear();
    for (const rte_mbuf* buffer : passed) burst_.add(payload_of(buffer));
    on_burst(burst_);
    rte_pktmbuf_free_bulk(passed.data(), static_cast<unsigned>(passed.size()));
    return true;
  }

  // Goes on receiving for the other threads, until their runs are over too.
  void help_others() noexcept;

 private:
  static constexpr std::size_t headers_size = RequestHeaders::size;

  static Bytes payload_of(const rte_mbuf* buffer) noexcept {
    return Bytes(rte_pktmbuf_mtod(buffer, std::uint8_t*), buffer->data_len).subspan(headers_size);
  }

  bool flush() noexcept {
    if (unsent_.empty()) return true;
    unsent_ = unsent_.subspan(rte_eth_tx_burst(port_.id(), queue_, unsent_.data(),
                                               static_cast<std::uint16_t>(unsent_.size())));
    return unsent_.empty();
  }

  // Fills the burst with this thread's replies in its own queue, if there are any.
  bool receive_own() noexcept;
  void answer_neighbour(rte_mbuf* buffer) noexcept;

  const DpdkPort& port_;
  ReplyRouter& router_;
  std::uint16_t queue_;
  rte_mempool* pool_;
  std::size_t first_port_;
  std::size_t flows_;
  std::size_t flow_ = 0;
  RequestHeaders headers_;
  std::array<rte_mbuf*, 4 * max_burst> spare_{};
  std::size_t held_ = 0;
  std::array<rte_mbuf*, max_burst> outgoing_{};
  std::span<rte_mbuf*> unsent_;
  Burst burst_;
};

}  // namespace snowgun
