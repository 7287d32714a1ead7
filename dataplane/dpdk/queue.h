// One core's pair of queues on a DPDK port. A reply leaves in the buffer that its request came in.
// It must be made on the thread that uses it.
#pragma once

#include <rte_ethdev.h>
#include <rte_mbuf.h>

#include "core/serve/core_link.h"
#include "dataplane/dpdk/port.h"
#include "dataplane/frames/frame_burst.h"

namespace snowgun {

class DpdkQueue {
 public:
  DpdkQueue(const DpdkPort& port, std::size_t queue, int stop_event, CoreStats& stats,
            Vectors vectors);
  DpdkQueue(const DpdkQueue&) = delete;
  DpdkQueue& operator=(const DpdkQueue&) = delete;
  ~DpdkQueue();

  bool receive() noexcept {
    if (queue_ == 0 && port_.announcements_wanted() != announced_) [[unlikely]]
      announce();
    // An LACP bond sends its own frames only from inside a transmit call.
    if (port_.is_lacp()) [[unlikely]]
      rte_eth_tx_burst(port_.id(), queue_, nullptr, 0);
    received_ = rte_eth_rx_burst(port_.id(), queue_, buffers_.data(), max_burst);
    if (received_ == 0) return false;
    pause_ = {};
    return true;
  }

  void sleep() noexcept;

  template <class Service>
  void answer(Service& service) noexcept {
    service.serve(classify());
    finish();
  }

 protected:
  [[nodiscard]] std::span<rte_mbuf*> received() noexcept { return {buffers_.data(), received_}; }
  [[nodiscard]] const PortAddresses& addresses() const noexcept { return port_.addresses(); }
  void send(std::span<rte_mbuf*> buffers) noexcept;

 private:
  Burst& classify() noexcept;
  void read_offloads() noexcept;
  void finish() noexcept;
  void request_checksums(Members replies) noexcept;
  void announce() noexcept;

  const DpdkPort& port_;
  CoreStats& stats_;
  const int stop_event_;
  std::uint16_t queue_;
  std::uint16_t received_ = 0;
  std::uint32_t announced_ = 0;
  Nanos pause_{};
  std::array<rte_mbuf*, max_burst> buffers_{};
  FrameBurst frames_;
};

}  // namespace snowgun
