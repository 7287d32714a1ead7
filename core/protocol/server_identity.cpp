#include "core/protocol/server_identity.h"

#include <algorithm>
#include <utility>

#include "core/base/random.h"

namespace snowgun {
namespace {

// Clients compare it between releases, so how it is made must never change.
std::uint32_t fingerprint_of(const StreamSpec& spec) {
  std::string text;
  for (const auto& [field, value] : spec.identity()) {
    if (field != "start" && field != "step") text.append(field).append("=").append(value) += '\n';
  }
  return crc32c(text);
}

}  // namespace

ServerIdentity::ServerIdentity(const StreamSpec& spec, const WorkerPool& workers, ClusterId cluster,
                               LinkedClusters links)
    : cluster_(cluster), links_(std::move(links)), fingerprint_(fingerprint_of(spec)) {
  spec.match_source(
      [&](const SnowflakeSpec&) {
        for (const WorkerRange interval : workers)
          pool_parts_.push_back({.count = interval.count, .value = interval.first});
      },
      [&](const CounterSpec& counter) {
        pool_parts_ = {{.value = counter.start, .step = counter.step}, {.value = counter.max}};
        past_pool_ = Grant::refusal(Status::bad_request);
      });
  for (const Grant& part : pool_parts_) {
    pool_digest_ =
        mix64(mix64(pool_digest_ + part.value + 1) + part.count + (std::uint64_t{part.step} << 32));
  }
}

Grant ServerIdentity::answer(std::uint64_t part, std::uint32_t revision) const noexcept {
  if (part == identify_part::cluster)
    return {Status::ok, revision, static_cast<std::uint64_t>(cluster_), fingerprint_};
  if (part < identify_part::pool_summary)
    return part <= pool_parts_.size() ? pool_parts_[part - 1] : past_pool_;
  if (part == identify_part::pool_summary)
    return {.count = static_cast<std::uint32_t>(pool_parts_.size()), .value = pool_digest_};
  if (part < least_cluster_id) return Grant::refusal(Status::bad_request);
  const ClusterId other{part};
  return {.count = other == cluster_ || std::ranges::binary_search(*links_, other) ? 1U : 0U};
}

}  // namespace snowgun
