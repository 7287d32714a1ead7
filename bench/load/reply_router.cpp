#include "bench/load/reply_router.h"

#include <rte_errno.h>

#include <array>

#include "core/base/errors.h"

namespace snowgun {

ReplyRouter::ReplyRouter(std::size_t threads, std::size_t flows_each)
    : flows_each_(flows_each), running_(threads) {
  constexpr unsigned inbox_size = 4096;
  for (std::size_t thread = 0; thread < threads; ++thread) {
    inboxes_.emplace_back(rte_ring_create(fmt::format("inbox{}", thread).c_str(), inbox_size,
                                          SOCKET_ID_ANY, RING_F_SC_DEQ),
                          rte_ring_free);
    if (!inboxes_.back()) throw Error("DPDK cannot make a ring: {}", rte_strerror(rte_errno));
  }
}

ReplyRouter::~ReplyRouter() {
  std::array<rte_mbuf*, 1> late{};
  for (std::size_t thread = 0; thread < inboxes_.size(); ++thread) {
    while (!collect(thread, late).empty()) rte_pktmbuf_free(late.front());
  }
}

void ReplyRouter::pass_on(rte_mbuf* reply, std::size_t port) noexcept {
  const std::size_t owner = (port - first_port) / flows_each_;
  if (owner >= inboxes_.size() || rte_ring_mp_enqueue(inboxes_[owner].get(), reply) != 0)
    rte_pktmbuf_free(reply);
}

}  // namespace snowgun
