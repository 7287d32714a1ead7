// What a server answers to `identify`, for one stream. Control makes it, and it never changes, so
// any number of cores may read it.
#pragma once

#include <memory>
#include <vector>

#include "core/ids/stream.h"
#include "core/protocol/identify.h"
#include "core/protocol/wire.h"

namespace snowgun {

// In order. All of a host's streams share one.
using LinkedClusters = std::shared_ptr<const std::vector<ClusterId>>;

class ServerIdentity {
 public:
  // `workers` is what the host may claim of a Snowflake stream now.
  ServerIdentity(const StreamSpec& spec, const WorkerPool& workers, ClusterId cluster,
                 LinkedClusters links);

  // `revision` changes with each advance or recovery.
  [[nodiscard]] Grant answer(std::uint64_t part, std::uint32_t revision) const noexcept;

 private:
  ClusterId cluster_;
  LinkedClusters links_;
  std::uint32_t fingerprint_;
  std::vector<Grant> pool_parts_;
  Grant past_pool_;
  std::uint64_t pool_digest_ = 0;
};

}  // namespace snowgun
