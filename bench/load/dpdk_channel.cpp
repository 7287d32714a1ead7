#include "bench/load/dpdk_channel.h"

#include <rte_lcore.h>

#include <thread>

#include "core/base/errors.h"
#include "dataplane/frames/neighbour.h"

namespace snowgun {

MacAddress find_neighbour(DpdkPort& port, const IpAddress& server) {
  constexpr int attempts = 250;
  const IpAddress& own = port.addresses().endpoints().front().address;
  std::optional<MacAddress> found;
  for (int attempt = 0; attempt < attempts && !found; ++attempt) {
    rte_mbuf* request = port.watch().link_up ? rte_pktmbuf_alloc(port.pool(0)) : nullptr;
    if (request != nullptr) {
      request->pkt_len = request->data_len = static_cast<std::uint16_t>(write_arp_request(
          rte_pktmbuf_mtod(request, std::uint8_t*), port.addresses().mac(), own, server));
      if (rte_eth_tx_burst(port.id(), 0, &request, 1) == 0) rte_pktmbuf_free(request);
    }
    std::this_thread::sleep_for(20ms);
    std::array<rte_mbuf*, send_burst> burst{};
    const std::uint16_t count = rte_eth_rx_burst(port.id(), 0, burst.data(), send_burst);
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
  if (!found) throw Error("{} does not answer ARP on this port", server.text());
  return *found;
}

DpdkChannel::DpdkChannel(const DpdkPort& port, std::size_t queue, const Endpoint& server,
                         const MacAddress& server_mac, std::size_t flows)
    : port_id_(port.id()),
      queue_(static_cast<std::uint16_t>(queue)),
      pool_(port.pool(queue)),
      flows_(flows),
      headers_(port.addresses().mac(), port.addresses().endpoints().front().address, server_mac,
               server) {
  rte_thread_register();
}

DpdkChannel::~DpdkChannel() {
  rte_pktmbuf_free_bulk(spare_.data(), static_cast<unsigned>(held_));
  rte_pktmbuf_free_bulk(unsent_.data(), static_cast<unsigned>(unsent_.size()));
  rte_thread_unregister();
}

}  // namespace snowgun
