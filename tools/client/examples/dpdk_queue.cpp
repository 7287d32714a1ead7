// Takes signed ids through a DPDK queue of its own, with no system call on the way. It prints them,
// and then their median round trip. It speaks no ARP: name the server's MAC, or its router's.
// Build: c++ -std=c++20 -O2 dpdk_queue.cpp $(pkg-config --cflags --libs snowgun libdpdk)
// Usage: dpdk_queue EAL_ARGUMENT... -- OWN_IP SERVER_IP SERVER_PORT MAC KEY_FILE COUNT
#include <arpa/inet.h>
#include <rte_eal.h>
#include <rte_ethdev.h>
#include <snowgun/session.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <iostream>

namespace {

struct [[gnu::packed, gnu::aligned(2)]] Headers {
  rte_ether_hdr ethernet;
  rte_ipv4_hdr ip;
  rte_udp_hdr udp;
};

void require(bool holds, const std::string& complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

template <class Number>
Number number_in(const char* word) {
  Number number = 0;
  const auto [end, failure] = std::from_chars(word, word + std::strlen(word), number);
  require(failure == std::errc() && *end == 0, std::string(word) + " is no port or count");
  return number;
}

// Port 0, with one queue each way.
rte_mempool* start_port() {
  rte_mempool* pool =
      rte_pktmbuf_pool_create("frames", 4095, 64, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
  const rte_eth_conf plain{};
  require(pool != nullptr && rte_eth_dev_configure(0, 1, 1, &plain) == 0 &&
              rte_eth_rx_queue_setup(0, 0, 512, SOCKET_ID_ANY, nullptr, pool) == 0 &&
              rte_eth_tx_queue_setup(0, 0, 512, SOCKET_ID_ANY, nullptr) == 0 &&
              rte_eth_dev_start(0) == 0,
          "the port does not start");
  return pool;
}

Headers headers_for(char** words) {
  Headers headers{.ethernet = {.ether_type = htons(RTE_ETHER_TYPE_IPV4)}};
  headers.ip.version_ihl = RTE_IPV4_VHL_DEF;
  headers.ip.time_to_live = 64;
  headers.ip.next_proto_id = IPPROTO_UDP;
  headers.ip.src_addr = inet_addr(words[0]);
  headers.ip.dst_addr = inet_addr(words[1]);
  headers.udp.dst_port = htons(number_in<std::uint16_t>(words[2]));
  require(headers.ip.src_addr != INADDR_NONE && headers.ip.dst_addr != INADDR_NONE &&
              rte_ether_unformat_addr(words[3], &headers.ethernet.dst_addr) == 0,
          "give two IPv4 addresses, a port and a MAC");
  rte_eth_macaddr_get(0, &headers.ethernet.src_addr);
  return headers;
}

// A frame that cannot be sent is only lost: the session asks again. IPv4 needs no UDP checksum.
void send(const snowgun::Session::Datagram& datagram, const Headers& usual, rte_mempool* pool) {
  rte_mbuf* buffer = rte_pktmbuf_alloc(pool);
  if (buffer == nullptr) return;
  const auto size = static_cast<std::uint16_t>(datagram.bytes.size());
  auto* headers = reinterpret_cast<Headers*>(rte_pktmbuf_append(buffer, sizeof usual + size));
  *headers = usual;
  headers->udp.src_port = htons(static_cast<std::uint16_t>(40000 + datagram.flow));
  headers->udp.dgram_len = htons(sizeof usual.udp + size);
  headers->ip.total_length = htons(sizeof usual.ip + sizeof usual.udp + size);
  headers->ip.hdr_checksum = rte_ipv4_cksum(&headers->ip);
  std::memcpy(headers + 1, datagram.bytes.data(), size);
  if (rte_eth_tx_burst(0, 0, &buffer, 1) == 0) rte_pktmbuf_free(buffer);
}

// The session must see only what came from the server's address and port. It checks the rest.
void deliver(const rte_mbuf& buffer, const Headers& usual, snowgun::Session& ids,
             snowgun::TimePoint now) {
  const auto* headers = rte_pktmbuf_mtod(&buffer, const Headers*);
  if (buffer.data_len <= sizeof usual ||
      headers->ethernet.ether_type != usual.ethernet.ether_type ||
      headers->ip.next_proto_id != IPPROTO_UDP || headers->ip.src_addr != usual.ip.dst_addr ||
      headers->udp.src_port != usual.udp.dst_port)
    return;
  ids.on_datagram(
      0, {reinterpret_cast<const std::uint8_t*>(headers + 1), buffer.data_len - sizeof usual}, now);
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace std::chrono;
  const int parsed = rte_eal_init(argc, argv);
  require(parsed >= 0 && argc - parsed == 7,
          "usage: dpdk_queue EAL_ARGUMENT... -- OWN_IP SERVER_IP SERVER_PORT MAC KEY_FILE COUNT");
  char** const words = argv + parsed + 1;
  rte_mempool* const pool = start_port();
  const Headers usual = headers_for(words);
  // With prefetching, which is the default, most ids would take no round trip at all.
  snowgun::Session ids({words[1]}, {.key_file = words[4], .prefetch = false});

  std::vector<std::pair<nanoseconds, std::uint64_t>> taken(number_in<unsigned>(words[5]));
  snowgun::TimePoint now = steady_clock::now();
  for (auto& [took, id] : taken) {
    const snowgun::TimePoint began = now;
    std::optional<std::uint64_t> next;
    while (!(next = ids.try_next())) {
      if (const snowgun::Cause cause = ids.take_refusal(); cause != snowgun::Cause::none)
        throw ids.error(cause);
      if (now > began + 5s) throw ids.error(snowgun::Cause::unavailable);
      while (const auto datagram = ids.next_datagram(now)) send(*datagram, usual, pool);

      // Your own work goes in this loop too. The clock is read only now and then.
      rte_mbuf* buffer = nullptr;
      for (int polls = 0; polls < 1000 && rte_eth_rx_burst(0, 0, &buffer, 1) == 0;) ++polls;
      now = steady_clock::now();
      if (buffer != nullptr) deliver(*buffer, usual, ids, now);
      rte_pktmbuf_free(buffer);
    }
    took = now - began;
    id = *next;
  }

  for (const auto& [took, id] : taken) std::cout << id << '\n';
  std::ranges::sort(taken);
  if (!taken.empty())
    std::cerr << "median round trip: " << taken[taken.size() / 2].first.count() << " ns\n";
  rte_eth_dev_stop(0);
  rte_eal_cleanup();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
