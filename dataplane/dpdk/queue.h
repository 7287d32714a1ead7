// One core's pair of queues on a DPDK port. A reply leaves in the buffer that its request came in.
// It must be made on the thread that uses it.
#pragma once

#include <rte_ethdev.h>
#include <rte_mbuf.h>

#include "core/protocol/datagram.h"
#include "core/serve/core_link.h"
#include "dataplane/dpdk/port.h"
#include "dataplane/frames/classify.h"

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
    if (port_.features().sends_ipv4_checksums) return answer_with<Checksums::nic>(service);
    answer_with<Checksums::software>(service);
  }

 protected:
  [[nodiscard]] std::span<rte_mbuf*> received() noexcept { return {buffers_.data(), received_}; }
  [[nodiscard]] const PortAddresses& addresses() const noexcept { return addresses_; }
  void send(std::span<rte_mbuf*> buffers) noexcept;

 private:
  template <Checksums checksums, class Service>
  void answer_with(Service& service) noexcept {
    const Burst burst = classify<checksums>();
    service.serve(burst);
    finish<checksums>(burst);
  }

  // Afterwards, buffer number i is the one that holds datagram number i.
  template <Checksums checksums>
  Burst classify() noexcept;
  template <Checksums checksums>
  void finish(Burst burst) noexcept;
  void drop(rte_mbuf* buffer, DropReason reason) noexcept;
  void announce() noexcept;

  const DpdkPort& port_;
  const PortAddresses addresses_;
  CoreStats& stats_;
  const Vectors vectors_;
  const int stop_event_;
  std::uint16_t queue_;
  std::uint16_t received_ = 0;
  std::uint32_t announced_ = 0;
  Nanos pause_{};
  std::array<rte_mbuf*, max_burst> buffers_{};
  std::array<Datagram, max_burst> datagrams_{};
  std::array<std::uint64_t, max_burst> header_sums_{};
  std::array<rte_mbuf*, max_burst> for_neighbours_{};  // answers to ARP and ping, which leave last
  std::size_t neighbour_count_ = 0;
};

}  // namespace snowgun
