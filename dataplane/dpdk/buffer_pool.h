// The pool of frame buffers that one queue draws on.
#pragma once

#include <cstdint>
#include <string_view>

struct rte_mempool;

namespace snowgun {

// `descriptors` is how many buffers the queue's rings can hold. It lasts until DPDK ends, and all
// of its memory has been touched. Throws Error.
rte_mempool* make_buffer_pool(std::uint16_t queue, unsigned descriptors, int numa_node,
                              std::string_view driver);

}  // namespace snowgun
