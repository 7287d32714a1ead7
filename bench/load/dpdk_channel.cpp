#include "bench/load/dpdk_channel.h"

#include <rte_lcore.h>

#include <thread>

#include "core/base/errors.h"
#include "dataplane/frames/neighbour.h"

namespace snowgun {

MacAddress find_neighbour(DpdkPort& port, std::uint16_t queues, const IpAddress& server) {
  constexpr int attempts = 250;
  const IpAddress& own = port.addresses().endpoints().front().address;
  std::optional<MacAddress> found;
  for (int attempt = 0; attempt < attempts && !found; ++attempt) {
    rte_mbuf* request = port.watch().link.works() ? rte_pktmbuf_alloc(port.pool(0)) : nullptr;
    if (request != nullptr) {
      request->pkt_len = request->data_len = static_cast<std::uint16_t>(write_arp_request(
          rte_pktmbuf_mtod(request, std::uint8_t*), port.addresses().mac(), own, server));
      if (rte_eth_tx_burst(port.id(), 0, &request, 1) == 0) rte_pktmbuf_free(request);
    }
    std::this_thread::sleep_for(20ms);
    for (std::uint16_t queue = 0; queue < queues; ++queue) {
      std::array<rte_mbuf*, max_burst> burst{};
      const std::uint16_t count = rte_eth_rx_burst(port.id(), queue, burst.data(), max_burst);
      for (const rte_mbuf* buffer : std::span(burst.data(), count)) {
        const auto* frame = rte_pktmbuf_mtod(buffer, std::uint8_t*);
        const std::uint8_t* sender = frame + ethernet_size + 8;  // its MAC, and then its address
        if (buffer->data_len >= ethernet_size + 28 && load_be16(frame + 12) == ether_type_arp &&
            IpAddress::from_v4(sender + 6) == server) {
          found = load<MacAddress>(sender);
        }
      }
      rte_pktmbuf_free_bulk(burst.data(), count);
    }
  }
  if (!found) throw Error("{} does not answer ARP on this port", server.text());
  return *found;
}

DpdkChannel::DpdkChannel(const DpdkPort& port, std::size_t queue, const Endpoint& server,
                         const MacAddress& server_mac, ReplyRouter& router)
    : port_(port),
      router_(router),
      queue_(static_cast<std::uint16_t>(queue)),
      pool_(port.pool(queue)),
      first_port_(router.first_port_of(queue)),
      flows_(router.flows_each()),
      headers_(port.addresses().mac(), port.addresses().endpoints().front().address, server_mac,
               server) {
  rte_thread_register();
}

DpdkChannel::~DpdkChannel() {
  rte_pktmbuf_free_bulk(spare_.data(), static_cast<unsigned>(held_));
  rte_pktmbuf_free_bulk(unsent_.data(), static_cast<unsigned>(unsent_.size()));
  rte_thread_unregister();
}

bool DpdkChannel::receive_own() noexcept {
  if (held_ > spare_.size() - max_burst) {
    held_ -= max_burst;
    rte_pktmbuf_free_bulk(&spare_[held_], max_burst);
  }
  rte_mbuf** const kept = &spare_[held_];
  burst_.clear();
  for (rte_mbuf* const buffer :
       std::span(kept, rte_eth_rx_burst(port_.id(), queue_, kept, max_burst))) {
    auto* frame = rte_pktmbuf_mtod(buffer, std::uint8_t*);
    if (buffer->data_len <= headers_size || !is_untagged_ipv4_udp(frame)) [[unlikely]] {
      answer_neighbour(buffer);
      continue;
    }
    const std::size_t port =
        swap16(header_at<UdpHeader>(frame + RequestHeaders::udp_offset).destination_port);
    if (port - first_port_ >= flows_) {
      router_.pass_on(buffer, port);
      continue;
    }
    kept[burst_.size] = buffer;
    burst_.add(payload_of(buffer));
  }
  held_ += burst_.size;
  return burst_.size > 0;
}

// A router, or a server on a kernel driver, asks for our MAC again during a long run.
void DpdkChannel::answer_neighbour(rte_mbuf* buffer) noexcept {
  Frame frame{rte_pktmbuf_mtod(buffer, std::uint8_t*), buffer->data_len};
  if (frame.size >= ethernet_size && load_be16(frame.data + ethernet_size - 2) == ether_type_arp &&
      answer_arp(frame, ethernet_size, port_.addresses()) == DropReason::none) {
    buffer->pkt_len = buffer->data_len = static_cast<std::uint16_t>(frame.size);
    if (rte_eth_tx_burst(port_.id(), queue_, &buffer, 1) == 1) return;
  }
  rte_pktmbuf_free(buffer);
}

void DpdkChannel::help_others() noexcept {
  while (!router_.all_finished()) receive([](Burst& /*late*/) {});
}

}  // namespace snowgun
