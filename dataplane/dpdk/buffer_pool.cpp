#include "dataplane/dpdk/buffer_pool.h"

#include <rte_errno.h>
#include <rte_mbuf.h>
#include <rte_mbuf_pool_ops.h>

#include <algorithm>

#include "core/base/errors.h"

namespace snowgun {
namespace {

constexpr unsigned pool_cache = 256;
constexpr unsigned fewest_buffers = 8191;  // AF_XDP wants 4,096 whatever we ask

// For a device's sake, DPDK lets no buffer cross a page. Without huge pages that puts every buffer
// at the same place in a page of its own, so that a burst's frames evict each other from the cache.
// These drivers copy frames with the processor, and their buffers may lie end to end.
bool copies_frames(std::string_view driver) {
  return driver == "net_memif" || driver == "net_pcap" || driver == "net_af_packet" ||
         driver == "net_tap";
}

Error no_memory_for(std::uint16_t queue, int code) {
  return Error(
      "DPDK has no memory for queue {}: {}; allow it 32 MiB a core, with \"-m\" in "
      "dataplane.eal or more huge pages",
      queue, rte_strerror(code));
}

}  // namespace

rte_mempool* make_buffer_pool(std::uint16_t queue, unsigned descriptors, int numa_node,
                              std::string_view driver) {
  const unsigned flags =
      rte_eal_has_hugepages() == 0 && copies_frames(driver) ? RTE_MEMPOOL_F_NO_IOVA_CONTIG : 0;
  rte_mempool* pool = rte_mempool_create_empty(
      fmt::format("queue{}", queue).c_str(), std::max(descriptors + 4 * pool_cache, fewest_buffers),
      sizeof(rte_mbuf) + RTE_MBUF_DEFAULT_BUF_SIZE, pool_cache, sizeof(rte_pktmbuf_pool_private),
      numa_node, flags);
  if (pool == nullptr) throw no_memory_for(queue, rte_errno);
  if (rte_mempool_set_ops_byname(pool, rte_mbuf_best_mempool_ops(), nullptr) != 0)
    throw Error("DPDK has no driver for buffer pools; install librte-mempool-ring");
  rte_pktmbuf_pool_init(pool, nullptr);
  if (const int result = rte_mempool_populate_default(pool); result < 0)
    throw no_memory_for(queue, -result);
  // A buffer is smaller than a page, so this touches every page of the pool.
  rte_mempool_obj_iter(pool, rte_pktmbuf_init, nullptr);
  return pool;
}

}  // namespace snowgun
